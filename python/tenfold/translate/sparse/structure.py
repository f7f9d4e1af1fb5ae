"""Ops that build, convert, index and join sparse matrices."""

from collections.abc import Callable
from typing import Any

from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.sparse import basic
from pytensor.tensor.shape import Shape, Shape_i, SpecifyShape

from tenfold import _core as ir
from tenfold._core import Sparse, Value
from tenfold.translate.registry import TRANSLATIONS, translates
from tenfold.translate.sparse.values import CLASSES, translates_sparse


def _extend_to_sparse[F: Callable[..., Any]](op_class: type) -> Callable[[F], F]:
    """As `translates_sparse`, for an Op whose translation for dense tensors stays."""
    dense = TRANSLATIONS[op_class]

    def register(function: F) -> F:
        translates_sparse(op_class)(function)
        sparse = TRANSLATIONS[op_class]

        @translates(op_class)
        def either(op: Op, node: Apply, *inputs: Value) -> Any:
            return (sparse if hasattr(node.inputs[0].type, "format") else dense)(op, node, *inputs)

        return function

    return register


def _checked(a: Sparse, holds: Value, exception: type[Exception], message: str) -> Sparse:
    data, indices, indptr = (
        ir.check(x, holds, exception, message) for x in (a.data, a.indices, a.indptr)
    )
    return Sparse(data, indices, indptr, a.rows, a.columns, a.by_columns)


def _count_to(length: Value | int) -> Value:
    return ir.arange(0, length, 1, "int64")


def _shape_of(lengths: Value) -> list[Any]:
    return ir.alloc(ir.number("int8", 0), ir.elements_of(lengths, 2, "a sparse shape")).shape


@_extend_to_sparse(Shape)
def _shape(op: Op, node: Apply, a: Sparse) -> Value:
    return ir.stack([a.rows, a.columns], 0)


@_extend_to_sparse(Shape_i)
def _shape_i(op: Shape_i, node: Apply, a: Sparse) -> Value | int:
    return (a.rows, a.columns)[op.i]


@_extend_to_sparse(SpecifyShape)
def _specify_shape(op: Op, node: Apply, a: Sparse, *lengths: Value | None) -> Sparse:
    for actual, length in zip((a.rows, a.columns), lengths, strict=True):
        if length is not None:
            message = "SpecifyShape: a sparse matrix has another shape"
            a = _checked(a, ir.elementwise("eq", [actual, length]), AssertionError, message)
    return a


@translates_sparse(basic.CSMProperties)
def _properties(op: Op, node: Apply, a: Sparse) -> list[Value]:
    return [a.data, a.indices, a.indptr, _shape(op, node, a)]


@translates_sparse(basic.CSM)
def _compress(
    op: basic.CSM, node: Apply, data: Value, indices: Value, indptr: Value, lengths: Value
) -> Sparse:
    # SciPy drops elements past the end of the last line.
    stored = (slice(ir.index(indptr, (-1,))),)
    aligned = ir.align([data, indices], "CSM", [[False]] * 2)
    data, indices = (ir.index(x, stored) for x in aligned)
    rows, columns = _shape_of(lengths)
    return Sparse(data, indices, indptr, rows, columns, op.format == "csc")


@translates_sparse(basic.CSMGrad)
def _compress_gradient(op: Op, node: Apply, *inputs: Value) -> Value:
    def by_lines(data: Value, indices: Value, indptr: Value, lengths: Value) -> Sparse:
        # The Op does not know the format, so a line is as long as either side.
        length = ir.elementwise("max", _shape_of(lengths))
        return Sparse(data, indices, indptr, indptr.shape[0] - 1, length, False)

    return by_lines(*inputs[:4]).sample(by_lines(*inputs[4:]))


@translates_sparse(basic.ConstructSparseFromList)
def _from_rows(op: Op, node: Apply, lengths: Value, values: Value, rows: Value) -> Sparse:
    rows = ir.match_shape(rows, values.shape[:1], type(op).__name__)
    places = [ir.dimshuffle(rows, [0, -1]), _count_to(values.shape[1])]
    data, *places = map(ir.flatten, ir.broadcast_together([values, *places], type(op).__name__))
    return Sparse.from_coordinates(data, places, _shape_of(lengths), True)


@translates_sparse(basic.Transpose)
def _transpose(op: Op, node: Apply, a: Sparse) -> Sparse:
    return a.transposed()


@translates_sparse(basic.DenseFromSparse)
def _to_dense(op: Op, node: Apply, a: Sparse) -> Value:
    return a.to_dense()


