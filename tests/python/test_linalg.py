from functools import partial

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import agree, all_raise, compile_everywhere, noise
from pytensor.tensor import linalg
from pytensor.tensor.linalg.decomposition.lu import pivot_to_permutation
from pytensor.tensor.linalg.solvers.lstsq import lstsq
from pytensor.tensor.linalg.solvers.tridiagonal import tridiagonal_lu_factor, tridiagonal_lu_solve

DTYPES = ["float64", "float32", "complex128"]


def close(dtype):
    return 3e-4 if dtype == "float32" else 1e-11


def general(n, dtype="float64", batch=()):
    return noise(*batch, n, n, dtype=dtype) + np.eye(n, dtype=dtype)[::-1] * 2 * n


def definite(n, dtype="float64", batch=()):
    root = noise(*batch, n, n, dtype=dtype, seed=1)
    return root @ root.conj().mT + n * np.eye(n, dtype=dtype)


def spoiled(a, lower):
    """With other numbers in the triangle that must not be read."""
    kept = np.tri(a.shape[-1], dtype=bool)
    return np.where(kept if lower else kept.T, a, a.dtype.type(7))


def each_on_its_own(dtype, *functions):
    """Inputs and outputs. PyTensor would assume for one Op what another assumes of its matrix."""
    matrices = [pt.matrix(dtype=dtype) for _ in functions]
    results = [function(a) for function, a in zip(functions, matrices, strict=True)]
    return matrices, [x for r in results for x in (r if isinstance(r, list | tuple) else [r])]


