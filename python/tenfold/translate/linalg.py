"""Linear algebra. Kronecker products and the Riccati solver are inner graphs."""

from typing import Any

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.tensor.linalg import constructors, inverse, products, summary
from pytensor.tensor.linalg.decomposition.cholesky import Cholesky
from pytensor.tensor.linalg.decomposition.eigen import Eig, Eigh, Eigvalsh
from pytensor.tensor.linalg.decomposition.lu import LU, LUFactor, PivotToPermutations
from pytensor.tensor.linalg.decomposition.qr import QR
from pytensor.tensor.linalg.decomposition.schur import QZ, Schur
from pytensor.tensor.linalg.decomposition.svd import SVD
from pytensor.tensor.linalg.solvers.general import Solve
from pytensor.tensor.linalg.solvers.linear_control import TRSYL, SolveSylvester
from pytensor.tensor.linalg.solvers.lstsq import Lstsq, TensorSolve
from pytensor.tensor.linalg.solvers.psd import CholeskySolve
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.linalg.solvers.tridiagonal import LUFactorTridiagonal, SolveLUFactorTridiagonal

from tenfold import _core as ir
from tenfold._core import Basis, Leading, Structure, Value
from tenfold.translate.registry import translates


def _as_outputs(node: Apply, values: list[Value]) -> list[Value]:
    return [value.astype(x.type.dtype) for value, x in zip(values, node.outputs, strict=True)]


def _unless_singular(result: Value, a: Value) -> Value:
    return ir.check(result, ~ir.is_singular(a), np.linalg.LinAlgError, "Singular matrix")


def _size(lengths: Any) -> Value:
    return ir.elementwise("mul", [1, *lengths])


@translates(Cholesky)
def _cholesky(op: Cholesky, node: Apply, a: Value) -> Value:
    return ir.cholesky(a, op.lower)


@translates(LU)
def _lu(op: LU, node: Apply, a: Value) -> list[Value]:
    order, lower, upper = ir.lu(a)
    if op.permute_l:
        return [ir.index(lower, (order,)), upper]
    if not op.p_indices:
        order = ir.index(ir.eye(order.shape[0], order.shape[0], 0, "bool"), (order,))
    return _as_outputs(node, [order, lower, upper])


@translates(LUFactor)
def _lu_factor(op: LUFactor, node: Apply, a: Value) -> list[Value]:
    factors, pivots = ir.packed_lu(a)
    factors = ir.where(ir.is_singular(a), ir.number(factors.dtype, np.nan), factors)
    return _as_outputs(node, [factors, pivots])


@translates(PivotToPermutations)
def _pivots_to_permutation(op: PivotToPermutations, node: Apply, pivots: Value) -> Value:
    permutation = ir.pivots_to_permutation(pivots)
    return permutation if op.inverse else ir.argsort(permutation, 0)


@translates(QR)
def _qr(op: QR, node: Apply, a: Value) -> list[Value]:
    if not op.pivoting and op.mode in ("full", "economic"):
        return ir.qr(a, Basis.FULL if op.mode == "full" else Basis.REDUCED)
    packed, scales, order = ir.householder(a, op.pivoting)
    r = ir.upper_triangle(packed)
    if op.mode in ("economic", "raw"):
        r = ir.index(r, (slice(scales.shape[0]),))
    q = ir.reflection_product(packed, scales, op.mode == "full")
    results = {"r": [r], "raw": [packed, scales, r]}.get(op.mode, [q, r])
    return [*results, order.astype("int32")] if op.pivoting else results


@translates(SVD)
def _svd(op: SVD, node: Apply, a: Value) -> list[Value]:
    basis = Basis.FULL if op.full_matrices else Basis.REDUCED
    return ir.svd(a, basis if op.compute_uv else Basis.NONE)


@translates(Eig)
def _eig(op: Eig, node: Apply, a: Value) -> list[Value]:
    return _as_outputs(node, ir.eig(a))


@translates(Eigh)
def _eigh(op: Eigh, node: Apply, a: Value, b: Value | None = None) -> list[Value]:
    return ir.eigh(a, b, True, op.lower, robust=b is None and op.driver == "evr")


@translates(Eigvalsh)
def _eigvalsh(op: Eigvalsh, node: Apply, a: Value, b: Value | None = None) -> list[Value]:
    return _as_outputs(node, ir.eigh(a, b, False, op.lower, robust=False))


def _leading(op: Schur | QZ) -> Leading:
    return Leading[(op.sort or "any").upper()]


@translates(Schur)
def _schur(op: Schur, node: Apply, a: Value) -> list[Value]:
    return ir.schur(a.astype(node.outputs[0].type.dtype), _leading(op))


