"""CSR and CSC matrices.

Such a value is a Python call that assembles a SciPy matrix from four tensors. A translation takes
the tensors back off that call, so it runs only for an output or for an Op that runs in Python.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op
from pytensor.sparse import basic, math
from pytensor.sparse.type import SparseTensorType
from pytensor.tensor.shape import Shape, Shape_i

from tenfold import _core as ir
from tenfold._core import Boundary, Sparse, Value
from tenfold.translate.registry import TRANSLATIONS, Parts, boundary_of, parts_of, translates

_CLASSES = {"csr": scipy.sparse.csr_matrix, "csc": scipy.sparse.csc_matrix}
_ASSEMBLY = "assemble a sparse matrix"


def _int32(integers: np.ndarray) -> np.ndarray:
    if integers.dtype != np.int32 and np.abs(integers).max(initial=0) > np.iinfo(np.int32).max:
        raise ValueError("a sparse matrix is too large for 32-bit indices")
    return integers.astype(np.int32, copy=False)


def _stored(matrix: Any, elements: np.ndarray) -> np.ndarray:
    return elements[: matrix.indptr[-1]]


_READERS: list[Callable[[Any], np.ndarray]] = [
    lambda matrix: _stored(matrix, matrix.data),
    lambda matrix: _int32(_stored(matrix, matrix.indices)),
    lambda matrix: _int32(matrix.indptr),
    # Its shape carries that of the matrix, which the compiler can then specialise on.
    lambda matrix: np.empty((*matrix.shape, 0), np.int8),
]


def _boundaries(type: SparseTensorType) -> list[Boundary]:
    """Those of the four tensors. Each reads its own from a whole matrix."""
    expected = _CLASSES[type.format]

    def reading(read: Callable[[Any], np.ndarray]) -> Callable[[Any], np.ndarray]:
        return lambda matrix: read(matrix if isinstance(matrix, expected) else type.filter(matrix))

    dtypes = (type.dtype, "int32", "int32", "int8")
    shapes: tuple[list[int | None], ...] = ([None], [None], [None], [*type.shape, 0])
    return [
        Boundary.tensor(dtype, shape, reading(read))
        for dtype, shape, read in zip(dtypes, shapes, _READERS, strict=True)
    ]


def _assemble(type: SparseTensorType, tensors: Sequence[Value]) -> Value:
    def build(parts: list[np.ndarray]) -> list[Any]:
        data, indices, indptr, outline = parts
        matrix = _CLASSES[type.format]((data, indices, indptr), shape=outline.shape[:2])
        matrix.check_format(full_check=True)
        return [matrix]

    return ir.call_python(_ASSEMBLY, build, tensors, _boundaries(type), [boundary_of(type)])[0]


@parts_of.register(SparseTensorType)
def _sparse_parts(type: SparseTensorType) -> Parts | None:
    if type.format not in _CLASSES:
        return None
    return Parts(_boundaries(type), lambda tensors: _assemble(type, tensors))


def _as_sparse(type: SparseTensorType, value: Value) -> Sparse:
    tensors = ir.python_operands(value, _ASSEMBLY) or ir.call_python(
        "split a sparse matrix",
        lambda given: given * 4,
        [value],
        [boundary_of(type)],
        _boundaries(type),
    )
    data, indices, indptr, outline = tensors
    rows, columns, _ = outline.shape
    return Sparse(data, indices, indptr, rows, columns, type.format == "csc")


def _as_value(variable: Variable, result: Any) -> Any:
    if isinstance(result, Sparse):
        outline = ir.alloc(ir.number("int8", 0), [result.rows, result.columns, 0])
        data = result.data.astype(variable.type.dtype)
        return _assemble(variable.type, [data, result.indices, result.indptr, outline])
    return result.astype(variable.type.dtype)


def _translates_sparse[F: Callable[..., Any]](*op_classes: type) -> Callable[[F], F]:
    """As `translates`, for a function that takes and gives a `Sparse` for each sparse matrix."""

    def register(function: F) -> F:
        def translation(op: Op, node: Apply, *inputs: Value) -> Any:
            types = [x.type for x in node.inputs]
            if any(getattr(type, "format", "csr") not in _CLASSES for type in types):
                return NotImplemented
            operands = [
                _as_sparse(type, value) if isinstance(type, SparseTensorType) else value
                for type, value in zip(types, inputs, strict=True)
            ]
            results = function(op, node, *operands)
            if results is NotImplemented:
                return NotImplemented
            results = results if isinstance(results, list) else [results]
            return [_as_value(x, result) for x, result in zip(node.outputs, results, strict=True)]

        translates(*op_classes)(translation)
        return function

    return register


def _with_data(a: Sparse, data: Value) -> Sparse:
    return Sparse(data, a.indices, a.indptr, a.rows, a.columns, a.by_columns)


def _transposed(x: Value) -> Value:
    return ir.dimshuffle(x, list(range(x.ndim))[::-1])


def _at_stored_places(a: Sparse, x: Value) -> Value:
    """The elements of a dense matrix of the same shape, or of a row."""
    shape = [a.rows, a.columns][2 - x.ndim :]
    return ir.index(ir.match_shape(x, shape, "a sparse Op"), tuple(a.coordinates()[2 - x.ndim :]))


def _outline(variable: Variable, x: Value) -> Value:
    """A tensor with the shape of x, if that is a sparse matrix, and otherwise x."""
    if getattr(variable.type, "format", None) not in _CLASSES:
        return x
    a = _as_sparse(variable.type, x)
    return ir.alloc(ir.number("int8", 0), [a.rows, a.columns])


def _extend_to_sparse(op_class: type) -> None:
    dense = TRANSLATIONS[op_class]
    translates(op_class)(lambda op, node, x: dense(op, node, _outline(node.inputs[0], x)))


_extend_to_sparse(Shape)
_extend_to_sparse(Shape_i)


@_translates_sparse(basic.CSMProperties)
def _properties(op: Op, node: Apply, a: Sparse) -> list[Value]:
    return [a.data, a.indices, a.indptr, ir.stack([a.rows, a.columns], 0)]


def _shape_of(lengths: Value) -> list[Any]:
    return ir.alloc(ir.number("int8", 0), ir.elements_of(lengths, 2, "a sparse shape")).shape


@_translates_sparse(basic.CSM)
def _compress(
    op: basic.CSM, node: Apply, data: Value, indices: Value, indptr: Value, lengths: Value
) -> Sparse:
    # SciPy drops elements past the end of the last line.
    stored = (slice(ir.index(indptr, (-1,))),)
    aligned = ir.align([data, indices], "CSM", [[False]] * 2)
    data, indices = (ir.index(x, stored) for x in aligned)
    rows, columns = _shape_of(lengths)
    return Sparse(data, indices, indptr, rows, columns, op.format == "csc")


@_translates_sparse(basic.CSMGrad)
def _compress_gradient(op: Op, node: Apply, *inputs: Value) -> Value:
    def by_lines(data: Value, indices: Value, indptr: Value, lengths: Value) -> Sparse:
        # The Op does not know the format, so a line is as long as either side.
        length = ir.elementwise("max", _shape_of(lengths))
        return Sparse(data, indices, indptr, indptr.shape[0] - 1, length, False)

    return by_lines(*inputs[:4]).sample(by_lines(*inputs[4:]))


@_translates_sparse(basic.Transpose)
def _transpose(op: Op, node: Apply, a: Sparse) -> Sparse:
    return a.transposed()


@_translates_sparse(basic.DenseFromSparse)
def _to_dense(op: Op, node: Apply, a: Sparse) -> Value:
    return a.to_dense()


@_translates_sparse(basic.SparseFromDense)
def _from_dense(op: basic.SparseFromDense, node: Apply, x: Value) -> Any:
    return Sparse.from_dense(x, op.format == "csc") if op.format in _CLASSES else NotImplemented


@_translates_sparse(math.Dot, math.StructuredDot)
def _dot(op: Op, node: Apply, a: Sparse | Value, b: Sparse | Value) -> Any:
    if isinstance(a, Sparse):
        return a.dot(b) if isinstance(b, Value) else NotImplemented
    assert isinstance(b, Sparse)
    return _transposed(b.transposed().dot(_transposed(a)))


@_translates_sparse(math.StructuredDotGradCSR, math.StructuredDotGradCSC)
def _dot_gradient(
    op: Op, node: Apply, indices: Value, indptr: Value, b: Sparse | Value, g: Sparse | Value
) -> Any:
    if isinstance(b, Sparse) or isinstance(g, Sparse):
        return NotImplemented
    by_columns = isinstance(op, math.StructuredDotGradCSC)
    return Sparse(indices, indices, indptr, g.shape[0], b.shape[0], by_columns).sample_product(g, b)


@_translates_sparse(math.SpSum)
def _sum(op: math.SpSum, node: Apply, a: Sparse) -> Value:
    if op.axis is None:
        return ir.reduce(a.data, "add", [0])
    a = a.transposed() if op.axis == 0 else a
    return a.dot(ir.alloc(ir.number(a.data.dtype, 1), [a.columns]))


@_translates_sparse(math.MultiplySparseDense)
def _multiply(op: Op, node: Apply, a: Sparse, x: Value) -> Sparse:
    return _with_data(a, a.data * (_at_stored_places(a, x) if x.ndim else x))


@_translates_sparse(math.AddSparseDense)
def _add(op: Op, node: Apply, a: Sparse, x: Value) -> Value:
    return a.to_dense() + x


@_translates_sparse(basic.ColScaleCSC)
def _scale_columns(op: Op, node: Apply, a: Sparse, scales: Value) -> Sparse:
    return _with_data(a, a.data * _at_stored_places(a, scales))


@_translates_sparse(basic.RowScaleCSC)
def _scale_rows(op: Op, node: Apply, a: Sparse, scales: Value) -> Sparse:
    return _with_data(a, a.data * _at_stored_places(a.transposed(), scales))
