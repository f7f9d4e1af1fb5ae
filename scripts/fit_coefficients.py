"""Writes src/math/coefficients.h. Run it as `python -m scripts.fit_coefficients`."""

from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpc, mpf

from scripts.minimax import Approximation, Function, Problem, approximate, rounded

mp.dps = 100

HEADER = Path(__file__).parents[1] / "src/math/coefficients.h"
PRECISIONS = [24, 53]

# These ranges are repeated where the tables are used.
HALF_LN2 = mp.ln2 / 2 * 1.001
QUARTER_PI = mp.pi / 4 * 1.001
STIRLING_FROM = 8
BESSEL_SERIES_TO = 8
HANKEL_FROM = 4.5
ERFINV_TAIL_FROM = 2.5
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)
DIGAMMA_NEGATIVE_ROOT = mp.findroot(mp.digamma, -0.504)

Degrees = int | tuple[int, int]
"""A polynomial's, or a numerator's and a denominator's."""


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    problem: Problem
    degrees: tuple[Degrees | None, Degrees]
    """For float32, if it is computed as such, and for float64."""


def odd_tail(function: Function, limit: mpf | float) -> Problem:
    """P in f(x) = x + x^3 P(x^2), for the relative error of f."""
    return Problem(
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        (0, limit**2),
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


def even_tail(function: Function, limit: mpf | float) -> Problem:
    """P in f(x) = 1 + x^2 P(x^2), for the relative error of f."""
    return Problem(
        lambda z: (function(mp.sqrt(z)) - 1) / z, (0, limit**2), lambda z: z / function(mp.sqrt(z))
    )


def log_tail(limit: mpf | float) -> Problem:
    """P in 2 atanh(s) = 2s + s^3 P(s^2)."""
    tail = odd_tail(mp.atanh, limit)
    return Problem(lambda z: 2 * tail.target(z), tail.interval, lambda z: z / 2)


def erfcx(x: mpf) -> mpf:
    return mp.exp(x * x) * mp.erfc(x)


def erfcinv_exp(log_q: mpf) -> mpf:
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - log_q, mp.sqrt(-log_q))


def erfinv_ratio(w: mpf) -> mpf:
    """erfinv(y) / y, where w = -log(1 - y^2)."""
    y = mp.sqrt(-mp.expm1(-w))
    return erfcinv_exp(-w - mp.log1p(y)) / y


def stirling_error(x: mpf) -> mpf:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def bessel_tables(order: int) -> list[Table]:
    def series(z: mpf) -> mpf:
        return mp.besseli(order, mp.sqrt(z)) / mp.sqrt(z) ** order

    def scaled(u: mpf) -> mpf:
        return mp.besseli(order, 1 / u) * mp.exp(-1 / u) / mp.sqrt(u)

    return [
        Table(
            f"I{order}Series",
            f"I{order}(x) = x^{order} P(x^2)",
            Problem(series, (0, BESSEL_SERIES_TO**2), leading=(0.5**order,)),
            (9, 14),
        ),
        Table(
            f"I{order}Scaled",
            f"I{order}(x) = exp(x) P(1 / x) / sqrt(x)",
            Problem(scaled, (1 / 720, 1 / BESSEL_SERIES_TO)),
            (5, 22),
        ),
    ]


def oscillating_tables(order: int) -> list[Table]:
    root = mp.besseljzero(order, 1)

    def quotient(z: mpf) -> mpf:
        return mp.besselj(order, mp.sqrt(z)) / mp.sqrt(z) ** order / (z - root**2)

    def hankel(w: mpf) -> mpc:
        x = 1 / mp.sqrt(w)
        return mp.hankel1(order, x) * mp.sqrt(x / 2) * mp.expj((2 * order + 1) * mp.pi / 4 - x)

    far = (0, HANKEL_FROM**-2)
    return [
        Table(
            f"J{order}Series",
            f"J{order}(x) = x^{order} (x^2 - root^2) P(x^2)",
            Problem(quotient, (0, HANKEL_FROM**2)),
            (None, 11),
        ),
        Table(
            f"J{order}InPhase",
            f"P(x) / sqrt(pi) = R(1 / x^2), for P of DLMF 10.17.3 at order {order}",
            Problem(lambda w: hankel(w).real, far),
            (None, (6, 6)),
        ),
        Table(
            f"J{order}OutOfPhase",
            "Likewise Q(x) / sqrt(pi) = R(1 / x^2) / x",
            Problem(lambda w: hankel(w).imag / mp.sqrt(w), far, mp.sqrt),
            (None, (6, 6)),
        ),
    ]


