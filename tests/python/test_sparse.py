import copy

import numpy as np
import pytensor
import pytensor.sparse as ps
import pytensor.tensor as pt
import pytest
import scipy.sparse
from harness import agree, all_raise, assert_close, compile_everywhere, noise, reference
from pytensor.compile.ops import FromFunctionOp
from pytensor.raise_op import Assert
from pytensor.sparse import math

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
    symmetrise = FromFunctionOp(lambda m: m + m.T, [a.type], [a.type], None)
    outputs = [ps.dot(symmetrise(a * 1.0), x), (a * 2.0).T, a]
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


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_products_check_every_index(format):
    a, x, y = ps.matrix(format), pt.dvector(), pt.dmatrix()
    matrix = scipy.sparse.random(300, 200, 0.2, format, rng=0)
    dense = [noise(200), noise(200, 3)]
    for product in ps.dot(a, x), ps.structured_dot(a, y):
        functions = agree([a, x, y], product, [matrix, *dense])
        for place, bad in (0, -1), (5, 300), (-1, matrix.shape[format == "csr"]):
            spoiled = matrix.copy()
            spoiled.indices[place] = bad
            all_raise(functions, IndexError, "outside", spoiled, *dense)


def agree_on_matrices(inputs, outputs, *calls, same_places=True):
    """Sparse outputs must have SciPy's values, and store elements at the places where it does."""
    expect, functions = reference(inputs, outputs), compile_everywhere(inputs, outputs)
    for arguments in calls:
        wanted = expect(*copy.deepcopy(arguments))
        for target, function in functions.items():
            results = function(*arguments)
            for i, (x, got, want) in enumerate(zip(outputs, results, wanted, strict=True)):
                label = f"{target}, output {i}"
                if scipy.sparse.issparse(want):
                    assert got.format == x.format, label
                    assert not same_places or places(got) == places(want), label
                    got, want = got.toarray(), want.toarray()
                assert_close(got, want.astype(x.dtype), label=label)
    return functions


def places(matrix):
    return sorted(zip(*matrix.tocoo().coords, strict=True))


def pairs(first, second):
    """Of one shape: tidy, untidy, cancelling and empty."""
    tidy = [sparse(first, 6, 9), sparse(second, 9, 6).T.asformat(second)]
    untidy_pair = [untidy(first), untidy(first).T.asformat(second)]
    cancelling = [untidy(first), -untidy(first).asformat(second)]
    return tidy, untidy_pair, cancelling, [sparse(first, 0, 2), sparse(second, 0, 2)]


@pytest.mark.parametrize("second", FORMATS)
@pytest.mark.parametrize("first", FORMATS)
def test_two_sparse_operands(first, second):
    a, b = ps.matrix(first), ps.matrix(second)
    outputs = [a + b, a - b, a * b, ps.structured_dot(a, b.T), ps.dot(a.T, b), ps.true_dot(a, b.T)]
    functions = agree_on_matrices([a, b], outputs, *pairs(first, second))
    all_raise(functions, ValueError, "mismatch", sparse(first, 3, 4), sparse(second, 4, 3))
    stacks = [join([a, b, a], f) for join in (ps.hstack, ps.vstack) for f in FORMATS]
    functions = agree_on_matrices([a, b], stacks, *pairs(first, second), same_places=False)
    all_raise(functions, ValueError, "mismatch", sparse(first, 3, 4), sparse(second, 3, 5))


@pytest.mark.parametrize("dtypes", ["int8 int8", "int32 float32", "complex64 float32"])
def test_two_sparse_operands_of_other_dtypes(dtypes):
    a, b = (ps.csr_matrix(dtype=dtype) for dtype in dtypes.split())
    outputs = [a + b, a * b, ps.structured_dot(a, b), ps.vstack([a, b]), a[1:, ::2]]
    arguments = [sparse("csr", 7, 7, a.dtype), sparse("csr", 7, 7, b.dtype).T.tocsr()]
    # In int8, the products of these wrap to zero.
    agree_on_matrices([a, b], outputs, arguments, [x * x.dtype.type(16) for x in arguments])


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_comparisons(format):
    a, b = ps.matrix(format), ps.matrix(format)
    tests = (ps.eq, ps.neq, ps.lt, ps.le, ps.gt, ps.ge)
    outputs = [test(a, other) for test in tests for other in (b, b.toarray())]
    agree_on_matrices([a, b], outputs, *pairs(format, format)[:3])


