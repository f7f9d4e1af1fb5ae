"""Walks a graph, and translates each node."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.traversal import toposort
from pytensor.scalar.basic import ScalarType
from pytensor.tensor.type_other import NoneTypeT

from tenfold import _core
from tenfold._core import Value
from tenfold.translate.fallback import call_perform, report_fallbacks
from tenfold.translate.parts import Parts, parts_of
from tenfold.translate.registry import boundary_of, load_deferred, translation_of


def translate_function(
    fgraph: FunctionGraph, options: _core.Options, split: Mapping[int, Parts] | None = None
) -> tuple[_core.Function, list[Op]]:
    """The graph as a function that compiles when first called, and the Ops that run in Python.

    Each input that is in `split` is taken again at the end, once for each of its parts.
    """
    load_deferred()
    input_types = [boundary_of(x.type) for x in fgraph.inputs]
    output_types = [boundary_of(x.type) for x in fgraph.outputs]
    parameters = [
        _core.parameter(type, _printable(x.name or ""))
        for x, type in zip(fgraph.inputs, input_types, strict=True)
    ]
    inputs = list(parameters)
    for i, parts in (split or {}).items():
        name = _printable(fgraph.inputs[i].name or "")
        tensors = [_core.parameter(type, name) for type in parts.boundaries]
        inputs[i] = parts.assemble(tensors)
        parameters += tensors
        input_types += parts.boundaries
    results, fallbacks = report_fallbacks(lambda: translate_graph(fgraph, inputs))
    results = [
        _core.constant(None, type) if result is None else result
        for result, type in zip(results, output_types, strict=True)
    ]
    return _core.Function(parameters, results, input_types, output_types, options), fallbacks


def splittable_inputs(fgraph: FunctionGraph) -> dict[int, Parts]:
    load_deferred()
    return {i: parts for i, x in enumerate(fgraph.inputs) if (parts := parts_of(x.type))}


def translate_graph(fgraph: Any, inputs: Sequence[Value]) -> list[Value]:
    """The outputs of a graph, or of an Op's inner graph, for these inputs."""
    values: dict[Variable, Any] = {
        x: _as_declared(value, x, "an input of an inner graph")
        for x, value in zip(fgraph.inputs, inputs, strict=True)
    }

    def value_of(x: Variable) -> Any:
        if x not in values:
            values[x] = _constant(x)
        return values[x]

    for node in toposort(fgraph.outputs, blockers=fgraph.inputs):
        outputs = translate_node(node, [value_of(x) for x in node.inputs])
        values.update(zip(node.outputs, outputs, strict=True))
    return [value_of(x) for x in fgraph.outputs]


def translate_node(node: Apply, inputs: Sequence[Value]) -> list[Value]:
    op = node.op
    translation = translation_of(type(op))
    outputs = NotImplemented if translation is None else translation(op, node, *inputs)
    if outputs is NotImplemented:
        return call_perform(node, inputs)
    if not isinstance(outputs, list | tuple):
        outputs = [outputs]
    name = type(op).__name__
    if len(outputs) != len(node.outputs):
        raise TypeError(
            f"{name} has {len(node.outputs)} outputs, but its translation gives {len(outputs)}"
        )
    return [_as_declared(value, x, name) for value, x in zip(outputs, node.outputs, strict=True)]


def _as_declared(value: Value, variable: Variable, operation: str) -> Value:
    type = variable.type
    if isinstance(type, NoneTypeT):
        return value
    # Inside an Elemwise, a scalar variable stands for a whole tensor.
    if isinstance(type, ScalarType) and isinstance(value, Value):
        return value.astype(type.dtype)
    if not isinstance(value, Value | int):
        raise TypeError(f"the translation of {operation} must give values, but gives {value!r}")
    return _core.as_declared(value, boundary_of(type), operation)


def _constant(variable: Variable) -> Value | None:
    if not isinstance(variable, Constant):
        raise ValueError(f"the graph needs {variable}, which is not among its inputs")
    if isinstance(variable.type, NoneTypeT):
        return None
    if parts := parts_of(variable.type):
        return parts.assemble([_core.constant(variable.data, type) for type in parts.boundaries])
    return _core.constant(variable.data, boundary_of(variable.type))


def _printable(name: object) -> str:
    return str(name).encode(errors="backslashreplace").decode()