ELEMENTARY = [
    Table("Exp", "exp(r) = P(r)", Problem(mp.exp, (-HALF_LN2, HALF_LN2), leading=(1, 1)), (6, 11)),
    Table("Exp2", "2^r = P(r)", Problem(lambda r: 2**r, (-0.5, 0.5), leading=(1,)), (6, 11)),
    Table(
        "Expm1",
        "expm1(r) = r + r^2 P(r)",
        Problem(lambda r: (mp.expm1(r) - r) / r**2, (-HALF_LN2, HALF_LN2 * 1.001), abs),
        (5, 10),
    ),
    Table("Sinh", "sinh(r) = r + r^3 P(r^2)", odd_tail(mp.sinh, HALF_LN2), (1, 4)),
    Table("Cosh", "cosh(r) = 1 + r^2 P(r^2)", even_tail(mp.cosh, HALF_LN2), (2, 4)),
    Table("Tanh", "tanh(r) = r + r^3 P(r^2)", odd_tail(mp.tanh, HALF_LN2), (3, 7)),
    Table("Log", "2 atanh(s) = 2s + s^3 P(s^2), up to 1/5", log_tail(0.2), (2, 6)),
    Table("Softplus", "2 atanh(s) = 2s + s^3 P(s^2), up to 1/3", log_tail(1 / 3), (3, 9)),
    Table(
        "WideLog",
        "2 atanh(u / 2) = u + u^3 / 12 + u^5 P(u^2)",
        Problem(
            lambda z: (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1 - z / 12) / z**2,
            (0, 0.16),
            lambda z: z**2,
        ),
        (2, 7),
    ),
    Table(
        "Log1mexp",
        "log(-expm1(x)) = log(-x) + x / 2 + x^2 P(x^2)",
        Problem(
            lambda z: mp.log(2 * mp.sinh(mp.sqrt(z) / 2) / mp.sqrt(z)) / z, (0, 1), lambda z: 2 * z
        ),
        (2, 6),
    ),
    Table("Sin", "sin(r) = r + r^3 P(r^2)", odd_tail(mp.sin, QUARTER_PI), (2, 5)),
    Table("Cos", "cos(r) = 1 + r^2 P(r^2)", even_tail(mp.cos, QUARTER_PI), (3, 6)),
    Table(
        "SinPi",
        "sin(pi r) / pi = r + r^3 P(r^2)",
        odd_tail(lambda r: mp.sinpi(r) / mp.pi, 0.5),
        (3, 7),
    ),
    Table("Asin", "asin(s) = s + s^3 P(s^2)", odd_tail(mp.asin, 0.5), (4, 11)),
    Table("Atan", "atan(t) = t + t^3 P(t^2)", odd_tail(mp.atan, 0.5), (4, 11)),
]