@pytest.mark.parametrize("dtype", DTYPES)
def test_solves_of_every_kind(dtype):
    a, b, v = pt.matrix(dtype=dtype), pt.matrix(dtype=dtype), pt.vector(dtype=dtype)
    outputs = [linalg.solve(a, v), linalg.solve(a.T, b), linalg.inv(a)]
    outputs += [*linalg.lu_factor(a), linalg.lu_solve(linalg.lu_factor(a), b, trans=True)]
    outputs += [linalg.det(a), *linalg.SLogDet()(a)]
    calls = [
        [general(n, dtype), noise(n, 3, dtype=dtype), noise(n, dtype=dtype)]
        for n in (1, 2, 3, 5, 13)
    ]
    agree([a, b, v], outputs, *calls, rtol=close(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("lower", [True, False])
def test_only_one_triangle_is_read(dtype, lower):
    b = pt.matrix(dtype=dtype)
    matrices, outputs = each_on_its_own(
        dtype,
        lambda a: linalg.solve(a, b, assume_a="sym", lower=lower),
        lambda a: linalg.solve(a, b, assume_a="her", lower=lower),
        # PyTensor rewrites this one to read the lower triangle, whichever is named.
        lambda a: linalg.solve(a if lower else a.T, b, assume_a="pos", lower=True),
        lambda a: linalg.cholesky(a, lower=lower),
        lambda a: linalg.cho_solve((a, lower), b),
        lambda a: linalg.solve_triangular(a, b[:, 0], lower=lower),
        lambda a: linalg.solve_triangular(a, b, lower=lower, trans=1),
        lambda a: linalg.solve_triangular(a / 50, b, lower=lower, unit_diagonal=True),
        lambda a: linalg.eigvalsh(a, None, lower=lower),
        lambda a: linalg.eigh(a, lower=lower, driver="evd"),
        lambda a: linalg.eigh(a, lower=lower, driver="evr"),
    )
    calls = [
        [noise(n, 2, dtype=dtype), *[spoiled(definite(n, dtype), lower)] * len(matrices)]
        for n in (3, 12)
    ]
    agree([b, *matrices], outputs, *calls, rtol=close(dtype))


@pytest.mark.parametrize("lower", [True, False])
def test_generalised_eigenproblem(lower):
    a, b = pt.dmatrices("a", "b")
    outputs = [*linalg.eigh(a, b, lower=lower), linalg.eigvalsh(a, b, lower=lower)]
    agree([a, b], outputs, [noise(6, 6), spoiled(definite(6), lower)], rtol=1e-11)


def test_matrices_beyond_the_cache():
    a, b = pt.dmatrices("a", "b")
    factor = linalg.cholesky(a)
    outputs = [
        linalg.solve_triangular(factor.T, b),
        linalg.solve(noise(1030, 1030) + a, b),
        factor.T @ factor,
        linalg.inv(noise(1030, 1030) + a[::-1]),
    ]
    agree([a, b], outputs, [definite(1030), noise(1030, 3)], rtol=1e-11, targets=["cpu"])


@pytest.mark.parametrize("dtype", DTYPES)
def test_factorisations_have_the_signs_of_scipy(dtype):
    a = pt.matrix(dtype=dtype)
    outputs = [linalg.svd(a, compute_uv=False), *linalg.svd(a, full_matrices=False), linalg.pinv(a)]
    for pivoting in (False, True):
        for mode in ("full", "economic", "r", "raw"):
            outputs += linalg.QR(mode=mode, pivoting=pivoting)(a, return_list=True)
    calls = [[noise(*shape, dtype=dtype)] for shape in ((5, 3), (3, 5), (4, 4), (1, 1))]
    agree([a], outputs, *calls, rtol=close(dtype))


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_larger_factorisations_have_the_signs_of_scipy(scale):
    a = pt.dmatrix()
    outputs = [*linalg.svd(a), *linalg.svd(a, full_matrices=False), *linalg.qr(a)]
    outputs += linalg.qr(a, mode="economic")
    shapes = (9, 9), (45, 33), (33, 45), (70, 70), (70, 20), (260, 150)
    calls = [[noise(*shape) * scale] for shape in shapes[: 6 if scale == 1 else 2]]
    agree([a], outputs, *calls, rtol=1e-10, targets=["cpu"])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_larger_eigenvectors_have_the_signs_of_scipy(dtype):
    ways = [{"lower": lower, "driver": d} for lower in (True, False) for d in ("evr", "evd")]
    inputs, outputs = each_on_its_own(dtype, *(partial(linalg.eigh, **way) for way in ways))
    calls = [[noise(n, n, dtype=dtype)] * 4 for n in (2, 9, 40, 100)]
    calls += [[noise(9, 9, dtype=dtype) * np.finfo(dtype).max ** 0.75] * 4]
    agree(inputs, outputs, *calls, rtol=close(dtype), targets=["cpu"])


def test_full_singular_vectors_are_a_basis():
    a = pt.dmatrix()
    u, s, vh = linalg.svd(a)
    k = s.shape[0]
    outputs = [u @ u.T, vh @ vh.T, u[:, :k] * s @ vh[:k]]
    agree([a], outputs, [noise(5, 2)], [noise(2, 5)], [noise(0, 3)], rtol=1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_of_a_square_matrix(dtype):
    a = pt.matrix(dtype=dtype)
    outputs = [linalg.lu(a)[0].astype(dtype), *linalg.lu(a)[1:], *linalg.lu(a, permute_l=True)]
    outputs += [linalg.lu(a, p_indices=True)[0].astype("int64")]
    outputs += [pivot_to_permutation(linalg.lu_factor(a)[1], inverse) for inverse in (True, False)]
    outputs += [
        linalg.expm(a),
        linalg.expm(a / 100),
        linalg.sqrtm(a + 8 * pt.eye(a.shape[0], dtype=dtype)),
    ]
    outputs += [linalg.pinv(a + a.conj().T, hermitian=True), linalg.block_diag(a, a[:1], a.T)]
    agree([a], outputs, *([noise(n, n, dtype=dtype)] for n in (1, 2, 7, 20)), rtol=close(dtype))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_eigenvalues_and_schur_forms(dtype):
    a, b = pt.matrix(dtype=dtype), pt.matrix(dtype=dtype)
    outputs = [*linalg.eig(a), *linalg.schur(a, output="complex")]
    outputs += linalg.qz(a, b, output="complex", return_eigenvalues=True)
    for sort in (None, "lhp", "rhp", "iuc", "ouc"):
        outputs += [
            *linalg.schur(a, sort=sort),
            *linalg.qz(a, b, sort=sort, return_eigenvalues=True),
        ]
    calls = [[noise(n, n, dtype=dtype) / 2, noise(n, n, dtype=dtype, seed=1)] for n in (1, 6)]
    agree([a, b], outputs, *calls, rtol=1e-10)


def test_matrix_equations():
    a, b, c = pt.dmatrices("a", "b", "c")
    outputs = [
        linalg.solve_sylvester(a, b, c),
        linalg.solve_continuous_lyapunov(a, a @ a.T),
        linalg.solve_discrete_lyapunov(b / 30, b, method="bilinear"),
        linalg.kron(b[:2], c[:3]),
    ]
    calls = [[noise(m, m) + 9 * np.eye(m), noise(n, n), noise(m, n)] for m, n in ((3, 2), (37, 21))]
    calls += [[definite(19), noise(5, 5), noise(19, 5)], [definite(1), definite(8), noise(1, 8)]]
    agree([a, b, c], outputs, *calls, rtol=1e-10)


@pytest.mark.parametrize("dtype", DTYPES)
def test_sylvester_equations_in_a_batch(dtype):
    a, b, c = (pt.tensor3(dtype=dtype) for _ in range(3))
    x = linalg.solve_sylvester(a, b, c)
    left, given = general(6, dtype, (2,))[:, ::-1], noise(2, 6, 6, dtype=dtype)
    calls = [[left, right, given] for right in (left.mT, left.mT.conj(), definite(6, dtype, (2,)))]
    agree([a, b, c], a @ x + x @ b, *calls, oracle=lambda *_: [given], rtol=close(dtype))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_square_roots_of_symmetric_matrices(dtype):
    a = pt.matrix(dtype=dtype)
    calls = [[definite(n, dtype)] for n in (1, 2, 40)] + [[np.diag([4, 0, 1]).astype(dtype)]]
    for function in agree([a], linalg.sqrtm(a), *calls, rtol=close(dtype)).values():
        assert np.isnan(function(np.array([[1, 2], [2, 1]], dtype))[0]).all()


@pytest.mark.parametrize(
    "matrix",
    [
        [[1, 1e8], [0, -1]],
        [[-1e4, 1e4], [1e-3, -1e-3]],
        [[-1e20, 0], [1, -1]],
        [[0, 30], [-30, 0]],
        [[0, 0], [0, 0]],
    ],
)
def test_exponentials_that_scaling_can_spoil(matrix):
    mpmath = pytest.importorskip("mpmath")
    with mpmath.workdps(60):
        exact = np.array(mpmath.expm(mpmath.matrix(matrix)).tolist(), float)
    a = pt.dmatrix()
    agree([a], linalg.expm(a), [np.array(matrix, float)], oracle=lambda _: [exact], rtol=2e-12)


@pytest.mark.parametrize("dtype", DTYPES)
def test_tridiagonal_systems(dtype):
    a, b = pt.matrix(dtype=dtype), pt.matrix(dtype=dtype)
    factors = tridiagonal_lu_factor(a)
    outputs = [*factors, linalg.solve(a, b, assume_a="tridiagonal")]
    for transposed in (False, True):
        outputs.append(tridiagonal_lu_solve(factors, b, b_ndim=2, transposed=transposed))
        outputs.append(tridiagonal_lu_solve(factors, b[:, 0], b_ndim=1, transposed=transposed))
    calls = [[noise(n, n, dtype=dtype), noise(n, 3, dtype=dtype)] for n in (3, 11)]
    agree([a, b], outputs, *calls, rtol=close(dtype))


def test_least_squares_and_tensor_forms():
    a, b = pt.dmatrices("a", "b")
    repeated = np.repeat(noise(6, 1), 2, axis=1)
    calls = [[noise(6, 3), noise(6, 2)], [noise(2, 4), noise(2, 2)], [repeated, noise(6, 2)]]
    agree([a, b], lstsq(a, b, 1e-12), *calls, rtol=1e-11)
    agree([a, b], lstsq(a, b, 1), calls[0], rtol=1e-11)
    t = pt.dtensor4()
    outputs = [linalg.tensorinv(t), linalg.tensorsolve(t, b), linalg.tensorsolve(t, b, axes=(0, 1))]
    agree([t, b], outputs, [noise(2, 3, 2, 3), noise(2, 3)], rtol=1e-11)


def test_batches_broadcast():
    a, b = pt.tensor(shape=(None, 1, None, None)), pt.tensor(shape=(1, None, None, None))
    outputs = [
        linalg.solve(a, b),
        linalg.solve(a, b, assume_a="pos"),
        linalg.solve(a[0, 0], b),
        linalg.solve(a, b, assume_a="tridiagonal"),
        linalg.inv(a),
        linalg.det(a),
        linalg.expm(a / 9),
        linalg.sqrtm(a),
        linalg.block_diag(a, b),
        *linalg.qr(b),
        *linalg.schur(a),
        *linalg.lu(a),
    ]
    agree([a, b], outputs, [definite(5, batch=(3, 1)), noise(1, 2, 5, 4)], rtol=1e-11)


def test_integers_and_empty_matrices():
    a = pt.lmatrix()
    outputs = [linalg.cholesky(a), linalg.solve(a, a), linalg.det(a), linalg.inv(a), linalg.expm(a)]
    agree([a], outputs, [np.array([[4, 1], [1, 3]])], [np.zeros((0, 0), "int64")], rtol=1e-12)


def test_gradient_of_a_gaussian_process():
    x, y, scale = pt.dvector(), pt.dvector(), pt.dscalar()
    covariance = pt.exp(-((x[:, None] - x) ** 2) / scale) + pt.eye(x.shape[0]) / 10
    factor = linalg.cholesky(covariance)
    whitened = linalg.solve_triangular(factor, y, lower=True)
    density = -(whitened @ whitened) / 2 - pt.log(pt.diag(factor)).sum()
    direct = y @ linalg.solve(covariance, y) + pt.log(linalg.det(covariance))
    outputs = [density, *pytensor.grad(density, [x, scale]), pytensor.grad(direct, x)]
    agree([x, y, scale], outputs, [noise(60), noise(60, seed=1), 0.7], rtol=1e-9)


def test_singular_and_indefinite_matrices():
    b = pt.dmatrix()
    matrices, outputs = each_on_its_own(
        "float64",
        linalg.cholesky,
        lambda a: linalg.solve(a, b),
        lambda a: linalg.solve(a, b, assume_a="pos"),
        lambda a: linalg.solve(a, b, assume_a="tridiagonal"),
        lambda a: linalg.solve_triangular(a - 4 * pt.eye(2), b),
        lambda a: linalg.lu_factor(a)[0],
        lambda a: linalg.sqrtm(a - pt.eye(2)),
        linalg.det,
        linalg.SLogDet(),
    )
    singular = np.array([[1.0, 2.0], [2.0, 4.0]])
    agree([b, *matrices], outputs, [np.eye(2), *[singular] * len(matrices)])
    a = matrices[0]
    all_raise(compile_everywhere([a], linalg.inv(a)), np.linalg.LinAlgError, "Singular", singular)


def test_matrices_that_are_not_finite_give_nan():
    a = pt.dmatrix()
    outputs = [linalg.svd(a)[1], linalg.eigh(a)[0], linalg.schur(a)[0], linalg.expm(a)]
    for function in compile_everywhere([a], outputs).values():
        for bad in (np.nan, np.inf):
            assert all(np.isnan(x).all() for x in function(np.array([[1, 2], [bad, 4]])))


def test_shapes_are_checked():
    a, b = pt.dmatrices("a", "b")
    for solve in (linalg.solve, linalg.solve_triangular):
        functions = compile_everywhere([a, b], solve(a, b))
        all_raise(functions, ValueError, "square", noise(2, 3), noise(2, 3))
        all_raise(functions, ValueError, "mismatch", noise(2, 2), noise(3, 3))
    pivots = pt.ivector()
    functions = compile_everywhere([pivots], pivot_to_permutation(pivots))
    all_raise(functions, IndexError, "pivot 5", np.array([0, 5], "int32"))


def test_a_matrix_and_its_transpose_share_one_factorisation():
    a, b = pt.dmatrix(), pt.dvector()
    cost = b @ linalg.solve(a, b) + linalg.slogdet(a)[1]
    outputs = [cost, *pytensor.grad(cost, [a, b]), linalg.inv(a.T)]
    functions = agree([a, b], outputs, [general(9), noise(9)], rtol=1e-11)
    assert functions["cpu"].vm.describe().count('call "lu"') == 1
