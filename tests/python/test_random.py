import copy
import re

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytensor.tensor.random as ptr
import pytest
import scipy.stats
from harness import all_raise, assert_close, compile_everywhere, reference
from pytensor.tensor.random.basic import NormalRV
from pytensor.tensor.random.type import random_generator_type

LOC = np.array([-1.0, 0.0, 2.5])
POSITIVE = np.array([[0.3], [1.0], [4.0], [60.0]])
CHANCE = np.array([0.0, 0.05, 0.5, 0.9, 1.0])
SIMPLEX = np.array([[0.1, 0.2, 0.7, 0.0], [0.25, 0.25, 0.25, 0.25]])
COVARIANCE = np.array([[2.0, 0.5, 0.1], [0.5, 1.0, 0.3], [0.1, 0.3, 3.0]])

# Parameters, and the shape that they broadcast to.
EXACT = {
    "uniform": ([LOC, POSITIVE + 3], (4, 3)),
    "normal": ([LOC, POSITIVE], (4, 3)),
    "lognormal": ([LOC, POSITIVE / 9], (4, 3)),
    "exponential": ([POSITIVE], (4, 1)),
    "weibull": ([POSITIVE], (4, 1)),
    "gamma": ([POSITIVE, LOC + 2], (4, 3)),
    "invgamma": ([POSITIVE, LOC + 2], (4, 3)),
    "beta": ([POSITIVE, POSITIVE.T], (4, 4)),
    "triangular": ([LOC - 1, LOC, POSITIVE + 3], (4, 3)),
    "logistic": ([LOC, POSITIVE], (4, 3)),
    "laplace": ([LOC, POSITIVE], (4, 3)),
    "vonmises": ([LOC, POSITIVE], (4, 3)),
    "wald": ([LOC + 2, POSITIVE], (4, 3)),
    "integers": ([np.array([-3, 0]), np.array([[1], [9], [2**40]])], (3, 2)),
    "bernoulli": ([CHANCE], (5,)),
    "binomial": ([np.array([[0], [7], [900]]), CHANCE], (3, 5)),
    "poisson": ([POSITIVE], (4, 1)),
    "negative_binomial": ([POSITIVE, CHANCE[1:]], (4, 4)),
    "geometric": ([CHANCE[1:]], (4,)),
    "hypergeometric": ([np.array([5, 50]), 30, np.array([[3], [25]])], (2, 2)),
    "categorical": ([SIMPLEX], (2,)),
    "multinomial": ([np.array([[4], [300]]), SIMPLEX], (2, 2)),
    "dirichlet": ([np.array([[1, 2, 0.5], [0.01, 0.02, 0.05], [0.01, 0.02, 0.0]])], (3,)),
}
# These come from SciPy or from BLAS, and agree but for rounding.
ROUNDED = {
    "halfnormal": ([LOC, POSITIVE], (4, 3)),
    "t": ([POSITIVE, LOC, 2.0], (4, 3)),
    "cauchy": ([LOC, POSITIVE], (4, 3)),
    "halfcauchy": ([LOC, POSITIVE], (4, 3)),
    "gumbel": ([LOC, POSITIVE], (4, 3)),
    "pareto": ([POSITIVE, LOC + 2], (4, 3)),
    "truncexpon": ([POSITIVE, LOC, 2.0], (4, 3)),
    "gengamma": ([POSITIVE, LOC + 2, 2.0], (4, 3)),
    "multivariate_normal": ([LOC, np.stack([COVARIANCE, 2 * COVARIANCE])], (2,)),
}


def chain(rng, *draws):
    """Each draw takes the generator that the one before it gave, which is the last output."""
    outputs = []
    for draw, parameters, keywords in draws:
        rng, value = draw(*parameters, **keywords, rng=rng, return_next_rng=True)
        outputs.append(value)
    return [*outputs, rng]


def state_of(generator):
    return repr(generator.bit_generator.state)


