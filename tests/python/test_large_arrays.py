"""The forms that code takes only for large arrays: strips, tiles, blocks and reused memory."""

from math import lgamma

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import agree, agree_on, all_raise, noise

CPU = ["cpu", "cpu-128", "cpu-256"]


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16", "bool"])
@pytest.mark.parametrize("shape", [(64, 72), (75, 83), (3, 43, 41)])
def test_transposed_operands(shape, dtype):
    x, y = noise(*shape, dtype=dtype), noise(*shape, dtype=dtype, seed=1).mT.copy()

    def build(x, y):
        rows = pt.arange(x.shape[-2])[:, None]
        return [x + y.mT, pt.maximum(x.mT, y)[..., ::-1], x.mT.ravel(), pt.where(rows % 3, y.mT, x)]

    agree_on(build, [x, y], targets=CPU)


@pytest.mark.parametrize("shape", [(200, 203), (203, 200), (1031, 1033)])
def test_sums_over_strips_of_rows(shape):
    def build(x, row, column):
        weighted = x * row
        return [x @ row, column @ x, x.max(0), (x * x).sum(0), weighted.sum(), weighted]

    x, row, column = noise(*shape), noise(shape[1]), noise(shape[0], seed=1)
    for i in range(5):
        agree_on(lambda *xs, i=i: build(*xs)[i : i + 2], [x, row, column], targets=CPU[:2])


@pytest.mark.parametrize("dtype", ["float64", "int8"])
@pytest.mark.parametrize("shape", [(768,), (5001,), (9, 1000), (2, 3, 777)])
def test_argmax_of_a_long_axis_finds_the_first(shape, dtype):
    ties = noise(*shape, dtype="int8").astype(dtype)
    calls = [[ties], [np.full(shape, -np.inf if dtype == "float64" else -128, dtype)]]
    for position in (0, shape[-1] - 200, shape[-1] - 1):
        x = ties.copy()
        x[..., position] = x[..., -1] = np.nan if dtype == "float64" else 100
        calls.append([x])
    agree_on(lambda x: [x.argmax(-1), x.argmin(-1), x.argmax()], *calls)


def test_a_search_of_all_pairs_stores_no_pairs():
    def nearest(a, b):
        return abs(a[:, None] - b).argmin(1)

    description = agree_on(nearest, [noise(900), noise(1000)])["cpu"].vm.describe()
    assert "[900000]" not in description


@pytest.mark.parametrize("mode", ["constant", "reflect", "symmetric", "wrap", "edge"])
@pytest.mark.parametrize("shape", [(90,), (70, 81), (50, 51, 52)])
def test_padding(shape, mode):
    x = noise(*shape)
    agree_on(lambda x: pt.pad(x, (3, 2), mode), [x], oracle=lambda x: [np.pad(x, (3, 2), mode)])


def test_blocks_of_a_matrix_go_straight_to_their_places():
    def build(a, b):
        shared = pt.concatenate([b, a], 1)
        return [pt.concatenate([pt.concatenate([a, pt.exp(b)], 1), shared, shared * 2]), shared]

    agree_on(build, [noise(40, 30), noise(40, 9)], [noise(12, 3), noise(12, 20)])


@pytest.mark.parametrize("dtype", ["int64", "int32", "int8", "uint8"])
def test_indices_that_are_negative_only_here_and_there(dtype):
    table, values = noise(120), noise(1003)
    index = np.random.default_rng(0).integers(120, size=1003).astype(dtype)
    if dtype != "uint8":
        index[[0, 500, 1002]] = -120, -1, -7
    functions = agree_on(lambda t, i, v: [t[i], t[i].inc(v)], [table, index, values], targets=CPU)
    index[700] = 120
    all_raise(functions, IndexError, "index 120 is out of bounds", table, index, values)


def test_a_narrow_negative_index_into_a_long_table():
    agree_on(lambda t, i: t[i], [noise(1000), noise(99, dtype="int8")], targets=CPU)


def test_results_lie_in_memory_as_their_operands_do():
    x, row = pt.matrix(), pt.vector()
    f = pytensor.function([x, row], [x.T, pt.exp(x) * row], mode="TENFOLD")
    for order in "CF":
        given = np.asarray(noise(30, 40), order=order)
        swapped, computed = f(given, given[0])
        np.testing.assert_array_equal(swapped, given.T)
        np.testing.assert_allclose(computed, np.exp(given) * given[0], rtol=1e-14)
        assert (swapped.strides, computed.strides) == (given.T.strides, given.strides)
        assert computed.flags.owndata and computed.flags.c_contiguous == (order == "C")


def test_a_large_result_is_reused_only_once_it_is_dropped():
    x = pt.vector()
    f = pytensor.function([x], x + 1, mode="TENFOLD")
    kept, viewed = f(np.zeros(50_000)), f(np.ones(50_000))[::2]
    for i in range(50):
        grown = f(np.full(50_000 + i % 3, 5.0))
        grown.resize(60_000, refcheck=False)
        assert grown[49_999] == 6 and grown[-1] == 0
    assert (kept == 1).all() and (viewed == 2).all()
    assert np._core.multiarray.get_handler_name(np.ones(50_000)) == "default_allocator"


