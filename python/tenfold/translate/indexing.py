"""Indexing, and the Ops that are indexing by another name."""

from typing import Any

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.tensor.basic import Choose, PermuteRowElements
from pytensor.tensor.extra_ops import (
    FillDiagonal,
    FillDiagonalOffset,
    RavelMultiIndex,
    UnravelIndex,
)
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    IncSubtensor,
    Subtensor,
    unflatten_index_variables,
)

from tenfold import _core as ir
from tenfold._core import Value
from tenfold.translate.registry import translates


@translates(Subtensor, AdvancedSubtensor)
def _subtensor(op: Subtensor, node: Apply, x: Value, *parts: Value) -> Value:
    return ir.index(x, unflatten_index_variables(parts, op.idx_list))


@translates(IncSubtensor, AdvancedIncSubtensor)
def _inc_subtensor(op: IncSubtensor, node: Apply, x: Value, y: Value, *parts: Value) -> Value:
    indices = unflatten_index_variables(parts, op.idx_list)
    if op.idx_list == (0,) and parts[0].ndim == 1 and parts[0].dtype != "bool":
        # This is the one form in which PyTensor refuses to broadcast at run time.
        stretchable = [[False] * x.ndim, node.inputs[1].type.broadcastable]
        y = ir.align([ir.index(x, indices), y], type(op).__name__, stretchable)[1]
    if op.set_instead_of_inc:
        return ir.assign(x, indices, y, "set")
    if getattr(op, "ignore_duplicates", False):
        old = ir.index(x, indices)
        return ir.assign(x, indices, old + ir.broadcast_at_run_time(y, old.shape, "inc"), "set")
    return ir.assign(x, indices, y, "add")


@translates(UnravelIndex)
def _unravel(op: UnravelIndex, node: Apply, positions: Value, shape: Value) -> list[Value]:
    lengths = ir.elements_of(shape, len(node.outputs), "UnravelIndex")
    return ir.unravel_index(positions, lengths, op.order == "C")


@translates(RavelMultiIndex)
def _ravel(op: RavelMultiIndex, node: Apply, *inputs: Value) -> Value:
    *coordinates, shape = inputs
    lengths = ir.elements_of(shape, len(coordinates), "RavelMultiIndex")
    return ir.ravel_multi_index(coordinates, lengths, op.mode, op.order == "C")


@translates(Choose)
def _choose(op: Choose, node: Apply, selector: Value, choices: Value) -> Any:
    return NotImplemented if choices.dtype == "object" else ir.choose(selector, choices, op.mode)


class ChooseAmong(Op):
    """`Choose`, with an input for each choice. Pickled functions may name this class."""

    __props__ = ("mode",)

    def __init__(self, mode: Any) -> None:
        self.mode = mode

    def make_node(self, *inputs: Any) -> Apply:
        like = Choose(self.mode)(inputs[0], list(inputs[1:]))
        return Apply(self, inputs, [like.type()])

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = np.asarray(np.choose(inputs[0], inputs[1:], mode=self.mode))


@translates(ChooseAmong)
def _choose_among(op: ChooseAmong, node: Apply, selector: Value, *choices: Value) -> Value:
    stacked = ir.stack(ir.broadcast_together_at_run_time(choices, "choose"), 0)
    return ir.choose(selector, stacked, op.mode)


@translates(PermuteRowElements)
def _permute_rows(op: PermuteRowElements, node: Apply, x: Value, order: Value) -> Value:
    return ir.permute_rows(x, order, bool(op.inverse))


@translates(FillDiagonal, FillDiagonalOffset)
def _fill_diagonal(
    op: Op, node: Apply, x: Value, scalar: Value, offset: Value | None = None
) -> Value:
    return ir.fill_diagonal(x, scalar, offset)
