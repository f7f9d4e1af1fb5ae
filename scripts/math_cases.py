"""Each math function with its exact value, its peer in NumPy or SciPy, and where to sample it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from mpmath import mp, mpf
from scipy import special
from scipy.optimize.elementwise import find_root

Array = np.ndarray[Any, Any]
Region = Callable[[np.random.Generator, int, np.finfo[Any]], list[Array]]
"""Draws this many float64 values of each argument, within the range of a dtype."""


@dataclass(frozen=True)
class Case:
    name: str
    exact: Callable[..., Any]
    peer: Callable[..., Any]
    regions: list[Region]
    part: str = ""
    cost: int = 1
    """How many times fewer points to take, where mpmath is slow."""

    @property
    def label(self) -> str:
        return f"{self.name}, {self.part}" if self.part else self.name


def linear(low: float, high: float) -> Region:
    return lambda rng, count, info: [rng.uniform(low, high, count)]


def spread(low: float = 0, high: float = np.inf, sign: int = 1, around: float = 0) -> Region:
    """Distances from a point, even in their logarithm. A sign of 0 takes both sides."""

    def draw(rng: np.random.Generator, count: int, info: np.finfo[Any]) -> list[Array]:
        ends = np.log(np.clip([low, high], float(info.smallest_subnormal), float(info.max)))
        signs = sign or rng.choice([-1, 1], count)
        return [around + signs * np.exp(rng.uniform(ends[0], ends[1], count))]

    return draw


def near(point: float, sign: int = 0) -> Region:
    return spread(1e-16, 0.5, sign, point)


def around_roots(peer: Callable[..., Array], brackets: Region) -> Region:
    """Near a root of `peer` in its last argument. `brackets` gives its other arguments, then two
    ends between which it changes sign. Distances are 10^-10 to 0.1 of that to the nearer end."""

    def draw(rng: np.random.Generator, count: int, info: np.finfo[Any]) -> list[Array]:
        *others, low, high = brackets(rng, count, info)
        found = find_root(lambda x, *rest: peer(*rest, x), (low, high), args=tuple(others)).x
        [share] = spread(1e-10, 0.1, 0)(rng, count, info)
        return [*others, found + share * np.minimum(abs(found - low), abs(high - found))]

    return draw


def each(*regions: Region) -> Region:
    return lambda rng, count, info: [x for region in regions for x in region(rng, count, info)]


def mapped(region: Region, change: Callable[..., list[Array]]) -> Region:
    return lambda rng, count, info: change(*region(rng, count, info))


def whole(region: Region) -> Region:
    return mapped(region, lambda x: [x.round()])


def exponents(rng: np.random.Generator, count: int, info: np.finfo[Any]) -> list[Array]:
    """Logarithms of floats, from a little below the subnormals to a little past overflow."""
    return [rng.uniform(np.log(info.smallest_subnormal) - 1, np.log(info.max) + 1, count)]


def erfcx(x: mpf) -> mpf:
    if x > 1e10:
        return (1 - 1 / (2 * x * x)) / (x * mp.sqrt(mp.pi))
    return mp.exp(x * x) * mp.erfc(x)


def erfcinv_exp(log_q: mpf) -> mpf:
    """For q up to 1, by Newton's method."""
    x = mp.sqrt(-log_q)
    for _ in range(12):
        scaled = erfcx(x)
        x += (mp.log(scaled) - x * x - log_q) * scaled * mp.sqrt(mp.pi) / 2
    return x


def erfcinv(q: mpf) -> mpf:
    return mp.erfinv(1 - q) if q > 1e-5 else erfcinv_exp(mp.log(q))


def ndtri_exp(log_p: mpf) -> mpf:
    if log_p > -0.5:
        return mp.sqrt(2) * erfcinv(-2 * mp.expm1(log_p))
    return -mp.sqrt(2) * (erfcinv(2 * mp.exp(log_p)) if log_p > -9 else erfcinv_exp(log_p + mp.ln2))


def log1mexp(x: mpf) -> mpf:
    return mp.log(-mp.expm1(x)) if x > -1 else mp.log1p(-mp.exp(x))


def trigamma(x: mpf) -> mpf:
    return mp.psi(1, x) if x > 0 else (mp.pi / mp.sinpi(x)) ** 2 - mp.psi(1, 1 - x)


def positive_series(*upper: mpf, lower: mpf, x: mpf) -> mpf:
    return mp.hyper([*upper, 1], [lower], x, maxterms=10**7, maxprec=10**4, force_series=True)


