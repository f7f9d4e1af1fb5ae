"""Runs an Op that has no translation in Python, from inside the compiled function."""

import copy
import os
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
import pytensor
from pytensor.compile.inner_function import HasInnerFunction
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.op import Op
from pytensor.link.c.op import COp

from tenfold import _core
from tenfold._core import Value
from tenfold.translate.registry import boundary_of

type _Runner = Callable[[list[Any]], list[Any]]

_fallbacks: ContextVar[list[Op]] = ContextVar("fallbacks")
_C_COMPILER = pytensor.config.cxx
_LIBRARY_FOLDERS = (os.path.dirname(pytensor.__file__), os.path.dirname(os.path.dirname(__file__)))


class FallbackWarning(UserWarning):
    """An Op has no translation, so each call runs its `perform` in Python."""


def report_fallbacks[T](translate: Callable[[], T]) -> tuple[T, list[Op]]:
    """The result of a translation and the Ops that fell back in it. Warns once of each."""
    ops: list[Op] = []
    token = _fallbacks.set(ops)
    try:
        result = translate()
    finally:
        _fallbacks.reset(token)
    for name in dict.fromkeys(map(str, ops)):
        warnings.warn(
            f"Tenfold has no translation of {name}, which will run in Python. "
            "tenfold.translates registers one.",
            FallbackWarning,
            stacklevel=2,
            skip_file_prefixes=_LIBRARY_FOLDERS,
        )
    return result, ops


def call_perform(node: Apply, inputs: Sequence[Value | None], report: bool = True) -> list[Value]:
    """The node's outputs, computed by its Op in Python."""
    op = node.op
    if report and op not in _fallbacks.get():
        _fallbacks.get().append(op)
    # A node of its own, which the Op may prepare and which keeps no graph alive.
    node = Apply(
        op,
        [x if isinstance(x, Constant) else x.type() for x in node.inputs],
        [x.type() for x in node.outputs],
    )
    input_types = [boundary_of(x.type) for x in node.inputs]
    output_types = [boundary_of(x.type) for x in node.outputs]
    run = _perform_runner(node) if _has_plain_perform(op) else _thunk_runner(node)
    # Arrays arrive as copies, but other objects are the caller's own.
    destroyed = {i for group in op.destroy_map.values() for i in group}
    to_copy = [i for i in destroyed if input_types[i].is_python_object]
    dtypes = [type.dtype for type in output_types]

    def call(arguments: list[Any]) -> list[Any]:
        for i in to_copy:
            arguments[i] = copy.deepcopy(arguments[i])
        return [_as_dtype(x, dtype, op) for x, dtype in zip(run(arguments), dtypes, strict=True)]

    operands = [
        _core.constant(None, type) if value is None else value
        for value, type in zip(inputs, input_types, strict=True)
    ]
    return _core.call_python(str(op), call, operands, input_types, output_types)


def _as_dtype(value: Any, dtype: str, op: Op) -> Any:
    if dtype == "object":
        return value
    if value is None:
        raise TypeError(f"{op} left an output unset")
    return np.asarray(value, dtype=dtype)


def _has_plain_perform(op: Op) -> bool:
    owner = next(base for base in type(op).__mro__ if "perform" in vars(base))
    plain_thunk = type(op).make_thunk in (
        Op.make_thunk,
        COp.make_thunk,
        HasInnerFunction.make_thunk,
    )
    return plain_thunk and not owner.__name__.startswith("_NoPython")


def _perform_runner(node: Apply) -> _Runner:
    node.op.prepare_node(node, None, None, "py")

    def run(arguments: list[Any]) -> list[Any]:
        cells: list[list[Any]] = [[None] for _ in node.outputs]
        node.op.perform(node, arguments, cells)
        return [cell[0] for cell in cells]

    return run


def _thunk_runner(node: Apply) -> _Runner:
    """For Ops that have only C code or their own thunk. A thunk serves one call at a time."""
    idle: list[tuple[Callable[[], Any], dict[Any, list[Any]]]] = []

    def new_thunk() -> tuple[Callable[[], Any], dict[Any, list[Any]]]:
        cells: dict[Any, list[Any]] = {x: [None] for x in (*node.inputs, *node.outputs)}
        computed = {x: [x.owner is None] for x in cells}
        # `tenfold.use` hides the compiler, which an Op that has only C code needs.
        compiler = pytensor.config.cxx or (_C_COMPILER if isinstance(node.op, COp) else "")
        with pytensor.config.change_flags(cxx=compiler):
            return node.op.make_thunk(node, cells, computed, node.outputs), cells

    def run(arguments: list[Any]) -> list[Any]:
        try:
            thunk, cells = idle.pop()
        except IndexError:
            thunk, cells = new_thunk()
        for x, argument in zip(node.inputs, arguments, strict=True):
            cells[x][0] = argument
        thunk()
        outputs = [cells[x][0] for x in node.outputs]
        for cell in cells.values():
            cell[0] = None
        idle.append((thunk, cells))
        return outputs

    idle.append(new_thunk())
    return run
