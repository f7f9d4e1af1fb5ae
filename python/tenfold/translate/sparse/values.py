"""How a sparse matrix enters and leaves a translation: as four tensors, in a `Sparse`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op
from pytensor.sparse.type import SparseTensorType

from tenfold import _core as ir
from tenfold._core import Boundary, Sparse, Value
from tenfold.translate.parts import Parts, parts_of
from tenfold.translate.registry import translates

CLASSES = {"csr": scipy.sparse.csr_matrix, "csc": scipy.sparse.csc_matrix}
_INT32 = np.dtype(np.int32)


def _int32(integers: np.ndarray) -> np.ndarray:
    if integers.dtype is _INT32:
        return integers
    if np.abs(integers).max(initial=0) > np.iinfo(np.int32).max:
        raise ValueError("a sparse matrix is too large for 32-bit indices")
    return integers.astype(_INT32)


def _stored(matrix: Any, elements: np.ndarray) -> np.ndarray:
    return elements[: matrix.indptr.item(-1)]


_READERS: list[Callable[[Any], np.ndarray]] = [
    lambda matrix: _stored(matrix, matrix.data),
    lambda matrix: _int32(_stored(matrix, matrix.indices)),
    lambda matrix: _int32(matrix.indptr),
    # Its shape carries that of the matrix, which the compiler can then specialise on.
    lambda matrix: np.empty((*matrix.shape, 0), np.int8),
]


def _boundaries(type: SparseTensorType) -> list[Boundary]:
    """Those of the four tensors. Each reads its own from a whole matrix."""
    expected = CLASSES[type.format]

    def reading(read: Callable[[Any], np.ndarray]) -> Callable[[Any], np.ndarray]:
        return lambda matrix: read(matrix if isinstance(matrix, expected) else type.filter(matrix))

    dtypes = (type.dtype, "int32", "int32", "int8")
    shapes: tuple[list[int | None], ...] = ([None], [None], [None], [*type.shape, 0])
    return [
        Boundary.tensor(dtype, shape, reading(read))
        for dtype, shape, read in zip(dtypes, shapes, _READERS, strict=True)
    ]


def _parts(type: SparseTensorType) -> Parts:
    def build(tensors: list[np.ndarray]) -> Any:
        data, indices, indptr, outline = tensors
        matrix = CLASSES[type.format]((data, indices, indptr), shape=outline.shape[:2])
        matrix.check_format(full_check=True)
        return matrix

    return Parts("a sparse matrix", _boundaries(type), build)


@parts_of.register(SparseTensorType)
def _sparse_parts(type: SparseTensorType) -> Parts | None:
    return _parts(type) if type.format in CLASSES else None


def as_sparse(type: SparseTensorType, value: Value) -> Sparse:
    data, indices, indptr, outline = _parts(type).split(value)
    rows, columns, _ = outline.shape
    return Sparse(data, indices, indptr, rows, columns, type.format == "csc")


def _as_value(variable: Variable, result: Any) -> Any:
    if isinstance(result, Sparse):
        outline = ir.alloc(ir.number("int8", 0), [result.rows, result.columns, 0])
        data = result.data.astype(variable.type.dtype)
        structure = [_narrowed(result.indices), _narrowed(result.indptr)]
        return _parts(variable.type).assemble([data, *structure, outline])
    return result if isinstance(result, int) else result.astype(variable.type.dtype)


def _narrowed(integers: Value) -> Value:
    """An index that is too large for int32 becomes one that is still out of range."""
    if integers.dtype == "int32":
        return integers
    integers = integers.astype("int64")
    return ir.where((integers < 0) | (integers >= 2**31), -1, integers).astype("int32")


def translates_sparse[F: Callable[..., Any]](*op_classes: type) -> Callable[[F], F]:
    """As `translates`, for a function that takes and gives a `Sparse` for each sparse matrix."""

    def register(function: F) -> F:
        def translation(op: Op, node: Apply, *inputs: Value) -> Any:
            types = [x.type for x in node.inputs]
            if any(getattr(type, "format", "csr") not in CLASSES for type in types):
                return NotImplemented
            operands = [
                as_sparse(type, value) if isinstance(type, SparseTensorType) else value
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