def complement(compute: Callable[[], mpf]) -> mpf:
    """1 less a probability, with as many more digits as that takes."""
    for digits in 10, 100, 330:
        with mp.extradps(digits):
            value = 1 - compute()
        if value > mpf(10) ** -digits:
            break
    return value


def gammainc(a: mpf, x: mpf) -> mpf:
    return x**a * mp.exp(-x) / mp.gamma(a + 1) * positive_series(lower=a + 1, x=x)


def gammaincc(a: mpf, x: mpf) -> mpf:
    return complement(lambda: gammainc(a, x))


def beta_tail(a: mpf, b: mpf, x: mpf) -> mpf:
    return x**a * (1 - x) ** b / (a * mp.beta(a, b)) * positive_series(a + b, lower=a + 1, x=x)


def betainc(a: mpf, b: mpf, x: mpf) -> mpf:
    if x < max(0.9, a / (a + b)) and x * (a + b) < a + 50 + 5 * mp.sqrt(a) and x < 0.999:
        return beta_tail(a, b, x)
    return complement(lambda: beta_tail(b, a, 1 - x))


def inverse(function: Callable[..., mpf], guess: Callable[..., float]) -> Callable[..., mpf]:
    """The last argument at which `function` has a given value."""

    def solve(*arguments: mpf) -> mpf:
        *shapes, value = arguments
        start = mpf(guess(*map(float, arguments)))
        starts = (start, start * (1 - mpf(1e-17)))
        return mp.findroot(lambda x: function(*shapes, x) - value, starts, verify=False, maxsteps=3)

    return solve


def owens_t(h: mpf, a: mpf) -> mpf:
    integral = mp.quad(
        lambda t: mp.exp(-((h * t) ** 2) / 2) / (1 + t * t),
        mp.linspace(0, mp.sign(a) * min(abs(a), 14 / abs(h)), 5),
    )
    return mp.exp(-h * h / 2) * integral / (2 * mp.pi)


ALL = spread(sign=0)
UNIT = [linear(-1, 1), spread(0, 1, 0), near(1, -1), near(-1, 1)]
GROWING = [linear(-2, 2), exponents, spread(0, 1e4, 0)]
LOGARITHMIC = [linear(0.3, 4), spread(), near(1)]
PERIODIC = [
    linear(-7, 7),
    spread(1, 1e7, 0),
    ALL,
    mapped(spread(1, 1e7), lambda n: [n.round() * (np.pi / 2)]),
]
POSITIVE = [linear(0, 20), linear(0, 3), spread(), near(1), near(2)]
NEGATIVE = [linear(-20, 0), spread(0, 1e6, -1), near(-3)]
GAMMA_SHAPES = [
    each(linear(0, 20), linear(0, 30)),
    each(linear(0, 3), linear(0, 5)),
    each(linear(0, 120), linear(0, 200)),
    each(spread(1e-10, 2), spread(1e-10, 30)),
    mapped(
        each(spread(30, 1e5), linear(-25, 25)),
        lambda a, z: [a, a * np.exp(z / np.sqrt(a + 300))],
    ),
]
BETA_SHAPES = [
    each(linear(0, 20), linear(0, 20), linear(0, 1)),
    each(linear(0, 3), linear(0, 3), linear(0, 1)),
    each(spread(1e-6, 30), spread(1e-6, 30), linear(0, 1)),
    each(linear(0, 100), linear(0, 100), linear(0, 1)),
    mapped(
        each(spread(0.1, 1e4), spread(0.1, 1e4), linear(-8, 8)),
        lambda a, b, z: [a, b, special.expit(np.log(a / b) + z / np.sqrt(1 + np.minimum(a, b)))],
    ),
]
QUANTILES = [each(spread(0.1, 1e3), linear(0, 1))]
POLYGAMMA = [
    each(whole(linear(1, 4)), linear(0, 20)),
    each(whole(spread(1, 100)), spread(0.01, 1e4)),
    each(whole(linear(1, 6)), linear(-9, 0)),
]
BESSEL = [
    each(linear(0, 10), linear(0, 30)),
    each(spread(0.01, 100), spread(0.1, 1e4)),
    each(linear(-10, 0), linear(0, 30)),
]