def draws_agree(inputs, outputs, *arguments, rtol=0, **keywords):
    before = state_of(arguments[0])
    *wanted, wanted_rng = reference(inputs, outputs)(*arguments)
    for target, function in compile_everywhere(inputs, outputs, **keywords).items():
        *results, rng = function(*arguments)
        for i, (got, want) in enumerate(zip(results, wanted, strict=True)):
            assert_close(got, want, rtol, 0, f"{target}, output {i}")
        assert state_of(rng) == state_of(wanted_rng)
        assert state_of(arguments[0]) == before


@pytest.mark.parametrize("name", [*EXACT, *ROUNDED])
def test_a_seed_gives_the_draws_of_python_mode(name):
    values, shape = (EXACT | ROUNDED)[name]
    values = [np.asarray(x) for x in values]
    rng, parameters = random_generator_type(), [pt.as_tensor(x).type() for x in values]
    draw = getattr(ptr, name)
    sizes = (None, (300, *shape), (0, *shape))
    outputs = chain(rng, *((draw, parameters, {"size": size}) for size in sizes))
    seeded = np.random.default_rng(1)
    draws_agree([rng, *parameters], outputs, seeded, *values, rtol=0 if name in EXACT else 1e-10)


def test_every_layer_and_the_tails_of_the_ziggurats():
    rng = random_generator_type()
    many = {"size": 200_000}
    outputs = chain(rng, (ptr.normal, [], many), (ptr.exponential, [], many), (ptr.normal, [], {}))
    draws_agree([rng], outputs, np.random.default_rng(2))


def test_inlined_methods_on_both_sides_of_their_limits():
    rng = random_generator_type()
    rates = np.array([0, 1e-300, 0.3, 9.999, 10, 50])
    means, concentrations = np.array([[0], [-3], [7], [-40]]), [0, 9e-6, 1e-5, 0.7, 30, 1e6, 2e6]
    outputs = chain(
        rng,
        (ptr.poisson, [rates], {"size": (2000, 6)}),
        (ptr.vonmises, [means, np.array(concentrations)], {"size": (1000, 4, 7)}),
    )
    draws_agree([rng], outputs, np.random.default_rng(2))


def test_beta_binomial_has_its_distribution():
    rng = random_generator_type()
    outputs = chain(rng, (ptr.betabinom, [6, 2.0, 0.7], {"size": 20_000}))
    for function in compile_everywhere([rng], outputs).values():
        counts = np.bincount(function(np.random.default_rng(3))[0])
        expected = scipy.stats.betabinom.pmf(np.arange(7), 6, 2.0, 0.7) * 20_000
        assert scipy.stats.chisquare(counts, expected).pvalue > 0.001


def test_other_roots_of_a_covariance_and_single_precision():
    rng = random_generator_type()
    outputs = chain(
        rng,
        *(
            (ptr.multivariate_normal, [LOC, COVARIANCE], {"method": m, "size": 4})
            for m in ("svd", "eigh")
        ),
        (ptr.normal, [np.float32(1), np.float32(2)], {"size": 3, "dtype": "float32"}),
    )
    draws_agree([rng], outputs, np.random.default_rng(4), rtol=1e-12)


def test_permutations_and_choices():
    rng, items = random_generator_type(), pt.dmatrix()
    without = {"replace": False}
    outputs = chain(
        rng,
        (ptr.permutation, [9], {}),
        (ptr.permutation, [5000], {}),
        (ptr.permutation, [1024], {}),
        (ptr.permutation, [items], {}),
        (ptr.basic.PermutationRV(signature="(x)->(x)", dtype="float64"), [items], {"size": (3, 4)}),
        (ptr.choice, [items], {"size": (2, 2), **without}),
        (ptr.choice, [items], without),
        (ptr.choice, [items], {"size": 3, "p": SIMPLEX[0], **without}),
        (ptr.choice, [10**12], {"size": 5, **without}),
        (ptr.choice, [20_000], {"size": 1000, **without}),
        (ptr.choice, [items], {"size": 7, "p": SIMPLEX[0]}),
    )
    draws_agree([rng, items], outputs, np.random.default_rng(5), np.arange(20.0).reshape(4, 5))


