"""The options of a mode: checked here, stored as plain data, and handed to the compiler."""

import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

from tenfold import _core, cuda, mlx

BACKENDS = ("cpu", "mlx", "cuda", "evaluator")

type _Rule = tuple[Callable[[Any], bool], str]


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 0 <= int(value) < 2**31


def _one_of(*names: str) -> _Rule:
    return (lambda value: value in names, " or ".join(f'"{name}"' for name in names))


_FLAG: _Rule = (lambda value: isinstance(value, bool), "True or False")
_COUNT: _Rule = (_is_count, "an integer of 0 or more")

# Every back end runs some of its work on the host, so all of them take these.
_SHARED_RULES: dict[str, _Rule] = {
    "vector_bits": (lambda bits: _is_count(bits) and bits in (0, 128, 256, 512), "128, 256 or 512"),
    "threads": _COUNT,
    "warn": (callable, "a function that takes a message"),
}
_OWN_RULES: dict[str, dict[str, _Rule]] = {
    "mlx": {
        "use_compile": _FLAG,
        "auto_cast_unsupported": _FLAG,
        "installation": (lambda folder: isinstance(folder, str), "the path of a folder"),
        "device": _one_of("cpu", "gpu", "cpu-as-gpu"),
        "outputs": _one_of("numpy", "mlx"),
    },
    "cuda": {"device": _COUNT, "reproducible": _FLAG, "outputs": _one_of("numpy", "cuda")},
}


def checked_options(backend: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set. None stands for an option's default."""
    if backend not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(BACKENDS)}, but got {backend!r}")
    rules = _SHARED_RULES | _OWN_RULES.get(backend, {})
    for name, value in options.items():
        if name not in rules:
            raise TypeError(
                f"the {backend} back end has no option {name!r}; it has {', '.join(rules)}"
            )
        accepts, wanted = rules[name]
        if value is not None and not accepts(value):
            raise ValueError(f"{name} must be {wanted}, but got {value!r}")
    return {name: value for name, value in options.items() if value is not None}


def _warn(message: str) -> None:
    # Compiling happens in a function's first call, so the user's line is past PyTensor's frame.
    warnings.warn(message, UserWarning, stacklevel=3)


def native_options(backend: str, options: Mapping[str, Any]) -> _core.Options:
    fields = {"warn": _warn, **options}
    fields.pop("outputs", None)
    if backend == "cuda":
        cuda.add_wheel_folders()
    if backend == "mlx":
        fields.setdefault("installation", mlx.find_installation())
    if "device" in fields:
        fields[f"{backend}_device"] = fields.pop("device")
    return _core.Options(backend, **fields)
