"""The math functions against mpmath, NumPy and SciPy. scripts/math_table.py goes deeper."""

import math

import numpy as np
import pytensor.tensor as pt
import pytest
from harness import agree, is_present
from mpmath import mp
from scipy import special

from scripts.math_cases import CASES, ELEMENTARY, RARE, ROOTS, SPECIAL
from scripts.math_errors import compile_case, draw

BY_NAME = {case.name: case for case in CASES}
# Where SciPy is far off, four times its error would let too much through.
CEILINGS = {case.label: 8 for case in SPECIAL} | {"betainc": 32, "owens_t": 8}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
in_both_precisions = pytest.mark.parametrize("dtype", ["float64", "float32"])


def for_each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.label)


def landmarks(dtype, arity, extremes=True):
    """Every combination of the values at which functions have special cases."""
    info = np.finfo(dtype)
    values = [0, 0.5, 1, 2, 2.5, 3, 1000]
    if extremes:
        values += [info.smallest_normal, 1e20, info.max, np.inf]
    values = np.array([*values, *np.negative(values), np.nan], dtype)
    return [axis.ravel() for axis in np.meshgrid(*[values] * arity)]


def assert_same(got, want):
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@in_both_precisions
@for_each(CASES)
def test_accuracy(case, dtype):
    sample = draw(case, dtype, points=60)
    errors = sample.errors(compile_case(case, dtype))
    worst = [float(x[errors.argmax()]) for x in sample.arguments]
    assert errors.max() <= min(sample.allowed_error(), CEILINGS.get(case.label, np.inf)), worst


@for_each(ROOTS)
def test_errors_near_roots_are_below_those_of_scipy(case):
    sample = draw(case, "float64", points=400)
    ours, theirs = sample.errors(compile_case(case, "float64")), sample.errors(case.peer)
    assert np.median(ours) <= np.median(theirs)
    assert np.mean(ours > np.maximum(8, 4 * theirs)) < 0.05


@in_both_precisions
@for_each([*ELEMENTARY, *SPECIAL, *RARE[:2]])
def test_special_values_on_every_vector_width(case, dtype):
    function = compile_case(case, dtype)
    arity = len(function.maker.inputs)
    # At these functions' extremes, SciPy gives NaN where there is a limit.
    arguments = landmarks(dtype, arity, case.name not in {"i0", "i1", "gammainc", "gammaincc"})
    if case.name == "betainc":
        arguments = [
            np.where(np.isfinite(x) & (abs(x) > 1e3), x.dtype.type(7), x) for x in arguments
        ]
        arguments = [np.where(abs(x) < 1e-30, x * 0, x) for x in arguments]
    got, want = function(*arguments), case.peer(*arguments).astype(dtype)
    # SciPy's j0 and j1 lose the phase of a huge argument.
    atol = 1e-9 if case in RARE else np.finfo(dtype).smallest_normal
    np.testing.assert_allclose(got, want, rtol=2e-5, atol=atol)
    if case in ELEMENTARY:
        assert_same(got[want == 0], want[want == 0])
    for other in {"backend": "evaluator"}, {"vector_bits": 128}:
        assert_same(compile_case(case, dtype, **other)(*arguments), got)