@pytest.mark.parametrize("bits", ["PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"])
def test_every_bit_generator(bits):
    rng = random_generator_type()
    # An odd number of 32-bit draws leaves half a word in the state.
    outputs = chain(rng, (ptr.integers, [9], {"size": 2}), (ptr.gamma, [2.0, 1.0], {"size": 50}))
    generator = np.random.Generator(getattr(np.random, bits)(6))
    generator.integers(9)
    draws_agree([rng], outputs, generator)


def test_lengths_of_one_broadcast_at_run_time():
    rng, loc, scale = random_generator_type(), pt.dtensor3(), pt.dtensor3()
    outputs = chain(rng, (ptr.normal, [loc, scale], {}))
    for shapes in (((2, 1, 3), (1, 4, 3)), ((2, 3, 1), (1, 1, 1)), ((2, 1, 1), (2, 1, 4))):
        values = [np.arange(1.0, 1 + np.prod(shape)).reshape(shape) for shape in shapes]
        draws_agree([rng, loc, scale], outputs, np.random.default_rng(7), *values)
    functions = compile_everywhere([rng, loc, scale], outputs)
    generator = np.random.default_rng(7)
    all_raise(functions, ValueError, "mismatch", generator, np.ones((2, 1, 1)), np.ones((3, 1, 1)))


@pytest.mark.parametrize(
    "name, parameters, message",
    [
        ("normal", [0.0, -1.0], "scale < 0"),
        ("beta", [0.0, 1.0], "a <= 0"),
        ("uniform", [0.0, np.inf], "range"),
        ("poisson", [np.nan], "NaN"),
        ("poisson", [1e30], "too large"),
        ("binomial", [3, 1.5], "p > 1"),
        ("integers", [3, 3], "low >= high"),
        ("halfnormal", [0.0, np.nan], "Domain error"),
        ("multivariate_normal", [[0.0, 0.0], [[1.0, 2.0], [2.0, 1.0]]], "positive definite"),
        ("dirichlet", [[1.0, -1.0]], "alpha < 0"),
        ("multinomial", [3, [0.9, 0.9, 0.1]], "sum"),
    ],
)
def test_bad_parameters_are_refused(name, parameters, message):
    rng, inputs = random_generator_type(), [pt.as_tensor(np.asarray(x)).type() for x in parameters]
    functions = compile_everywhere([rng, *inputs], chain(rng, (getattr(ptr, name), inputs, {})))
    all_raise(functions, ValueError, message, np.random.default_rng(0), *parameters)


def test_updates_advance_a_shared_generator_and_no_other(mode):
    original = np.random.default_rng(8)
    expected = copy.deepcopy(original)
    rng = pytensor.shared(original, borrow=True)
    value, next_rng = chain(rng, (ptr.normal, [], {}))
    draw = pytensor.function([], value, updates={rng: next_rng}, mode=mode)
    assert [draw() for _ in range(4)] == list(expected.normal(size=4))
    assert state_of(original) == state_of(np.random.default_rng(8))

    held = rng.get_value(borrow=True).bit_generator
    before = held.state
    assert [draw() for _ in range(3)] == list(expected.normal(size=3))
    assert held.state == before
    assert state_of(rng.get_value()) == state_of(expected)
    assert rng.get_value().bit_generator.seed_seq.entropy == 8

    repeat = pytensor.function([], value, mode=mode)
    assert repeat() == repeat()


def test_draws_inside_scan():
    rng = random_generator_type()

    def step(previous, rng):
        return chain(rng, (ptr.normal, [previous / 2, 1.0], {}))

    outputs = pytensor.scan(
        step, outputs_info=[np.float64(0), rng], n_steps=30, return_updates=False
    )
    with pytensor.config.change_flags(cxx=""):
        draws_agree([rng], outputs, np.random.default_rng(9))


