"""Kinds of fault that users have met on PyTensor's other back ends, each against NumPy or SciPy.

Kinds that are a whole feature have their own file: indexing, Scan, checks, branches and pickling.
"""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import scipy.linalg
import scipy.special
import scipy.stats
from harness import agree_on, noise

FLOATS = pytest.mark.parametrize("dtype", ["float32", "float64"])


@FLOATS
def test_lengths_are_tensors_like_any_other(dtype):
    def build(x):
        rows = x.shape[0]
        return [x / rows.astype(dtype), pt.sqrt(rows), rows // 2, x.shape.astype(dtype), rows > 3]

    agree_on(build, *[[noise(rows, 2, dtype=dtype)] for rows in (3, 7, 4)])


@FLOATS
def test_many_operands_of_unlike_shapes(dtype):
    call = [noise(*shape, dtype=dtype) for shape in [(2, 1, 5), (), (3, 1), (5,)]]
    agree_on(lambda *xs: [pt.add(*xs), pt.mul(*xs)], call)


def test_float64_keeps_its_precision():
    def functions(module, special, x):
        elementary = [module.exp(x), module.sin(x), module.cos(x), module.logaddexp(x, 1.0)]
        return [*elementary, special.erf(x), special.expit(x), special.erfinv(x / 200)]

    class Special:
        erf, expit, erfinv = pt.erf, pt.sigmoid, pt.erfinv

    x = np.array([-170.5, -3.3, -1e-9, 0.41, 2.9, 130.0])
    agree_on(lambda x: functions(pt, Special, x), [x], atol=0, rtol=1e-14,
             oracle=lambda x: functions(np, scipy.special, x))  # fmt: skip


def test_constants_keep_every_digit():
    constants = [1 + 2.0**-52, 0.1 + 0.2, 5e-324, np.float32(1 / 3), 2**53 + 1]
    agree_on(lambda x, n: [*(abs(x) * c for c in constants[:4]), n + constants[4]],
             [np.ones(3), np.arange(3)], rtol=0)  # fmt: skip


@FLOATS
def test_a_count_likelihood_and_its_gradient(dtype):
    def build(k, shape):
        logp = (
            pt.gammaln(k + shape)
            - pt.gammaln(shape)
            - pt.gammaln(k + 1)
            - (k + shape) * np.log(2).astype(dtype)
        )
        return [logp, pt.grad(logp.sum(), shape)]

    def in_scipy(k, shape):
        k, shape = k.astype("float64"), float(shape)
        slope = (scipy.special.digamma(k + shape) - scipy.special.digamma(shape) - np.log(2)).sum()
        return [scipy.stats.nbinom.logpmf(k, shape, 0.5).astype(dtype), slope.astype(dtype)]

    agree_on(build, [np.array([0, 2, 9, 17], dtype), np.array(2.5, dtype)], oracle=in_scipy)


@FLOATS
def test_far_tails(dtype):
    def in_scipy(x):
        x = x.astype("float64")
        log_cdf = scipy.special.log_ndtr(-x * 2**0.5)
        return [scipy.special.erfcx(x).astype(dtype), log_cdf.astype(dtype)]

    x = np.array([0.5, 6, 31, 400], dtype)
    rtol = 1e-5 if dtype == "float32" else 1e-12
    agree_on(
        lambda x: [pt.erfcx(x), pt.log(pt.erfcx(x) / 2) - x * x],
        [x],
        oracle=in_scipy,
        rtol=rtol,
        atol=0,
    )


@FLOATS
def test_nan_and_infinity_survive_fusion(dtype):
    def build(x):
        literals = [pt.where(x < 1, x + 1, np.array(c, dtype)) for c in (np.nan, np.inf, -np.inf)]
        return [*literals, pt.where(pt.isnan(x * 2), 0, x), pt.isinf(x + 1), pt.maximum(x, 0) * 2]

    agree_on(build, [np.array([0.5, np.nan, np.inf, -np.inf, 3], dtype)], widths=True)


@pytest.mark.parametrize("axes", [(0, 1), (1, 0), (0, 2), (1, 2), (-1, -2)])
def test_a_diagonal_of_a_computed_tensor_comes_last(axes):
    agree_on(lambda x: pt.exp(x).diagonal(-1, *axes), [noise(4, 3, 5)])


@pytest.mark.parametrize(
    "left, right", [((2, 3), (2, 3)), ((2, 3), ()), ((), (2,)), ((2, 1), (3,))]
)
def test_a_batch_of_empty_products(left, right):
    agree_on(pt.matmul, *[[noise(*left, 4, k), noise(*right, k, 5)] for k in (0, 3)])


def test_fused_work_on_views():
    def build(x, i):
        views = [x[::-1], x[:, ::-2, 1:], x.T, x.T[:, :, i], x.transpose(1, 2, 0)[i, ::-1]]
        return [abs(view) * 3 + 1 for view in views]

    agree_on(
        build,
        [noise(3, 3, 3), np.array([2, 0])],
        [noise(4, 5, 9), np.array([1, 1, 3])],
        widths=True,
    )


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("unit_diagonal", [False, True])
def test_triangular_solves_heed_their_flags(lower, unit_diagonal):
    flags = {"lower": lower, "unit_diagonal": unit_diagonal}
    functions = agree_on(
        lambda a, b: pt.linalg.solve_triangular(a, b, **flags),
        [noise(3, 3) + 4 * np.eye(3), noise(3)],
        oracle=lambda a, b: [scipy.linalg.solve_triangular(a, b, **flags)],
    )
    for function in functions.values():
        [solution] = function(np.ones((3, 3)) - np.eye(3), np.ones(3))
        assert np.isfinite(solution).all() == unit_diagonal


def test_draws_advance_and_follow_the_seed(mode):
    rng = pt.random.shared_rng(seed=5)
    after, draws = rng.uniform(2.0, 5.0, size=(6,))
    function = pytensor.function([], draws, updates={rng: after}, mode=mode)
    np.testing.assert_allclose(
        [function(), function()], np.random.default_rng(5).uniform(2, 5, (2, 6))
    )