@pytest.mark.parametrize(("rows", "columns"), [(2048, 100), (2051, 131), (300, 1000), (9001, 33)])
def test_kernels_that_share_tiles_of_rows(rows, columns):
    def regression(x, beta, group):
        effects = beta[:5]
        loss = pt.softplus(x @ beta + effects[group]).sum()
        return [loss, pt.grad(loss, beta)]

    def softmax(x, *_):
        return [pt.special.softmax(x, axis=1), x.argmax(1)]

    def across_rows(x, beta, _):
        # No tile can go on with these before the others are done.
        totals = x @ beta
        return [totals[::-1] @ x, (totals - totals.mean()) @ x, x[1:] * totals[:-1, None]]

    arguments = [noise(rows, columns), noise(columns), abs(noise(rows, dtype="int64")) % 5]
    for build in (regression, softmax, across_rows):
        agree_on(build, arguments, targets=CPU[:2], rtol=1e-12)


def test_a_wide_regression_reads_its_matrix_once():
    x, beta = pt.matrix(), pt.vector()
    f = pytensor.function([x, beta], pt.grad(pt.exp(x @ beta).sum(), beta), mode="TENFOLD")
    f(noise(4000, 100), np.zeros(100))
    assert "in each tile" in f.vm.describe()


@pytest.mark.parametrize("shape", [(1000,), (40, 30)])
def test_functions_of_data_with_few_values(shape):
    data = np.random.default_rng(0).choice([0.0, -0.0, np.nan, np.inf, 1, 2.5, 7], shape)
    group = abs(noise(*shape, dtype="int64"))

    def build(shift, scales):
        slopes = pt.digamma(scales[group] + 1) * scales[group]
        return [pt.gammaln(data + shift) - shift, pt.arctan2(data, -shift), slopes + data]

    agree_on(build, [np.array(0.5), np.exp(noise(10))], [np.array(3.0), np.exp(noise(12))])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("sides", [(37, 19, 45), (1001, 41, 27), (21, 700, 203), (17, 9, 7001)])
def test_products_with_a_short_side(sides, dtype):
    m, k, n = sides
    a, b = noise(m, k, dtype=dtype), noise(k, n, dtype=dtype)
    agree_on(
        lambda a, b, at, bt: [a @ b, at.T @ b, a @ bt.T, at.T @ bt.T],
        [a, b, a.T.copy(), b.T.copy()],
        targets=["cpu"],
    )


def test_sums_of_outer_products_become_matrix_products():
    def build(a, b, c):
        return [
            (a[:, :, None] * b[:, None, :]).sum(0),
            (b[:, :, None] * a[:, None, :]).sum(0).T,
            (c.T[:, None] * pt.exp(c).T[None]).sum(2),
        ]

    arguments = [noise(70, 19), noise(70, 23), noise(3, 40, 25)]
    assert agree_on(build, arguments)["cpu"].vm.describe().count("matmul") == 3


@pytest.mark.parametrize("observations", [(), (3,)])
def test_the_gradient_of_a_normal_density_in_its_covariance(observations):
    def build(covariance, y):
        factor = pt.linalg.cholesky(covariance)
        whitened = pt.linalg.solve_triangular(factor, y, lower=True, b_ndim=y.ndim)
        return pt.grad(-0.5 * (whitened**2).sum() - pt.log(pt.diag(factor)).sum(), covariance)

    root, y = noise(41, 41), noise(41, *observations)
    covariance = pt.tensor(shape=root.shape)
    functions = agree(
        [covariance], build(covariance, pt.constant(y)), [root @ root.T + 41 * np.eye(41)]
    )
    assert ("cumulate" in functions["cpu"].vm.describe()) == (not observations)
    assert np.isnan(functions["cpu"](-np.eye(41))[0][np.tril_indices(41)]).all()


def test_large_blocks_on_a_diagonal():
    agree_on(pt.linalg.block_diag, [noise(70, 600), noise(9, 530), noise(65, 64)])


def test_a_loop_does_not_run_on_entries_that_no_index_picks():
    x, table, index = pytensor.scalar.float64(), pt.vector(shape=(7,)), pt.lvector()
    halving = pytensor.scalar.ScalarLoop([x], [x / 2], until=x / 2 < 1)
    halved, _ = pt.elemwise.Elemwise(halving)(10**6, table[index])
    arguments = [np.array([10, *[np.inf] * 6]), np.zeros(200, "int64")]
    functions = agree(
        [table, index],
        pt.gammaln(halved),
        arguments,
        oracle=lambda *_: [np.full(200, lgamma(0.625))],
    )
    assert "i0 < 7" not in functions["cpu"].vm.describe()