def walk(step):
    """The inputs and outputs of a Scan of `step(row, previous, rng)`, which gives a `chain`."""
    rng, rows = random_generator_type(), pt.tensor(shape=(None, 3))
    outputs = pytensor.scan(step, rows, [np.ones(3), rng], return_updates=False)
    return [rng, rows], outputs


def draws_in_each_step(inputs, outputs):
    function = compile_everywhere(inputs, outputs, targets=["cpu"])["cpu"]
    function(np.random.default_rng(0), np.ones((20, 3)))
    return bool(re.search(r"^ +.*draw ", function.vm.describe(), re.MULTILINE))


# From a row of a sequence and the last draw, to parameters.
AHEAD = [
    ("normal", lambda row, last: [last * 0.9, 0.3]),
    ("normal", lambda row, last: [row, abs(last)]),
    ("normal", lambda row, last: [last[:1] * 0.9, row]),
    ("laplace", lambda row, last: [last, abs(last) / 4]),
    ("logistic", lambda row, last: [last, abs(last) / 4]),
    ("exponential", lambda row, last: [last]),
    ("t", lambda row, last: [row + 2, last, abs(last) / 4]),
    ("gumbel", lambda row, last: [last, row]),
    ("poisson", lambda row, last: [row * 8]),
    ("dirichlet", lambda row, last: [row]),
]
STEP_BY_STEP = [
    ("poisson", lambda row, last: [last + row]),
    ("t", lambda row, last: [abs(last) + 2]),
]


@pytest.mark.parametrize("case", AHEAD + STEP_BY_STEP, ids=lambda case: case[0])
def test_a_scan_draws_ahead_where_the_stream_allows(case):
    name, parameters = case

    def step(row, last, rng):
        value, rng = chain(rng, (getattr(ptr, name), parameters(row, last), {}))
        return pt.specify_shape(value.astype("float64"), 3), rng

    graph = walk(step)
    rows = np.random.default_rng(0).uniform(0.1, 2, (40, 3))
    draws_agree(*graph, np.random.default_rng(1), rows, rtol=0 if name in EXACT else 1e-10)
    assert draws_in_each_step(*graph) == (case in STEP_BY_STEP)


def test_draws_that_share_a_generator_in_a_scan_keep_their_order():
    def step(row, last, rng):
        x, y, rng = chain(rng, (ptr.normal, [last], {}), (ptr.uniform, [0, row], {}))
        return x * y, rng

    draws_agree(*walk(step), np.random.default_rng(1), np.ones((20, 3)))


def test_draws_made_ahead_follow_the_number_of_steps_and_check_their_scale():
    inputs, outputs = walk(lambda row, last, rng: chain(rng, (ptr.normal, [0, row * last**2], {})))
    functions = compile_everywhere(inputs, outputs)
    for function in functions.values():
        for steps in 12, 5, 0, 1:
            generator = np.random.default_rng(2)
            draws, after = function(generator, np.ones((steps, 3)))
            last = np.ones(3)
            for got in draws:
                last = generator.normal(0, last**2)
                np.testing.assert_array_equal(got, last)
            assert len(draws) == steps and state_of(after) == state_of(generator)
    all_raise(functions, ValueError, "scale < 0", np.random.default_rng(2), 1 - 2 * np.eye(9, 3))


def test_a_subclass_keeps_its_own_way_of_drawing():
    class Doubled(NormalRV):
        @classmethod
        def rng_fn(cls, rng, loc, scale, size):
            return 2 * rng.normal(loc, scale, size)

    rng = random_generator_type()
    outputs = chain(rng, (ptr.uniform, [], {}), (Doubled(), [], {"size": 3}), (ptr.uniform, [], {}))
    draws_agree([rng], outputs, np.random.default_rng(10), fallbacks=1)