SPECIAL = [
    Table(
        "Erf",
        "erf(x) = x + x P(x^2)",
        Problem(lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, (0, 1), lambda z: mpf(1)),
        (5, 11),
    ),
    Table(
        "ErfTail",
        "erf(x) = 1 - exp(-x^2) R(x)",
        Problem(erfcx, (1, 6), lambda x: mp.exp(-x * x)),
        ((2, 2), (5, 5)),
    ),
    Table(
        "Erfcx",
        "erfcx(x) = R(x)",
        Problem(erfcx, (0, 1), leading=(1,), argument=lambda u: 3 * u / (1 - u)),
        ((4, 5), (10, 11)),
    ),
    Table(
        "Erfinv",
        "erfinv(y) = y R(w), where w = -log(1 - y^2)",
        Problem(erfinv_ratio, (0, ERFINV_TAIL_FROM**2)),
        ((4, 4), (9, 8)),
    ),
    Table(
        "ErfinvTail",
        "erfcinv(exp(-s^2)) = s - R(s - 2.5)",
        Problem(
            lambda t: t + ERFINV_TAIL_FROM - erfcinv_exp(-((t + ERFINV_TAIL_FROM) ** 2)),
            (mp.log(ERFINV_TAIL_FROM), mp.log(27.5)),
            lambda t: 1 / (t + ERFINV_TAIL_FROM),
            argument=lambda u: mp.exp(u) - ERFINV_TAIL_FROM,
        ),
        ((3, 3), (9, 9)),
    ),
    Table(
        "Lgamma",
        "lgamma(1 + t) = t (t - 1) R(t)",
        Problem(lambda t: mp.loggamma(1 + t) / (t * (t - 1)), (0, STIRLING_FROM - 1)),
        ((4, 4), (9, 9)),
    ),
    Table(
        "Stirling",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x",
        Problem(
            lambda w: stirling_error(1 / mp.sqrt(w)) / mp.sqrt(w),
            (0, STIRLING_FROM**-2),
            lambda w: mp.sqrt(w) / 8,
        ),
        (1, 4),
    ),
    Table(
        "ScaledGamma",
        "gamma(1 + x) = x^x exp(-x) sqrt(x) (sqrt(2 pi) + R(1 / x) / x)",
        Problem(
            lambda u: mp.sqrt(2 * mp.pi) * mp.expm1(stirling_error(1 / u)) / u,
            (0, 1),
            lambda u: u / 2.5,
        ),
        ((3, 2), (7, 7)),
    ),
    Table(
        "Digamma",
        "digamma(x) = (x - root) R(x) / x",
        Problem(lambda x: mp.digamma(x) * x / (x - DIGAMMA_ROOT), (0, STIRLING_FROM)),
        ((5, 4), (9, 8)),
    ),
    Table(
        "DigammaTail",
        "digamma(x) = log(x) - 1 / 2x + P(1 / x^2) / x^2",
        Problem(
            lambda w: (mp.digamma(1 / mp.sqrt(w)) + (mp.log(w) + mp.sqrt(w)) / 2) / w,
            (0, STIRLING_FROM**-2),
            lambda w: w / 2,
        ),
        (1, 4),
    ),
    Table(
        "DigammaNegative",
        "digamma(t - 1) = (t - 1 - root) R(t) / (t (t - 1))",
        Problem(
            lambda t: mp.digamma(t - 1) * t * (t - 1) / (t - 1 - DIGAMMA_NEGATIVE_ROOT), (0, 1)
        ),
        (None, (6, 6)),
    ),
    Table(
        "DigammaHalf",
        "digamma(x + 1/2) = log(x) + R(1 / x^2) / x^2",
        Problem(
            lambda w: (mp.digamma(1 / mp.sqrt(w) + 0.5) + mp.log(w) / 2) / w, (0, 1.5**-2), abs
        ),
        (None, (6, 7)),
    ),
    Table(
        "Cot",
        "pi cot(pi r) = 1 / r - pi^2 r / 3 - r^3 R(r^2)",
        Problem(
            lambda z: (
                (1 - mp.pi * mp.sqrt(z) * mp.cot(mp.pi * mp.sqrt(z)) - mp.pi**2 * z / 3) / z**2
            ),
            (0, 0.25),
        ),
        (None, (3, 4)),
    ),
    Table(
        "Trigamma",
        "trigamma(1 / u) = u + u^2 R(u)",
        Problem(lambda u: (mp.psi(1, 1 / u) - u) / u**2, (0, 1), lambda u: u),
        ((3, 3), (8, 7)),
    ),
    *bessel_tables(0),
    *bessel_tables(1),
    *oscillating_tables(0),
    *oscillating_tables(1),
]

CONSTANTS = {
    "Ln2": mp.ln2,
    "Log2E": 1 / mp.ln2,
    "Log10E": 1 / mp.ln10,
    "Log10Of2": mp.ln2 / mp.ln10,
    "HalfPi": mp.pi / 2,
    "Twelfth": 1 / mpf(12),
    "DigammaRoot": DIGAMMA_ROOT,
    "DigammaNegativeRoot": DIGAMMA_NEGATIVE_ROOT,
    "CotSlope": mp.pi**2 / 3,
    "J0Root": mp.besseljzero(0, 1),
    "J1Root": mp.besseljzero(1, 1),
}


def temme_polynomials(lengths: list[int]) -> list[list[mpf]]:
    """The Taylor coefficients of c_k(eta), by the recurrence of DLMF 8.12.12."""
    size = lengths[0] + 2 * len(lengths)
    # lambda - 1 as a series in eta, from m m' = eta (1 + m).
    m = [mpf(0), mpf(1)]
    for n in range(2, size + 2):
        m.append(m[n - 1] / (n + 1) - sum(m[i] * m[n + 1 - i] for i in range(2, n)) / mpf(2))
    reciprocal = [mpf(1)]
    for n in range(1, size + 1):
        reciprocal.append(-sum(m[i + 1] * reciprocal[n - i] for i in range(1, n + 1)))
    rows = [reciprocal[1:]]
    while len(rows) < len(lengths):
        last = rows[-1]
        rows.append([(n + 2) * last[n + 2] - last[1] * rows[0][n] for n in range(len(last) - 2)])
    return [row[:length] for row, length in zip(rows, lengths, strict=True)]


