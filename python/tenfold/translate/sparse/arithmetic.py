"""Sums, products and comparisons of sparse matrices. A result stores what SciPy's would."""

from typing import Any

from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.sparse import basic, math
from pytensor.sparse.type import SparseTensorType

from tenfold import _core as ir
from tenfold._core import Sparse, Value
from tenfold.translate.equality import Equality, and_then, equality_of
from tenfold.translate.sparse.values import CLASSES, as_sparse, translates_sparse

type _Matrix = Sparse | Value

# The primitive, and whether its operands are swapped.
_COMPARISONS = {
    math.EqualSparseSparse: ("eq", False), math.EqualSparseDense: ("eq", False),
    math.NotEqualSparseSparse: ("ne", False), math.NotEqualSparseDense: ("ne", False),
    math.LessThanSparseSparse: ("lt", False), math.LessThanSparseDense: ("lt", False),
    math.LessEqualSparseSparse: ("le", False), math.LessEqualSparseDense: ("le", False),
    math.GreaterThanSparseSparse: ("lt", True), math.GreaterThanSparseDense: ("lt", True),
    math.GreaterEqualSparseSparse: ("le", True), math.GreaterEqualSparseDense: ("le", True),
}  # fmt: skip


def _transposed(x: Value) -> Value:
    return ir.dimshuffle(x, list(range(x.ndim))[::-1])


def _dense(x: _Matrix) -> Value:
    return x.to_dense() if isinstance(x, Sparse) else x


def _sparse(x: _Matrix, by_columns: bool) -> Sparse:
    return x if isinstance(x, Sparse) else Sparse.from_dense(x, by_columns)


def _at_stored_places(a: Sparse, x: Value) -> Value:
    """The elements of a dense matrix of the same shape, or of a row."""
    shape = [a.rows, a.columns][2 - x.ndim :]
    return ir.index(ir.match_shape(x, shape, "a sparse Op"), tuple(a.coordinates()[2 - x.ndim :]))


def _product(a: _Matrix, b: _Matrix) -> _Matrix:
    if isinstance(a, Sparse):
        return a.matmul(b) if isinstance(b, Sparse) else a.dot(b)
    assert isinstance(b, Sparse)
    return _transposed(b.transposed().dot(_transposed(a)))


@translates_sparse(math.Dot)
def _dot(op: Op, node: Apply, a: _Matrix, b: _Matrix) -> Value:
    return _dense(_product(a, b))


@translates_sparse(math.StructuredDot)
def _structured_dot(op: Op, node: Apply, a: Sparse, b: _Matrix) -> _Matrix:
    return _product(a, b)


@translates_sparse(math.TrueDot)
def _true_dot(op: Op, node: Apply, a: Sparse, b: _Matrix) -> Sparse:
    product = _product(a, b)
    if isinstance(product, Value) and product.ndim == 1:
        product = ir.dimshuffle(product, [-1, 0])
    return _sparse(product, a.by_columns)


@translates_sparse(math.Usmm)
def _scaled_dot(op: Op, node: Apply, scale: Value, a: _Matrix, b: _Matrix, c: Value) -> Value:
    terms = [ir.reshape(scale, []) * _dense(_product(a, b)), c]
    return ir.elementwise("add", ir.broadcast_together_at_run_time(terms, "Usmm"))


@translates_sparse(math.SamplingDot)
def _sampling_dot(op: Op, node: Apply, x: Value, y: Value, pattern: Sparse) -> Sparse:
    return pattern.with_data(pattern.data * pattern.sample_product(x, y)).tidied()


@translates_sparse(math.StructuredDotGradCSR, math.StructuredDotGradCSC)
def _dot_gradient(
    op: Op, node: Apply, indices: Value, indptr: Value, b: _Matrix, g: _Matrix
) -> Value:
    by_columns = isinstance(op, math.StructuredDotGradCSC)
    if isinstance(b, Value) and isinstance(g, Value):
        pattern = Sparse(indices, indices, indptr, g.shape[0], b.shape[0], by_columns)
        return pattern.sample_product(g, b)
    b, g = _sparse(b, False), _sparse(g, False)
    return Sparse(indices, indices, indptr, g.rows, b.rows, by_columns).sample_sparse_product(g, b)


