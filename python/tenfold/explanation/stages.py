"""Asks the compiler for a function's stages, and puts the user's names on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pytensor
from pytensor.graph.op import Op

from tenfold import _core
from tenfold.linker import TenfoldLinker
from tenfold.modes import as_default, mode
from tenfold.translate.registry import translation_of

_PYTHON_CALL = "python "


@dataclass(frozen=True)
class Stage:
    kind: str  # "loop", "scalars", "call", "scan", "branch", or "graph" for a whole function
    title: str
    contents: str
    place: str
    seconds: float | None
    inputs: list[int]  # the function's inputs that it reads
    sources: list[int]  # the earlier stages whose results it reads
    outputs: list[int]  # the function's outputs that it writes


@dataclass(frozen=True)
class Outline:
    device: str
    workspace_bytes: int | None
    inputs: list[str]
    outputs: list[str]
    stages: list[Stage]
    fallbacks: dict[str, str]  # why each of these Ops runs in Python
    listing: str  # the compiler's own text, in full

    @property
    def seconds(self) -> float | None:
        times = [stage.seconds for stage in self.stages if stage.seconds is not None]
        return sum(times) if times else None


def printable(name: object) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))


def _why_in_python(op: Op) -> str:
    name = printable(type(op).__name__)
    if translation_of(type(op)) is None:
        return f"{name} has no translation; tenfold.translates registers one"
    return f"the translation of {name} does not cover these types or settings"


def _stage(native: _core.Stage, device: str, seconds: float | None) -> Stage:
    place = device.split()[0]
    if any(call.startswith(_PYTHON_CALL) for call in native.calls):
        place = "Python" if native.kind == "call" else f"{place} + Python"
    elif native.kind == "call":
        place = "host library"
    elif native.is_parallel:
        place += ", threaded"
    title = printable(f"{native.kind} {native.subject.removeprefix(_PYTHON_CALL)}".strip())
    links = native.inputs, native.sources, native.outputs
    return Stage(native.kind, title, ", ".join(native.contents), place, seconds, *links)


def _outline(
    owner: Any,
    native: _core.Function,
    values: list[Any] | None,
    inputs: list[str],
    outputs: list[str],
) -> Outline:
    report = _core.explain(native, values)
    fallbacks = {printable(op): _why_in_python(op) for op in owner.vm.fallbacks}
    if report is None:
        backend = owner.maker.linker.backend
        device = backend if backend == "evaluator" else backend.upper()
        every_input, every_output = list(range(len(inputs))), list(range(len(outputs)))
        about = "the listing shows its steps"
        whole = Stage("graph", "whole graph", about, device, None, every_input, [], every_output)
        return Outline(device, None, inputs, outputs, [whole], fallbacks, native.describe())
    seconds: Sequence[float | None] = report.seconds or [None for _ in report.stages]
    stages = [_stage(s, report.device, t) for s, t in zip(report.stages, seconds, strict=True)]
    return Outline(
        report.device, report.workspace_bytes, inputs, outputs, stages, fallbacks, native.describe()
    )


def _values(function: Any, given: Sequence[Any], named: Mapping[str, Any]) -> list[Any] | None:
    """A value for every input and shared variable, or None if the user gave none."""
    specs = function.maker.inputs
    explicit = [i for i, spec in enumerate(specs) if not spec.implicit]
    if len(given) > len(explicit):
        raise TypeError(f"the function takes {len(explicit)} inputs, but got {len(given)}")
    values = dict(zip(explicit, given, strict=False))
    positions = {specs[i].name: i for i in explicit}
    for name, value in named.items():
        if name not in positions:
            raise TypeError(f"the function has no input named {name!r}")
        values[positions[name]] = value
    if missing := [i for i in explicit if i not in values and specs[i].value is None]:
        if values:
            raise TypeError(f"input {specs[missing[0]].name or missing[0]} is missing")
        return None
    return [
        specs[i].variable.type.filter(values[i]) if i in values else cell.storage[0]
        for i, cell in enumerate(function.input_storage)
    ]


def outline_of_function(function: Any, given: Sequence[Any], named: Mapping[str, Any]) -> Outline:
    # What `model.compile_logp` and its like return wraps a function.
    function = getattr(function, "f", function)
    linker = getattr(getattr(function, "maker", None), "linker", None)
    if not isinstance(linker, TenfoldLinker):
        got = f"a function for {type(linker).__name__}" if linker else type(function).__name__
        raise TypeError(
            f"explain needs a PyMC model, or a function compiled in a Tenfold mode, but got {got}"
        )
    specs, fgraph = function.maker.inputs, function.maker.fgraph
    inputs = [printable(spec.variable.name or f"input {i}") for i, spec in enumerate(specs)]
    names = [spec.variable.name for spec in function.maker.outputs]
    outputs = [printable(name or f"output {i}") for i, name in enumerate(names)]
    outputs += [f"new {inputs[i]}" for _, i in sorted((fgraph.update_mapping or {}).items())]
    return _outline(
        function, function.vm.function, _values(function, given, named), inputs, outputs
    )


def outline_of_model(model: Any) -> Outline:
    from tenfold.sampling.density import ModelFunction, density_graph, flatten

    default = pytensor.compile.get_default_mode()
    chosen = default if isinstance(default.linker, TenfoldLinker) else mode()
    with as_default(chosen):
        if model.discrete_value_vars or (graph := density_graph(model)) is None:
            raise ValueError(
                "this model has no gradient; explain model.compile_logp(mode='TENFOLD') instead"
            )
        point = model.initial_point(random_seed=0)
        density = ModelFunction(model, graph, point, chosen)
    values, outputs = [flatten(model, point)], ["log density", "gradient"]
    return _outline(density.function, density.as_density, values, ["position"], outputs)