def split(x: mpf, widths: list[int]) -> list[mpf]:
    """Parts of these many bits, whose sum approaches x."""
    parts: list[mpf] = []
    for bits in widths:
        parts.append(rounded(x - sum(parts), bits))
    return parts


def array(name: str, numbers: list[mpf]) -> str:
    literals = [repr(float(x)) for x in numbers]
    lines = ["    " + ", ".join(literals[i : i + 3]) + "," for i in range(0, len(literals), 3)]
    return "\n".join([f"inline constexpr double k{name}[] = {{", *lines, "};"])


def by_precision(name: str, *numbers: list[mpf]) -> list[str]:
    """From those for float32, which may be left out, and those for float64."""
    names = [f"{name}F32", f"{name}F64"][-len(numbers) :]
    single = f"k{name}F32" if len(numbers) == 2 else "{}"
    both = f"inline constexpr Coefficients k{name}{{{single}, k{name}F64}};"
    return [*map(array, names, numbers), both]


def fit(table: Table) -> list[Approximation]:
    return [
        approximate(table.problem, (degrees, 0) if isinstance(degrees, int) else degrees, bits)
        for degrees, bits in zip(table.degrees, PRECISIONS, strict=True)
        if degrees
    ]


def table_lines(table: Table) -> list[str]:
    name, fits = table.name, fit(table)
    errors = " and ".join(f"2^{float(mp.log(each.error, 2)):.1f}" for each in fits)
    lines = [f"// {table.meaning}.", f"// The fit is within {errors}."]
    if isinstance(table.degrees[1], int):
        return lines + by_precision(name, *(each.numerator for each in fits))
    return [
        *lines,
        *by_precision(f"{name}P", *(each.numerator for each in fits)),
        *by_precision(f"{name}Q", *(each.denominator for each in fits)),
        f"inline constexpr Rational k{name}{{k{name}P, k{name}Q}};",
    ]


def constant_blocks() -> list[list[str]]:
    with mp.workprec(1600):
        digits = [mp.floor(mp.ldexp(2 / mp.pi, 48 * (k + 1))) % 2**48 for k in range(32)]
    temme = temme_polynomials([15, 13, 11, 9, 7, 5, 3])
    nodes, weights = (list(each)[32:] for each in mp.gauss_quadrature(64, "legendre"))
    rows = ", ".join(f"kTemme{k}" for k in range(len(temme)))
    return [
        [
            "inline constexpr Precise k{}{{{!r}, {!r}}};".format(
                name, *map(float, split(value, [53, 53]))
            )
            for name, value in CONSTANTS.items()
        ],
        [
            "// pi / 2 in three parts. The second is short, so that its multiples are exact.",
            *by_precision(
                "HalfPiParts", split(mp.pi / 2, [24, 14, 24]), split(mp.pi / 2, [53, 33, 53])
            ),
        ],
        [
            "// The positive half of Gauss and Legendre's rule of 64 points.",
            array("SquaredNodes", [x * x for x in nodes]),
            array("Weights", weights),
        ],
        [
            "// B(2k) / (2k)!, from k = 1.",
            array("Bernoulli", [mp.bernoulli(2 * k) / mp.factorial(2 * k) for k in range(1, 11)]),
        ],
        ["// The digits of 2 / pi in base 2^48.", array("TwoOverPiDigits", digits)],
        [
            "// The polynomials of Temme's expansion of the incomplete gamma function.",
            *(array(f"Temme{k}", row) for k, row in enumerate(temme)),
            f"inline constexpr std::span<const double> kTemme[] = {{\n    {rows}}};",
        ],
    ]


def main() -> None:
    blocks = [
        ["// Written by scripts/fit_coefficients.py. P is a polynomial, and R a ratio of two."],
        ["#pragma once"],
        ['#include "math/toolkit.h"'],
        ["// clang-format off", "// NOLINTBEGIN", "namespace tenfold::math {"],
        *constant_blocks(),
        *map(table_lines, ELEMENTARY + SPECIAL),
        ["}  // namespace tenfold::math", "// NOLINTEND", "// clang-format on"],
    ]
    HEADER.write_text("\n\n".join("\n".join(block) for block in blocks) + "\n")


if __name__ == "__main__":
    main()