@translates_sparse(basic.SparseFromDense)
def _from_dense(op: basic.SparseFromDense, node: Apply, x: Value) -> Any:
    return Sparse.from_dense(x, op.format == "csc") if op.format in CLASSES else NotImplemented


@translates_sparse(basic.Cast)
def _cast(op: basic.Cast, node: Apply, a: Sparse) -> Sparse:
    dtype = node.outputs[0].type.dtype
    # As SciPy does, which `csm_properties` shows.
    return a if a.data.dtype == dtype else a.with_data(a.data.astype(dtype)).tidied()


@translates_sparse(basic.EnsureSortedIndices)
def _sort_indices(op: Op, node: Apply, a: Sparse) -> Sparse:
    # Unlike `tidied`, this keeps the elements at a repeated index apart.
    return a.in_format(not a.by_columns).in_format(a.by_columns)


@translates_sparse(basic.Remove0)
def _remove_zeros(op: Op, node: Apply, a: Sparse) -> Sparse:
    return a.without_zeros()


@translates_sparse(basic.HStack, basic.VStack)
def _stack(op: basic.Stack, node: Apply, *blocks: Sparse) -> Any:
    if op.format not in CLASSES:
        return NotImplemented
    return Sparse.concatenate(blocks, int(isinstance(op, basic.HStack)), op.format == "csc")


@translates_sparse(basic.Diag)
def _diagonal(op: Op, node: Apply, a: Sparse) -> Value:
    is_square = ir.elementwise("eq", [a.rows, a.columns])
    places = _count_to(ir.elementwise("min", [a.rows, a.columns]))
    return ir.check(a.at(places, places), is_square, ValueError, "Diag needs a square matrix")


@translates_sparse(basic.GetItemScalar, basic.GetItem2Lists)
def _elements(op: Op, node: Apply, a: Sparse, rows: Value, columns: Value) -> Value:
    return a.at(*ir.broadcast_together_at_run_time([rows, columns], type(op).__name__))


@translates_sparse(basic.GetItemList)
def _rows(op: Op, node: Apply, a: Sparse, rows: Value) -> Sparse:
    return a.take(rows, 0)


@translates_sparse(basic.GetItem2d)
def _block(op: Op, node: Apply, a: Sparse, *fields: Value) -> Sparse:
    # A field that is left out is a generic constant.
    given = [None if x is None or x.dtype == "object" else x for x in fields]
    # Whole lines are the cheaper to take, and leave less for the other axis.
    for axis in (1, 0) if a.by_columns else (0, 1):
        start, stop, step = given[3 * axis : 3 * axis + 3]
        if (start, stop, step) != (None, None, None):
            a = a.slice(start, stop, step, axis)
    return a


# In these two gradients, as in their `perform`, the last value for a repeated index wins.


@translates_sparse(basic.GetItemListGrad)
def _rows_gradient(op: Op, node: Apply, a: Sparse, rows: Value, g: Sparse) -> Sparse:
    every = _count_to(rows.shape[0])
    g = g.take(every, 0)
    sources, columns = g.coordinates()
    winners = ir.index(ir.assign(ir.alloc(0, [a.rows]), (rows,), every, "set"), (rows,))
    # The elements of a row that is overwritten stay stored, as zeros.
    wins = ir.index(ir.elementwise("eq", [winners, every]), (sources,))
    data = ir.where(wins, g.data, ir.number(g.data.dtype, 0))
    places = [ir.index(rows, (sources,)), columns]
    return Sparse.from_coordinates(data, places, [a.rows, a.columns], a.by_columns).tidied()


@translates_sparse(basic.GetItem2ListsGrad)
def _elements_gradient(
    op: Op, node: Apply, a: Sparse, rows: Value, columns: Value, g: Value
) -> Sparse:
    rows, columns = ir.broadcast_together_at_run_time([rows, columns], type(op).__name__)
    every = Sparse.from_coordinates(g, [rows, columns], [a.rows, a.columns], a.by_columns)
    every = _sort_indices(op, node, every)
    rows, columns = every.coordinates()
    moves_on = _differs_from_next(rows) | _differs_from_next(columns)
    data, *places = (ir.index(x, (moves_on,)) for x in (every.data, rows, columns))
    return Sparse.from_coordinates(data, places, [a.rows, a.columns], a.by_columns)


def _differs_from_next(positions: Value) -> Value:
    following = ir.index(ir.concatenate([positions, ir.stack([-1], 0)], 0), (slice(1, None),))
    return ir.elementwise("ne", [positions, following])
