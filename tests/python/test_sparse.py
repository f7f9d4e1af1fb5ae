import numpy as np
import pytensor
import pytensor.sparse as ps
import pytensor.tensor as pt
import pytest
import scipy.sparse
from harness import agree, all_raise, compile_everywhere, noise

FORMATS = ["csr", "csc"]


def sparse(format, rows, columns, dtype="float64"):
    dense = noise(rows, columns, dtype=dtype) * (noise(rows, columns, seed=1) > 0.3)
    return scipy.sparse.csr_matrix(dense).asformat(format)


def untidy(format):
    """With repeated and unsorted indices, and an empty line."""
    parts = ([1.0, 2, 3, 4, 5], [2, 0, 2, 1, 0], [0, 3, 3, 5])
    return getattr(scipy.sparse, f"{format}_matrix")(parts, shape=(3, 3))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "int32", "complex128"])
def test_products(format, dtype):
    a, b = ps.matrix(format, dtype=dtype), pt.matrix(dtype=dtype)
    outputs = [ps.dot(a, b), ps.dot(a, b[:, 0]), ps.dot(b.T, a.T), ps.dot(b[:, 0], a.T)]
    outputs += [ps.structured_dot(a, b), ps.dense_from_sparse(a), a.shape[1]]
    shapes = ((7, 5, 3), (4, 9, 45), (0, 2, 1))
    calls = [[sparse(format, m, n, dtype), noise(n, k, dtype=dtype)] for m, n, k in shapes]
    functions = agree([a, b], outputs, *calls)
    all_raise(functions, ValueError, "mismatch", calls[0][0], calls[1][1])


@pytest.mark.parametrize("format", FORMATS)
def test_gradients_of_products(format):
    pattern = sparse(format, 6, 5)
    data, b = pt.dvector(), pt.dmatrix()
    a, twice = (
        ps.CSM(format)(x, pattern.indices, pattern.indptr, (6, 5)) for x in (data, 2 * data)
    )
    cost = (ps.structured_dot(a, b) ** 2).sum() + pt.sin(ps.structured_dot(b.T, twice.T)).sum()
    cost += (ps.dot(ps.as_sparse(pattern), b[:, 0]) ** 2).sum()
    calls = [[pattern.data, noise(5, k)] for k in (2, 11)]
    agree([data, b], [cost, *pytensor.grad(cost, [data, b])], *calls)


@pytest.mark.parametrize("format", FORMATS)
def test_sums_and_scaling_of_an_untidy_matrix(format):
    a, x = ps.matrix(format), pt.dmatrix()
    outputs = [ps.sp_sum(a, axis) for axis in (None, 0, 1)] + [ps.dot(a, x), a + x]
    scaled = [
        a * x,
        a * x[0, 0],
        ps.row_scale(a, x[0]),
        ps.col_scale(a, x[1]),
        ps.csr_from_dense(x),
    ]
    agree(
        [a, x], outputs + [ps.dense_from_sparse(y) for y in scaled], [untidy(format), noise(3, 3)]
    )


@pytest.mark.parametrize("format", FORMATS)
def test_matrices_pass_to_python_and_back(format):
    a, x = ps.matrix(format), pt.dvector()
    outputs = [ps.dot(a + a.T, x), (a * 2.0).T, a]
    matrix = sparse(format, 4, 4)
    for function in compile_everywhere([a, x], outputs, fallbacks=1).values():
        product, doubled, same = function(matrix, np.ones(4))
        np.testing.assert_allclose(product, (matrix + matrix.T) @ np.ones(4), rtol=1e-14)
        np.testing.assert_array_equal(doubled.toarray(), 2 * matrix.toarray().T)
        assert same.format == format and (same != matrix).nnz == 0
        assert not np.may_share_memory(same.data, matrix.data)


def test_a_shared_matrix_may_change_and_have_wide_indices(mode):
    a, x = pytensor.shared(sparse("csr", 3, 4)), pt.dvector()
    product = pytensor.function([x], ps.dot(a, x), mode=mode)
    for rows in (3, 8):
        matrix = sparse("csr", rows, 4)
        matrix.indices, matrix.indptr = (
            matrix.indices.astype("int64"),
            matrix.indptr.astype("int64"),
        )
        a.set_value(matrix, borrow=True)
        np.testing.assert_allclose(product(noise(4)), matrix @ noise(4), rtol=1e-14)


def test_a_malformed_matrix_is_refused():
    a, x = ps.csr_matrix(), pt.dvector()
    functions = compile_everywhere([a, x], ps.dot(a, x))
    outside, falling = untidy("csr"), untidy("csr")
    outside.indices[1] = 3
    falling.indptr[1] = 4
    all_raise(functions, IndexError, "outside", outside, np.ones(3))
    all_raise(functions, ValueError, "indptr", falling, np.ones(3))