# lgamma has a root in each half of a unit interval below -2, and digamma one in each below 0.
LGAMMA_ROOTS = around_roots(
    special.gammaln, mapped(whole(linear(-20, -5)), lambda n: [n / 2 + 1e-12, (n + 1) / 2 - 1e-12])
)
DIGAMMA_ROOTS = [
    around_roots(special.psi, mapped(whole(poles), lambda n: [n + 0.01, n + 0.99]))
    for poles in [linear(-1, -1), linear(-20, -2), spread(20, 1e4, -1)]
]


def bessel_brackets(order: Array | int, n: Array) -> list[Array]:
    """Around root number n, for a small order."""
    return [(n + order / 2 + offset) * np.pi for offset in (-0.75, 0.25)]


def bessel_roots(order: int) -> list[Region]:
    peer = [special.j0, special.j1][order]
    numbers = [linear(1, 10), spread(10, 1e5)]
    return [around_roots(peer, mapped(whole(n), partial(bessel_brackets, order))) for n in numbers]


POLYGAMMA_ROOTS = around_roots(
    special.polygamma,
    mapped(
        each(whole(linear(1, 3)), whole(linear(-9, -1))), lambda n, m: [2 * n, m + 0.1, m + 0.9]
    ),
)
JV_ROOTS = around_roots(
    special.jv,
    mapped(each(linear(0, 5), whole(spread(1, 300))), lambda v, n: [v, *bessel_brackets(v, n)]),
)

ELEMENTARY = [
    Case("exp", mp.exp, np.exp, GROWING),
    Case("exp2", lambda x: 2**x, np.exp2, [*GROWING, mapped(exponents, lambda x: [x / np.log(2)])]),
    Case("expm1", mp.expm1, np.expm1, GROWING),
    Case("log", mp.log, np.log, LOGARITHMIC),
    Case("log2", lambda x: mp.log(x, 2), np.log2, LOGARITHMIC),
    Case("log10", mp.log10, np.log10, LOGARITHMIC),
    Case("log1p", mp.log1p, np.log1p, [*UNIT, linear(1, 8), spread()]),
    Case(
        "pow",
        mp.power,
        np.power,
        [
            each(linear(0, 10), linear(-10, 10)),
            *(mapped(each(x, exponents), lambda x, e: [x, e / np.log(x)]) for x in LOGARITHMIC),
            each(linear(-10, 0), whole(linear(-30, 30))),
        ],
    ),
    Case("sin", mp.sin, np.sin, PERIODIC),
    Case("cos", mp.cos, np.cos, PERIODIC),
    Case("tan", mp.tan, np.tan, PERIODIC),
    Case("asin", mp.asin, np.arcsin, UNIT),
    Case("acos", mp.acos, np.arccos, UNIT),
    Case("atan", mp.atan, np.arctan, [linear(-3, 3), ALL]),
    Case("atan2", mp.atan2, np.arctan2, [each(linear(-3, 3), linear(-3, 3)), each(ALL, ALL)]),
    Case("sinh", mp.sinh, np.sinh, GROWING),
    Case("cosh", mp.cosh, np.cosh, GROWING),
    Case("tanh", mp.tanh, np.tanh, [linear(-2, 2), linear(0, 22), spread(0, 1e4, 0)]),
    Case("asinh", mp.asinh, np.arcsinh, [linear(-3, 3), spread(0.01, 1e3), ALL]),
    Case("acosh", mp.acosh, np.arccosh, [linear(1, 3), near(1, 1), spread(1)]),
    Case("atanh", mp.atanh, np.arctanh, UNIT),
]