@translates(QZ)
def _qz(op: QZ, node: Apply, a: Value, b: Value) -> list[Value]:
    dtype = node.outputs[0].type.dtype
    s, t, q, z, alpha, beta = ir.qz(a.astype(dtype), b.astype(dtype), _leading(op))
    return [s, t, alpha, beta, q, z] if op.return_eigenvalues else [s, t, q, z]


@translates(Solve)
def _solve(op: Solve, node: Apply, a: Value, b: Value) -> Value:
    structure = Structure.GEN if op.assume_a == "banded" else Structure[op.assume_a.upper()]
    return ir.solve(a, b, op.b_ndim, structure, op.lower)


@translates(SolveTriangular)
def _solve_triangular(op: SolveTriangular, node: Apply, a: Value, b: Value) -> Value:
    return ir.solve_triangular(a, b, op.b_ndim, op.lower, op.unit_diagonal)


@translates(CholeskySolve)
def _cholesky_solve(op: CholeskySolve, node: Apply, factor: Value, b: Value) -> Value:
    return ir.cholesky_solve(factor, b, op.b_ndim, op.lower)


@translates(LUFactorTridiagonal)
def _tridiagonal_lu(op: LUFactorTridiagonal, node: Apply, *bands: Value) -> list[Value]:
    return _as_outputs(node, ir.tridiagonal_lu(*bands))


@translates(SolveLUFactorTridiagonal)
def _tridiagonal_solve(op: SolveLUFactorTridiagonal, node: Apply, *inputs: Value) -> list[Value]:
    *factors, b = inputs
    return _as_outputs(node, [ir.tridiagonal_solve(factors, b, op.b_ndim, op.transposed)])


@translates(SolveSylvester, TRSYL)
def _sylvester(
    op: SolveSylvester | TRSYL, node: Apply, a: Value, b: Value, c: Value
) -> list[Value]:
    return _as_outputs(node, [ir.sylvester(a, b, c, isinstance(op, TRSYL))])


@translates(Lstsq)
def _lstsq(op: Lstsq, node: Apply, a: Value, b: Value, cutoff: Value) -> Any:
    if b.ndim != 2 or "complex" in a.dtype + b.dtype:
        return NotImplemented  # The results are not of the types that the Op declares.
    return _as_outputs(node, ir.lstsq(a.astype("float64"), b, cutoff))


@translates(TensorSolve)
def _tensor_solve(op: TensorSolve, node: Apply, a: Value, b: Value) -> Any:
    if a.ndim - b.ndim != node.outputs[0].type.ndim:
        return NotImplemented  # The result is not of the rank that the Op declares.
    last = [axis % a.ndim for axis in op.axes or ()]
    a = ir.dimshuffle(a, [axis for axis in range(a.ndim) if axis not in last] + last)
    shape = a.shape[b.ndim :]
    matrix = ir.reshape(a, [_size(shape)] * 2)
    x = ir.solve(matrix, ir.flatten(b), 1, Structure.GEN, False)
    return _as_outputs(node, [ir.reshape(_unless_singular(x, matrix), shape)])


@translates(inverse.MatrixInverse)
def _inverse(op: inverse.MatrixInverse, node: Apply, a: Value) -> Value:
    return _unless_singular(ir.inverse(a), a)


@translates(inverse.TensorInv)
def _tensor_inverse(op: inverse.TensorInv, node: Apply, a: Value) -> list[Value]:
    first, last = a.shape[: op.ind], a.shape[op.ind :]
    matrix = ir.reshape(a, [_size(first), _size(last)])
    result = _unless_singular(ir.inverse(matrix), matrix)
    return _as_outputs(node, [ir.reshape(result, [*last, *first])])


@translates(inverse.MatrixPinv)
def _pinv(op: inverse.MatrixPinv, node: Apply, a: Value) -> Value:
    return ir.pinv(a, bool(op.hermitian))


@translates(summary.Det)
def _det(op: summary.Det, node: Apply, a: Value) -> Value:
    return ir.det(a)


@translates(summary.SLogDet)
def _slogdet(op: summary.SLogDet, node: Apply, a: Value) -> list[Value]:
    return ir.slogdet(a)


@translates(products.Expm)
def _expm(op: products.Expm, node: Apply, a: Value) -> Value:
    return ir.expm(a)


@translates(products.Sqrtm)
def _sqrtm(op: products.Sqrtm, node: Apply, a: Value) -> Value:
    return ir.sqrtm(a)


@translates(constructors.BlockDiagonal)
def _block_diagonal(op: constructors.BlockDiagonal, node: Apply, *blocks: Value) -> list[Value]:
    return _as_outputs(node, [ir.block_diagonal(blocks)])
