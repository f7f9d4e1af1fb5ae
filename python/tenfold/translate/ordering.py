"""Sorting and searching."""

from pytensor.graph.basic import Apply
from pytensor.tensor.basic import Nonzero
from pytensor.tensor.extra_ops import SearchsortedOp, Unique
from pytensor.tensor.sort import ArgSortOp, SortOp

from tenfold import _core as ir
from tenfold._core import Value
from tenfold.translate.registry import translates


@translates(SortOp)
def _sort(op: SortOp, node: Apply, x: Value) -> Value:
    return ir.sort(x, op.axis)


@translates(ArgSortOp)
def _argsort(op: ArgSortOp, node: Apply, x: Value) -> Value:
    return ir.argsort(x, op.axis)


@translates(SearchsortedOp)
def _searchsorted(
    op: SearchsortedOp, node: Apply, x: Value, values: Value, order: Value | None = None
) -> Value:
    if order is not None:
        x = ir.index(x, (ir.align([x, order], "searchsorted", [[False]] * 2)[1],))
    return ir.searchsorted(x, values, op.side == "right")


@translates(Nonzero)
def _nonzero(op: Nonzero, node: Apply, x: Value) -> list[Value]:
    return ir.nonzero(x)


@translates(Unique)
def _unique(op: Unique, node: Apply, x: Value) -> list[Value]:
    wanted = (True, op.return_index, op.return_inverse, op.return_counts)
    return [value for value, keep in zip(ir.unique(x, op.axis), wanted, strict=True) if keep]
