"""PyTensor modes that compile with Tenfold."""

from contextlib import AbstractContextManager
from typing import Any

from pytensor import config
from pytensor.compile.mode import Mode, register_linker, register_mode

from tenfold import rewrites
from tenfold.function import TenfoldMode
from tenfold.linker import TenfoldLinker


def mode(backend: str = "cpu", **options: Any) -> Mode:
    """A mode for `pytensor.function`.

    Parameters
    ----------
    backend
        "cpu", "mlx", "cuda", or "evaluator", which is slow and serves as a reference.
    vector_bits
        The widest CPU vectors to use: 128, 256 or 512. The default is the host's.
    threads
        The most CPU threads to use. The default is every core.
    warn
        Receives the compiler's warnings in place of `warnings.warn`.
    use_compile
        MLX: whether to run through MLX's `compile`, which is the default, or eagerly.
    auto_cast_unsupported
        MLX: for types that the device refuses, True narrows them and False raises. By default
        that work runs on the CPU.
    device
        MLX: "cpu", "gpu", or "cpu-as-gpu" to try a GPU's limits without one. CUDA: its number.
    outputs
        MLX: "numpy", which is the default, or "mlx" for MLX arrays. CUDA: "numpy", or "cuda" for
        arrays that stay on the device and support DLPack.
    installation
        MLX: the folder that holds its `lib`. The default is the installed `mlx` package.
    reproducible
        CUDA: gives the same bits on every run, at some cost in speed.
    """
    return TenfoldMode(TenfoldLinker(backend, **options), rewrites.default_query())


def _settings(default: Mode) -> dict[str, Any]:
    # PyMC computes initial points in Python mode, whatever the default. Given a C compiler, that
    # mode would run it on every Op inside a Scan, for seconds each.
    return {"mode": default, "cxx": ""}


def as_default(default: Mode) -> AbstractContextManager[None]:
    return config.change_flags(**_settings(default))


class use:
    """Makes Tenfold PyTensor's default mode, from now on or for the length of a `with` block.

    It takes the arguments of `tenfold.mode`. Functions that exist already keep their mode. It also
    empties `pytensor.config.cxx`, so that PyTensor starts no C compiler on its own.
    """

    def __init__(self, backend: str = "cpu", **options: Any) -> None:
        self._mode = mode(backend, **options)
        self._previous = {name: getattr(config, name) for name in _settings(self._mode)}
        self.__enter__()

    def __enter__(self) -> Mode:
        for name, value in _settings(self._mode).items():
            setattr(config, name, value)
        return self._mode

    def __exit__(self, *_: object) -> None:
        for name, value in self._previous.items():
            setattr(config, name, value)

    def __repr__(self) -> str:
        return f"<PyTensor's default is {self._mode.linker!r}>"


for _name, _backend in {"TENFOLD": "cpu", "TENFOLD_MLX": "mlx", "TENFOLD_CUDA": "cuda"}.items():
    register_linker(_name.lower(), TenfoldLinker(_backend))
    register_mode(_name, mode(_backend))