@pytest.mark.parametrize("format", FORMATS)
def test_sparse_results_of_dense_operands(format):
    a, x, rows = ps.matrix(format), pt.dmatrix(), pt.lvector()
    outputs = [a * x[0], math.StructuredAddSparseDenseVector()(a, x[0]), ps.true_dot(a, x)]
    outputs += [math.AddSparseSparseData()(a, a * 2.0), ps.sampling_dot(x, x + 1, a)]
    outputs += [math.Usmm()(x[0, 0], a, x, x), ps.construct_sparse_from_list(x, x[:2], rows)]
    x_value = noise(3, 3)
    x_value[0, :2] = -5, 0
    agree_on_matrices([a, x, rows], outputs, [untidy(format), x_value, [2, 2]])


@pytest.mark.parametrize("format", FORMATS)
def test_stored_elements_are_in_scipys_order(format):
    a = ps.matrix(format)
    zeroed = a * (a.toarray() > 4)
    results = [ps.ensure_sorted_indices(a), ps.remove0(zeroed), ps.cast(a, "float32")]
    results += [ps.structured_dot(a, a), ps.clean(a) * 2.0]
    outputs = [part for result in results for part in ps.csm_properties(result)]
    for matrix in (untidy(format), sparse(format, 9, 9)):
        agree([a], outputs, [matrix])


@pytest.mark.parametrize("format", FORMATS)
def test_indexing(format):
    a, rows, columns, i = ps.matrix(format), pt.lvector(), pt.ivector(), pt.lscalar()
    outputs = [
        ps.get_item_list(a, rows),
        ps.get_item_2lists(a, rows, columns),
        ps.get_item_scalar(a, (i, 2)),
        ps.diag(a),
        a[i:],
        a[:, :i],
        a[::-2, 1:i:2],
    ]
    calls = [
        [sparse(format, 7, 7), [6, -1, 0, 3], [1, 1, -2, 3], 5],
        [untidy(format), [0, 2, 0], [2, 0, 2], -1],
        [sparse(format, 7, 7), [1], [0], 0],
        [sparse(format, 120, 120), np.arange(120), np.arange(120, dtype="int32")[::-1], 99],
    ]
    functions = agree_on_matrices([a, rows, columns, i], outputs, *calls, same_places=False)
    all_raise(functions, IndexError, "out of bounds", untidy(format), [3], [0], 0)
    all_raise(functions, IndexError, "out of bounds", untidy(format), [0], [-4], 0)
    all_raise(functions, ValueError, "square", sparse(format, 3, 4), [0], [0], 0)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_gradients_of_sparse_results(format):
    a, b, rows, columns = ps.matrix(format), ps.matrix(format), pt.lvector(), pt.lvector()
    costs = [
        (ps.get_item_list(a, rows).toarray() ** 2).sum(),
        ps.get_item_2lists(a, rows, columns) @ np.arange(1.0, 5),
    ]
    costs += [(ps.structured_dot(a, b).toarray() ** 2).sum()]
    outputs = [pytensor.grad(cost, a) for cost in costs]
    arguments = [sparse(format, 6, 5), sparse(format, 5, 8), [4, -2, 0, 4], [1, 1, 3, 2]]
    agree_on_matrices([a, b, rows, columns], outputs, arguments)


def test_branches_and_checks_keep_a_matrix_out_of_python():
    a, b, chosen, x = ps.csr_matrix(), ps.csr_matrix(), pt.lscalar(), pt.dvector()
    either = pytensor.ifelse(chosen, a, Assert("negative")(b, x[0] > 0))
    product = ps.dot(pt.specify_shape(either, (None, 3)), x)
    matrices = [sparse("csr", 2, 3), untidy("csr")]
    functions = agree([a, b, chosen, x], product, *[[*matrices, c, np.ones(3)] for c in (0, 1)])
    assert "python" not in functions["cpu"].vm.describe()
    all_raise(functions, AssertionError, "negative", *matrices, 0, -np.ones(3))
    all_raise(functions, AssertionError, "shape", sparse("csr", 2, 4), matrices[1], 1, np.ones(4))
