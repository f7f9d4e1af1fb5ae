"""Each way of dealing work out to threads, at sizes that take it, against NumPy and SciPy."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import scipy.linalg
import scipy.special
from harness import agree, assert_close, needs_cuda, noise

import tenfold

pytestmark = needs_cuda
ROWS = 30_011


def check(inputs, outputs, oracle, *calls, **keywords):
    """Returns the description of the last call's code."""
    functions = agree(inputs, outputs, *calls, oracle=oracle, targets=["cuda"], **keywords)
    return functions["cuda"].vm.describe()


@pytest.mark.parametrize("shape", [(70, 41), (5003, 37), (37, 5003), (19, 40, 101)])
def test_reductions_along_each_axis(shape):
    x = pt.tensor("x", shape=(None,) * len(shape))

    def totals(a):
        return [a.sum(), a.sum(axis=0), a.max(axis=1), (a * a).sum(axis=-1), (a < 3).all(axis=0)]

    # The second shape compiles code for any extents.
    calls = [[noise(*shape)], [noise(*(n + 3 for n in shape))], [noise(*shape[:-1], 1)]]
    check([x], totals(x), totals, *calls)


def scatter_case(size, is_sorted, dtype="float64"):
    index = np.random.default_rng(size).integers(size, size=ROWS)
    index = np.sort(index) if is_sorted else index
    x, values = pt.vector("x", dtype=dtype), noise(ROWS, dtype=dtype)
    wanted = np.zeros(size, dtype)
    np.add.at(wanted, index, values)
    return x, pt.zeros(size, dtype)[index].inc(x), values, wanted


@pytest.mark.parametrize(
    ("size", "is_sorted", "dtype", "method"),
    [
        (3, False, "float64", "in shared memory"),
        (60, False, "int8", "in shared memory"),
        (300, True, "float64", "by segments"),
        (50_000, False, "float32", "blocks"),
    ],
)
def test_scatter_methods(size, is_sorted, dtype, method):
    x, total, values, wanted = scatter_case(size, is_sorted, dtype)
    assert method in check([x], total, lambda _: [wanted], [values], [values], [values])


@pytest.mark.parametrize(("size", "is_sorted"), [(7, False), (300, True), (50_000, False)])
def test_reproducible_scatter(size, is_sorted):
    x, total, values, wanted = scatter_case(size, is_sorted)
    function = pytensor.function([x], total, mode=tenfold.mode("cuda", reproducible=True))
    first = function(values)
    assert_close(first, wanted)
    assert "in a fixed order" in function.vm.describe()
    for _ in range(4):
        np.testing.assert_array_equal(function(values), first)


@pytest.mark.parametrize("count", [40, ROWS])
def test_last_store_wins(count):
    x, index = pt.matrix("x"), pt.lvector("index")

    def stored(values, positions):
        result = np.zeros((11, 3))
        for position, row in zip(positions, values, strict=True):
            result[position] = row
        return [result]

    arguments = [noise(count, 3), noise(count, dtype="int64")]
    check([x, index], pt.zeros((11, 3))[index].set(x), stored, arguments)


def test_tiny_terms_survive_an_atomic_sum():
    x, total, values, _ = scatter_case(50_000, False, "float32")
    function = pytensor.function([x], total, mode="TENFOLD_CUDA")
    assert function(np.full_like(values, 2.0**-140)).sum(dtype="float64") == ROWS * 2.0**-140


def test_narrowed_constants_keep_their_values():
    whole = noise(ROWS, dtype="int64")
    columns = [whole * 1.0, whole * 1000, whole * -1.0, whole / 8, whole / 3, whole * 2**40]
    x = pt.vector("x")
    function = pytensor.function([x], [x * c for c in columns], mode="TENFOLD_CUDA")
    for got, column in zip(function(np.full(ROWS, 2.0)), columns, strict=True):
        assert got.tobytes() == (2.0 * column).tobytes()
    assert f"constant int8[{ROWS}]" in function.vm.describe()


@pytest.mark.parametrize(("width", "launches"), [(1, 1), (100, 1), (ROWS, None)])
def test_scan(width, launches):
    start, shocks = pt.vector("start"), pt.vector("shocks")
    states = pytensor.scan(
        lambda shock, state: pt.tanh(state - state.mean() / 2) + shock,
        sequences=shocks,
        outputs_info=start,
        return_updates=False,
    )

    def last(state, steps):
        for shock in steps:
            state = np.tanh(state - state.mean() / 2) + shock
        return [state]

    described = check([start, shocks], states[-1], last, *[[noise(width), noise(6)]] * 3)
    assert "as one graph" in described
    assert launches is None or "GPU kernel 1" not in described


def test_host_functions_between_kernels():
    x = pt.vector("x")
    described = check(
        [x],
        pt.sort(pt.jv(2.5, pt.exp(x))) * 2,
        lambda a: [np.sort(scipy.special.jv(2.5, np.exp(a))) * 2],
        [noise(50)],
        [noise(70)],
    )
    assert "jv" in described


@pytest.mark.parametrize(("dtype", "rtol"), [("float64", 1e-12), ("float32", 1e-4)])
def test_matrix_libraries(dtype, rtol):
    a, b = pt.matrix("a", dtype=dtype), pt.matrix("b", dtype=dtype)

    def results(a, b, linalg, cholesky):
        factor = cholesky(a @ a.T, lower=True)
        return [
            b.T @ a,
            factor,
            linalg.solve_triangular(factor, b, lower=True),
            linalg.solve_triangular(factor.T, b, lower=False),
            linalg.solve(a, b),
            linalg.solve(a.T, b),
            linalg.inv(a),
            linalg.det(a / 30),
        ]

    matrix = np.roll(noise(70, 70, dtype=dtype) + 30 * np.eye(70, dtype=dtype), 3, axis=0)
    described = check(
        [a, b],
        results(a, b, pt.linalg, pt.linalg.cholesky),
        lambda a, b: [
            np.asarray(x, dtype) for x in results(a, b, scipy.linalg, scipy.linalg.cholesky)
        ],
        *[[matrix, noise(70, 33, dtype=dtype)]] * 3,
        rtol=rtol,
    )
    for routine in ("gemm", "trsm", "potrf", "getrf"):
        assert routine in described


def test_matrices_without_a_solution_give_nan():
    a = pt.matrix("a")
    outputs = [pt.linalg.cholesky(a), pt.linalg.solve(a, pt.ones(40))]
    function = pytensor.function([a], outputs, mode="TENFOLD_CUDA")
    for matrix in (np.diag(np.arange(40.0)), np.full((40, 40), np.nan)):
        assert all(np.isnan(result).all() for result in function(matrix))