@in_both_precisions
def test_results_that_floats_can_hold_are_exact(dtype):
    def check(name, arguments, results):
        function = compile_case(BY_NAME[name], dtype)
        got = function(*(np.array(x, dtype) for x in arguments))
        assert_same(got, np.array(results, dtype))

    limit = 2 ** (np.finfo(dtype).nmant + 1)
    powers = [(b, n, b**n) for b in range(-300, 301) for n in range(40) if abs(b**n) < limit]
    bases, exponents, results = zip(*powers, strict=True)
    check("pow", [bases, exponents], results)
    whole = np.arange(-149, 128)
    check("exp2", [whole], np.ldexp(1.0, whole))
    check("log2", [np.ldexp(1.0, whole)], whole)
    check("log10", [[10**n for n in range(11)]], range(11))
    check("gamma", [range(1, 11)], [math.factorial(n) for n in range(10)])
    check("lgamma", [[1, 2]], [0, 0])
    check("erfc", [[0]], [1])
    check("sigmoid", [[0]], [0.5])


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_floored_division_of_floats(dtype):
    a, b = pt.vector("a", dtype=dtype), pt.vector("b", dtype=dtype)
    rng = np.random.default_rng(0)
    divisors = rng.normal(size=3000).astype(dtype)
    # Whole multiples are where the quotient may round across a whole number.
    multiples = divisors * np.round(rng.normal(size=3000) * 10 ** rng.uniform(0, 18, 3000))
    calls = [landmarks(dtype, 2), [multiples.astype(dtype), divisors]]
    functions = agree([a, b], [a // b, a % b], *calls, rtol=0, atol=0, widths=True)
    for got, want in zip(functions["cpu"](*calls[0]), np.divmod(*calls[0]), strict=True):
        assert_same(got, want)
    if dtype == "float32" and is_present("mlx"):
        agree([a, b], [a // b, a % b], calls[1], rtol=0, atol=0, targets=["mlx-as-gpu"])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64"])
def test_integer_division_sign_and_power(dtype):
    a, b = pt.vector("a", dtype=dtype), pt.vector("b", dtype=dtype)
    info = np.iinfo(dtype)
    values = np.array([info.min, -7, -2, -1, 0, 1, 2, 3, 7, 40, info.max]).astype(dtype)
    x, y = (axis.ravel() for axis in np.meshgrid(values, values))

    def numpy(x, y):
        return [x // y, x % y, np.sign(x), x ** np.maximum(y, 0)]

    outputs = [a // b, a % b, pt.sign(a), a ** pt.maximum(b, pt.zeros_like(b))]
    agree([a, b], outputs, [x, y], oracle=numpy)


def test_rounding_away_from_zero():
    x = pt.dvector("x")
    values = np.array([0.49999999999999994, 0.5, -0.5, 1.5, 2.5, -2.5, 2.0**52 + 1, np.inf])
    want = np.array([0, 1, -1, 2, 3, -3, 2.0**52 + 1, np.inf])
    agree(
        [x], pt.round(x, "half_away_from_zero"), [values], oracle=lambda _: [want], atol=0, rtol=0
    )


def test_float16_rounds_a_float32_result():
    x = np.arange(2**16, dtype="uint16").view("float16")
    for name in "exp", "log", "tanh":
        want = BY_NAME[name].peer(x.astype("float64")).astype("float16")
        got = compile_case(BY_NAME[name], "float16")(x)
        np.testing.assert_allclose(got, want, rtol=2**-10, atol=2**-24)


def test_incomplete_functions_of_huge_parameters_approach_their_limits():
    z, ones = np.array([-5, -1.1, -0.9, 0, 0.3, 0.9, 5]), np.ones(7)
    betainc, gammainc = (compile_case(BY_NAME[name], "float64") for name in ["betainc", "gammainc"])

    def skewed_normal(t, skewness):
        return special.ndtr(t) - skewness / 6 * (t * t - 1) * np.exp(-t * t / 2) / np.sqrt(
            2 * np.pi
        )

    a = 2.0**44
    x = a + z * 2.0**22
    want = skewed_normal((x - a) / 2.0**22, 2 / 2.0**22)
    np.testing.assert_allclose(gammainc(a * ones, x), want, rtol=1e-9)
    # One size for the continued fraction, and one for the saddle point.
    for a, rtol in (2.0**32, 1e-6), (2.0**44, 1e-9):
        deviation = np.sqrt(3 / 16 / (4 * a + 1))
        x = 0.25 + z * deviation
        want = skewed_normal((x - 0.25) / deviation, 2 / np.sqrt(3 * a))
        np.testing.assert_allclose(betainc(a * ones, 3 * a * ones, x), want, rtol=rtol)
    x = np.linspace(0.1, 9, 7)
    got = betainc(3 * ones, 1e300 * ones, x / 1e300)
    np.testing.assert_allclose(got, special.gammainc(3, x), rtol=1e-14)


def test_hyp2f1_at_degenerate_and_large_parameters():
    z = np.array([-1e6, -3, -1, 0.3, 0.99, 1 - 1e-12])
    hyp2f1, ones = compile_case(BY_NAME["hyp2f1"], "float64"), np.ones(6)
    np.testing.assert_allclose(hyp2f1(ones, ones, 2 * ones, z), -np.log1p(-z) / z, rtol=1e-13)
    elliptic = special.ellipk(z) * 2 / np.pi
    np.testing.assert_allclose(hyp2f1(ones / 2, ones / 2, ones, z), elliptic, rtol=1e-13)
    large = hyp2f1(*np.array([[1000, 1000.5], [1000, -1000.5], [2, 1.5], [0.9, 0.5]]))
    np.testing.assert_allclose(large, [np.inf, float(mp.hyp2f1(1000.5, -1000.5, 1.5, 0.5))], 1e-9)
    legendre = special.eval_legendre(30, 1 - 2 * z[2:])
    got = hyp2f1(-30 * ones, 31 * ones, ones, z)[2:]
    np.testing.assert_allclose(got, legendre, rtol=1e-12)