@translates_sparse(math.SpSum)
def _sum(op: math.SpSum, node: Apply, a: Sparse) -> Value:
    if op.axis is None:
        return ir.reduce(a.data, "add", [0])
    a = a.transposed() if op.axis == 0 else a
    return a.dot(ir.alloc(ir.number(a.data.dtype, 1), [a.columns]))


@translates_sparse(math.AddSparseDense)
def _add_dense(op: Op, node: Apply, a: Sparse, x: Value) -> Value:
    return a.to_dense() + x


@translates_sparse(math.AddSparseSparse, math.MultiplySparseSparse)
def _combine(op: Op, node: Apply, a: Sparse, b: Sparse) -> Sparse:
    return a.combine(b, isinstance(op, math.MultiplySparseSparse))


@translates_sparse(math.AddSparseSparseData)
def _add_data(op: Op, node: Apply, a: Sparse, b: Sparse) -> Sparse:
    name = type(op).__name__
    total = a.data + ir.match_shape(b.data, a.data.shape, name)
    return a.with_data(ir.check(total, _same_shape(a, b), ValueError, f"{name}: shape mismatch"))


@translates_sparse(math.StructuredAddSparseDenseVector)
def _add_row(op: Op, node: Apply, a: Sparse, row: Value) -> Sparse:
    a = a.tidied().without_zeros()
    return a.with_data(a.data + _at_stored_places(a, row)).without_zeros()


@translates_sparse(math.MultiplySparseDense, basic.ColScaleCSC)
def _multiply_dense(op: Op, node: Apply, a: Sparse, x: Value) -> Sparse:
    return a.with_data(a.data * (_at_stored_places(a, x) if x.ndim else x))


@translates_sparse(math.MultiplySparseDenseVector)
def _multiply_row(op: Op, node: Apply, a: Sparse, row: Value) -> Sparse:
    return _multiply_dense(op, node, a.tidied(), row).without_zeros()


@translates_sparse(basic.RowScaleCSC)
def _scale_rows(op: Op, node: Apply, a: Sparse, scales: Value) -> Sparse:
    return _multiply_dense(op, node, a.transposed(), scales).transposed()


@translates_sparse(*_COMPARISONS)
def _compare(op: Op, node: Apply, a: Sparse, b: _Matrix) -> Any:
    name, swaps = next(_COMPARISONS[base] for base in type(op).__mro__ if base in _COMPARISONS)
    if isinstance(b, Sparse) and name in ("ne", "lt"):
        a, b = a.align(b)
        holds = ir.elementwise(name, [b.data, a.data] if swaps else [a.data, b.data])
        return a.with_data(holds).without_zeros()
    # The others hold wherever neither matrix stores an element, so their result is dense.
    operands = [a.to_dense(), ir.match_shape(_dense(b), [a.rows, a.columns], type(op).__name__)]
    holds = ir.elementwise(name, operands[::-1] if swaps else operands)
    return Sparse.from_dense(holds, a.by_columns) if isinstance(b, Sparse) else holds


def _same_shape(a: Sparse, b: Sparse) -> Value:
    return ir.elementwise("eq", [a.rows, b.rows]) & ir.elementwise("eq", [a.columns, b.columns])


@equality_of.register(SparseTensorType)
def _sparse_equality(type: SparseTensorType) -> Equality | None:
    def equal(first: Value, second: Value) -> Value:
        a, b = as_sparse(type, first), as_sparse(type, second)
        each = ir.elementwise("eq", [x.data for x in a.align(b)])
        return and_then(_same_shape(a, b), ir.reduce(each, "and", [0]))

    return equal if type.format in CLASSES else None