SPECIAL = [
    Case("sigmoid", mp.sigmoid, special.expit, GROWING),
    Case("softplus", lambda x: mp.log1p(mp.exp(x)), special.softplus, GROWING),
    Case(
        "log1mexp",
        log1mexp,
        lambda x: np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x))),
        [linear(-3, 0), linear(-760, 0), spread(0, 1e3, -1)],
    ),
    Case("erf", mp.erf, special.erf, [linear(-2, 2), linear(0, 7), ALL]),
    Case("erfc", mp.erfc, special.erfc, [linear(-6, 6), linear(0, 28), spread(0, 1e9, 0)]),
    Case("erfcx", erfcx, special.erfcx, [linear(-3, 10), linear(-27, 50), spread()]),
    Case("erfinv", mp.erfinv, special.erfinv, UNIT, cost=4),
    Case("erfcinv", erfcinv, special.erfcinv, [linear(0, 2), spread(0, 1), near(2, -1)], cost=4),
    Case(
        "ndtri_exp",
        ndtri_exp,
        special.ndtri_exp,
        [linear(-10, 0), spread(10, 1e4, -1), spread(sign=-1), near(-np.log(2))],
        cost=4,
    ),
    Case(
        "gamma",
        mp.gamma,
        special.gamma,
        [linear(0, 10), linear(-45, 36), linear(-190, 172), spread(0, 1, 0), near(-3)],
    ),
    Case("lgamma", mp.loggamma, special.gammaln, POSITIVE, "x > 0"),
    Case("lgamma", lambda x: mp.loggamma(x).real, special.gammaln, NEGATIVE, "x < 0"),
    Case("digamma", mp.digamma, special.psi, [*POSITIVE, near(1.4616321449683622)], "x > 0"),
    Case("digamma", mp.digamma, special.psi, NEGATIVE, "x < 0"),
    Case("trigamma", trigamma, lambda x: special.polygamma(1, x), [*POSITIVE, NEGATIVE[0]], cost=4),
    Case("i0", lambda x: mp.besseli(0, x), special.i0, [linear(-20, 20), *GROWING]),
    Case("i1", lambda x: mp.besseli(1, x), special.i1, [linear(-20, 20), *GROWING]),
    Case("gammainc", gammainc, special.gammainc, GAMMA_SHAPES, cost=4),
    Case("gammaincc", gammaincc, special.gammaincc, GAMMA_SHAPES, cost=8),
    Case("betainc", betainc, special.betainc, BETA_SHAPES, cost=8),
]

RARE = [
    Case("j0", mp.j0, special.j0, [linear(-30, 30), spread(0, 1e6)], cost=4),
    Case("j1", mp.j1, special.j1, [linear(-30, 30), spread(0, 1e6)], cost=4),
    Case("jv", mp.besselj, special.jv, BESSEL, cost=8),
    Case("ive", lambda v, x: mp.besseli(v, x) * mp.exp(-x), special.ive, BESSEL, cost=8),
    Case("kve", lambda v, x: mp.besselk(v, x) * mp.exp(x), special.kve, BESSEL, cost=20),
    Case(
        "owens_t",
        owens_t,
        special.owens_t,
        [each(linear(-6, 6), linear(-4, 4)), each(linear(0, 38), spread(1e-3, 1e3))],
        cost=20,
    ),
    Case("polygamma", mp.psi, special.polygamma, POLYGAMMA[:2], "x > 0", cost=8),
    Case("polygamma", mp.psi, special.polygamma, POLYGAMMA[2:], "x < 0", cost=8),
    Case(
        "gammaincinv",
        inverse(gammainc, special.gammaincinv),
        special.gammaincinv,
        QUANTILES,
        cost=8,
    ),
    Case(
        "gammainccinv",
        inverse(gammaincc, special.gammainccinv),
        special.gammainccinv,
        QUANTILES,
        cost=20,
    ),
    Case(
        "betaincinv",
        inverse(betainc, special.betaincinv),
        special.betaincinv,
        [each(spread(0.5, 300), spread(0.5, 300), linear(0, 1))],
        cost=20,
    ),
    Case(
        "hyp2f1",
        mp.hyp2f1,
        special.hyp2f1,
        [
            each(linear(-10, 10), linear(-10, 10), linear(-10, 10), z)
            for z in [linear(-1, 1), spread(1, 1e6, -1), spread(1e-6, 0.5, -1, 1)]
        ]
        + [each(whole(linear(-40, 0)), linear(-20, 60), linear(0, 20), linear(-1, 1))],
        cost=8,
    ),
]

ROOTS = [
    Case("lgamma", lambda x: mp.loggamma(x).real, special.gammaln, [LGAMMA_ROOTS], "roots below 0"),
    Case("digamma", mp.digamma, special.psi, DIGAMMA_ROOTS[:1], "root at -0.504"),
    Case("digamma", mp.digamma, special.psi, DIGAMMA_ROOTS[1:], "roots below -1", cost=2),
    Case("j0", mp.j0, special.j0, bessel_roots(0), "roots", cost=4),
    Case("j1", mp.j1, special.j1, bessel_roots(1), "roots", cost=4),
    Case("jv", mp.besselj, special.jv, [JV_ROOTS], "roots", cost=8),
    Case("polygamma", mp.psi, special.polygamma, [POLYGAMMA_ROOTS], "roots below 0", cost=8),
]

CASES = ELEMENTARY + SPECIAL + RARE + ROOTS
