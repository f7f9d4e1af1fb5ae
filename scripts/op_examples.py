"""An example of each tensor Op, for op_table.py. The first use of an Op is the one that counts."""

from typing import Any

import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.sparse as sparse
import pytensor.tensor as pt
import scipy.sparse
from pytensor import typed_list
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor import basic, blas, extra_ops, fourier, linalg, optimize
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.linalg.solvers import linear_control, tridiagonal
from pytensor.tensor.math import MulWithoutZeros, ProdWithoutZeros
from pytensor.tensor.shape import Shape_i
from pytensor.tensor.type_other import make_slice


def tensor_examples() -> list[Any]:
    rng = np.random.default_rng(0)
    root = rng.normal(size=(64, 64)) / 16
    a = pytensor.shared((root @ root.T + np.eye(64)).astype("float32"))
    v = pytensor.shared(rng.normal(size=64).astype("float32"))
    i = pytensor.shared(rng.permutation(64).astype("int32"))
    one = pytensor.shared(np.float32(1))
    return [
        *dense(a, v, i, one),
        *factorisations(a, v),
        *sparse_ops(a, v, i),
        *lists(v, i),
        *solvers(one),
    ]


def dense(a: Any, v: Any, i: Any, one: Any) -> list[Any]:
    s, n = ps.float32(), v.shape[0]
    return [
        a.T,
        a[1:],
        a[1:].set(one),
        v[i],
        v[i].inc(v),
        a.shape,
        Shape_i(0)(a),
        pt.specify_shape(a, (64, 64)),
        a.reshape((2, -1)),
        pt.join_dims(a),
        pt.split_dims(v, (8, 8)),
        pt.alloc(v, 3, 64),
        pt.empty((n,)),
        pt.arange(n),
        pt.eye(n),
        pt.stack([one, one]),
        pt.join(0, a, a),
        pt.split(v, [30, 34], n_splits=2),
        extra_ops.Repeat(0)(v, i),
        pt.diag(a),
        pt.cumsum(v),
        pt.argmax(v),
        pt.bartlett(n),
        pt.fill_diagonal(a, one),
        pt.choose(i, a),
        pt.fill_diagonal_offset(a, one, 1),
        pt.permute_row_elements(a, i),
        extra_ops.CpuContiguous()(a),
        pt.unravel_index(i, (8, 8)),
        pt.ravel_multi_index((i, i), (64, 64)),
        basic.tensor_from_scalar(basic.scalar_from_tensor(one)),
        ProdWithoutZeros()(v),
        a @ a,
        blas.Dot22()(a, a),
        blas.Dot22Scalar()(a, a, one),
        blas.Gemm(False)(a, one, a, a, one),
        blas.Gemv(False)(v, one, a, v, one),
        blas.BatchedDot()(a[None], a[None]),
        pt.sort(v),
        pt.argsort(v),
        pt.searchsorted(pt.sort(v), v),
        pt.nonzero(v),
        pt.unique(v),
        pt.signal.convolve1d(v, v),
        pt.signal.convolve2d(a, a[:3, :3]),
        fourier.fft(a, 64, 1),
        pt.fft.irfft(pt.fft.rfft(a)),
        Elemwise(MulWithoutZeros())(v, v + 1),
        Elemwise(ps.Composite([s], [s * s]))(v),
        Elemwise(ScalarLoop([s], [s * s]))(3, v),
    ]


def factorisations(a: Any, v: Any) -> list[Any]:
    bands = tridiagonal.tridiagonal_lu_factor(a)
    return [
        linalg.cholesky(a),
        linalg.lu(a),
        linalg.lu_solve(linalg.lu_factor(a), v),
        linalg.qr(a),
        linalg.svd(a),
        linalg.eig(a),
        linalg.eigh(a),
        linalg.eigvalsh(a),
        linalg.schur(a),
        linalg.qz(a, a),
        linalg.solve(a, v),
        linalg.solve_triangular(a, a),
        linalg.cho_solve((a, True), v),
        tridiagonal.tridiagonal_lu_solve(bands, v, b_ndim=1),
        linear_control.TRSYL()(a, a, a),
        linalg.lstsq(a, a, -1),
        linalg.inv(a),
        linalg.tensorinv(a, 1),
        linalg.pinv(a),
        linalg.det(a),
        linalg.summary.SLogDet()(a),
        linalg.expm(a),
        linalg.sqrtm(a),
        linalg.block_diag(a, a),
        linalg.solve_sylvester(a, a, a),
        linalg.kron(a, v),
        linalg.tensorsolve(a.reshape((8, 8, 8, 8)), v.reshape((8, 8))),
        linalg.solve_discrete_lyapunov(a / 9, a),
        linalg.solve_discrete_are(a, a, a, a),
    ]


def sparse_ops(a: Any, v: Any, i: Any) -> list[Any]:
    matrix = scipy.sparse.random(64, 64, 0.1, "csr", "float32", random_state=0)
    rows, columns = pytensor.shared(matrix), pytensor.shared(matrix.tocsc())
    data, *structure = sparse.csm_properties(rows)
    rebuilt = sparse.CSR(data, *structure)
    gradients = [pt.grad(sparse.structured_dot(x, a).sum(), x) for x in (rows, columns)]
    comparisons = (sparse.eq, sparse.neq, sparse.lt, sparse.le, sparse.gt, sparse.ge)
    return [
        rebuilt,
        rows.T,
        rows.toarray(),
        sparse.csr_from_dense(a),
        sparse.dot(rows, a),
        *gradients,
        pt.grad(sparse.sp_sum(rebuilt), data),
        rows * a,
        rows + a,
        sparse.col_scale(columns, v),
        sparse.row_scale(columns, v),
        rows + rows,
        rows * rows,
        rows * v,
        sparse.math.AddSparseSparseData()(rows, rows),
        sparse.math.StructuredAddSparseDenseVector()(rows, v),
        sparse.math.Usmm()(v[0], rows, a, a),
        sparse.true_dot(rows, rows),
        sparse.sampling_dot(a, a, rows),
        *(compare(rows, other) for compare in comparisons for other in (rows, a)),
        sparse.cast(rows, "int32"),
        sparse.clean(rows),
        sparse.hstack([rows, rows]),
        sparse.vstack([rows, rows]),
        sparse.diag(rows),
        sparse.construct_sparse_from_list(a, a, i),
        rows[1:],
        rows[1, 1],
        sparse.get_item_list(rows, i),
        sparse.get_item_2lists(rows, i, i),
        sparse.basic.GetItemListGrad()(rows, i, rows),
        sparse.basic.GetItem2ListsGrad()(rows, i, i, v),
    ]


def lists(v: Any, i: Any) -> list[Any]:
    items = typed_list.make_list([v, v])
    edited = items.append(v).extend(items).insert(0, v).remove(v).reverse()
    sliced = edited[make_slice(i[0].astype("int64"), None)]
    return [items[0], items.count(v), items.ind(v), typed_list.length(sliced)]


def solvers(one: Any) -> list[Any]:
    x = one * 2
    return [optimize.minimize_scalar((x - one) ** 2, x), optimize.root_scalar(x - one, x)]
