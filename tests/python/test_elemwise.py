"""Scalar Ops with NumPy's promotion, and the reductions. test_math.py measures accuracy."""

import itertools

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
import pytest
from harness import agree, agree_on, all_raise, noise
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.math import ProdWithoutZeros

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
REALS = ["bool", *INTEGERS, "float16", "float32", "float64"]
SPECIAL = [np.nan, -np.inf, -2.5, -1.0, -0.5, -0.0, 0.0, 0.5, 1.0, 1.5, 2.5, 7.0, np.inf]


def extremes(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype.startswith("float"):
        return np.array(SPECIAL, dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([low, low + 1, *([-7, -1] if low else []), 0, 1, 2, 7, high - 1, high], dtype)


def all_pairs(left, right):
    return [grid.ravel() for grid in np.meshgrid(extremes(left), extremes(right))]


def comparisons(a, b):
    return [a < b, a <= b, a > b, a >= b, pt.eq(a, b), pt.neq(a, b)]


@pytest.mark.parametrize("dtype", REALS[1:])
def test_arithmetic_at_the_extremes(dtype):
    def build(a, b):
        outputs = [a + b, a - b, a * b, a // b, a % b, pt.maximum(a, b), pt.minimum(a, b)]
        outputs += [-a, abs(a), pt.sign(a), pt.sqr(a), pt.clip(a, b, 2), pt.switch(a, a, b)]
        bitwise = [a & b, a | b, a ^ b, ~a] if dtype in INTEGERS else [a / b]
        return [*outputs, *bitwise, *comparisons(a, b), pt.isnan(a), pt.isinf(a)]

    agree_on(build, all_pairs(dtype, dtype), widths=True, atol=0)


@pytest.mark.parametrize(
    "left, right",
    [("bool", "bool"), ("bool", "int8"), ("int8", "uint8"), ("int64", "uint64"), ("uint64", "int8"),
     ("uint32", "int32"), ("int16", "float32"), ("int32", "float32"), ("float32", "float64")],
)  # fmt: skip
def test_promotion(left, right):
    def build(a, b):
        return [a + b, a * b, a / b, pt.maximum(a, b), pt.switch(a > 0, a, b), *comparisons(a, b)]

    agree_on(build, all_pairs(left, right), atol=0)


@pytest.mark.parametrize("dtype", REALS)
def test_casts(dtype):
    values = np.abs(noise(19, dtype=dtype)) * np.array(9, dtype)
    agree_on(lambda x: [x.astype(to) for to in [*REALS, "complex64", "complex128"]], [values])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding_and_signed_zero(dtype):
    def build(x):
        halves = [pt.round(x, mode) for mode in ("half_to_even", "half_away_from_zero")]
        return [pt.floor(x), pt.ceil(x), pt.trunc(x), *halves, -x, abs(x), x * -2]

    x = np.array(SPECIAL[1:], dtype)
    for function in agree_on(build, [x], widths=True, atol=0).values():
        floor, ceil, trunc, even, _, negated, magnitude, product = function(x)
        for got in (floor, ceil, trunc, even):
            np.testing.assert_array_equal(np.signbit(got), np.signbit(x))
        for got in (negated, product):
            np.testing.assert_array_equal(np.signbit(got), ~np.signbit(x))
        assert not np.signbit(magnitude).any()


UNARY = """exp exp2 expm1 log log2 log10 log1p sqrt reciprocal sin cos tan arcsin arccos arctan sinh
    cosh tanh arcsinh arctanh sigmoid softplus erf erfc erfcx erfinv erfcinv gamma gammaln psi
    tri_gamma i0 i1 j0 j1""".split()  # noqa: SIM905
BINARY = "pow arctan2 owens_t gammainc gammaincc gammaincinv gammainccinv jv ive kve".split()  # noqa: SIM905


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_function_is_the_one_of_its_name(dtype):
    def build(x, y):
        outputs = [getattr(pt, name)(x) for name in UNARY]
        outputs += [getattr(pt, name)(y, x) for name in BINARY]
        outputs += [pt.arccosh(x + 1), pt.log1mexp(-x), pt.ndtri_exp(-x), pt.polygamma(2, x)]
        return [
            *outputs,
            pt.betainc(y, y + 1, x),
            pt.betaincinv(y, y + 1, x),
            pt.hyp2f1(y, 0.5, y + 2, x),
        ]

    x = np.linspace(0.05, 0.9, 11, dtype=dtype)
    agree_on(build, [x, x[::-1] * 3], rtol=1e-5 if dtype == "float32" else 1e-13)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64"])
def test_functions_of_integers(dtype):
    def build(x):
        return [
            pt.exp(x),
            pt.log1p(x),
            pt.sqrt(x),
            pt.sigmoid(x),
            pt.gammaln(x + 1),
            pt.floor(x),
            x**2,
        ]

    def in_double(x):
        x = x.astype("float64")
        log_factorial = np.array([np.log(np.arange(1, n + 1)).sum() for n in x])
        values = [np.exp(x), np.log1p(x), np.sqrt(x), 1 / (1 + np.exp(-x)), log_factorial, x, x**2]
        return [
            v.astype(out.dtype)
            for v, out in zip(values, build(pt.vector(dtype=dtype)), strict=True)
        ]

    agree_on(build, [np.abs(noise(9, dtype=dtype))], oracle=in_double)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers(dtype):
    def build(a, b):
        parts = [
            pt.real(a),
            pt.imag(a),
            pt.conj(a),
            abs(a),
            pt.angle(a),
            pt.complex(a.real, b.imag),
        ]
        return [
            *parts,
            a + b,
            a * b,
            a / b,
            -a,
            pt.exp(a),
            pt.log(a),
            pt.sqrt(a),
            pt.eq(a, b),
            a.sum(),
            a @ b,
        ]

    agree_on(build, [noise(7, dtype=dtype), noise(7, dtype=dtype, seed=1)])


@pytest.mark.parametrize("length", [0, 1, 7, 8, 9, 33])
def test_lengths_around_a_vector(length):
    def build(x, row, column):
        terms = pt.exp(x) * row + column
        return [terms, terms.sum(), terms.sum(0), terms.sum(1), (terms > 0).any(1)]

    x, row, column = pt.matrix(), pt.vector(), pt.col()
    call = [noise(3, length), noise(length), noise(3, 1)]
    agree([x, row, column], build(x, row, column), call, widths=True)


def test_only_typed_axes_broadcast():
    functions = agree_on(lambda a, b: a * b, [noise(3), noise(3, seed=1)], [noise(1), noise(1)])
    all_raise(functions, ValueError, "Mul: Runtime broadcasting", noise(3), noise(1))
    all_raise(functions, ValueError, "Mul: Runtime broadcasting", noise(1), noise(0))
    all_raise(functions, ValueError, "Mul: shape mismatch", noise(3), noise(4))


def test_composite():
    a, b = ps.float64(), ps.int32()
    op = Elemwise(ps.Composite([a, b], [ps.exp(a) * b + 2, b // 2, ps.constant(1.5)]))
    agree_on(op, [noise(3, 4), noise(4, dtype="int32")])


@pytest.mark.parametrize("is_while", [False, True])
def test_scalar_loop(is_while):
    x, factor = ps.float64(), ps.float64()
    loop = ScalarLoop([x], [x * factor + 1], [factor], until=x > 20 if is_while else None)
    agree_on(Elemwise(loop), [np.arange(11), noise(11), np.array([[2.0], [0.5]])], widths=True)


def test_gradients_that_loop():
    def build(a, x):
        total = pt.gammainc(a, x) + pt.gammaincc(a + 1, x) + pt.betainc(a, a + 2, x / 9)
        return pt.grad(total.sum(), a)

    agree_on(build, [np.array([0.5, 2.0, 7.0]), np.array([0.3, 4.0, 8.5])], rtol=1e-11)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float32", "float64"])
def test_reductions(dtype):
    def build(x):
        names = ["sum", "prod", "max", "min", "all", "any", "argmax", "argmin"]
        axes = [None, 0, -1, (0, 2)]
        return [getattr(pt, name)(x, axis=axis) for name, axis in itertools.product(names, axes)]

    agree_on(build, [noise(2, 3, 4, dtype=dtype)], [noise(3, 1, 2, dtype=dtype)])


def test_reductions_meet_nan():
    x = np.array([[1, np.nan, 3, np.nan], [-np.inf, 2, 2, 0], [-np.inf] * 4])
    agree_on(
        lambda x: [x.max(1), x.min(1), x.argmax(1), x.argmin(1), x.sum(1), x.max()],
        [x],
        widths=True,
    )


def test_other_reductions():
    def build(x):
        bitwise = [CAReduce(op, axis=1)(x) for op in (ps.and_, ps.or_, ps.xor)]
        return [
            *bitwise,
            ProdWithoutZeros(axis=1)(x),
            x.mean(0),
            x.var(),
            x.cumsum(0),
            x.cumprod(1),
        ]

    agree_on(build, [np.array([[3, 0, 5], [0, 0, 0], [7, 6, -2]])])


def test_float32_sums_keep_small_terms():
    x = np.array([2**24, *[1] * 64], "float32")
    agree_on(pt.sum, [x], rtol=0, targets=["cpu", "evaluator"])


@pytest.mark.parametrize("name", ["max", "min", "argmax"])
def test_extremes_of_nothing(name):
    functions = agree_on(lambda x: getattr(pt, name)(x, axis=1), [noise(0, 3)], [noise(2, 3)])
    all_raise(functions, ValueError, f"{name}: .*(zero-size|empty)", noise(2, 0))


def test_softmax_family_and_gradients():
    def build(x):
        outputs = [pt.special.softmax(x, axis=-1), pt.special.log_softmax(x, axis=0)]
        outputs += [
            pt.logsumexp(x, axis=1),
            pt.logaddexp(x, x[::-1]),
            pt.special.softmax(x, axis=None),
        ]
        return [*outputs, pt.grad(sum((out**2).sum() for out in outputs), x)]

    agree_on(build, [noise(3, 5)], [noise(4, 2) * 400])
