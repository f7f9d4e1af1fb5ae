"""Near-minimax polynomial and rational approximations, with coefficients that floats can hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mpmath import mp, mpf

Function = Callable[[mpf], mpf]

ROUNDS = 14
NODES_PER_UNKNOWN = 5


@dataclass(frozen=True)
class Problem:
    """Approximate `target` on an interval, keeping `weight` times the error small."""

    target: Function
    interval: tuple[mpf | float, mpf | float]
    weight: Function | None = None
    """Without one, the error is relative."""
    leading: tuple[mpf | float, ...] = ()
    """The first coefficients of the numerator, where they must have these values."""
    argument: Function = mpf
    """Maps the interval to the argument, to spread the nodes over a long range."""


@dataclass(frozen=True)
class Approximation:
    """Coefficients start with the constant term, which is 1 in the denominator."""

    numerator: list[mpf]
    denominator: list[mpf]
    error: mpf


def evaluate(coefficients: Sequence[mpf], x: mpf) -> mpf:
    total = mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def rounded(x: mpf, bits: int) -> mpf:
    with mp.workprec(bits):
        return +x


def least_squares(columns: list[list[mpf]], goal: list[mpf], bits: int | None) -> list[mpf]:
    """With `bits`, rounds one unknown at a time, and lets the later ones make up for it."""
    size = len(columns)
    system = [[mp.fdot(a, b) for b in [*columns[: i + 1], goal]] for i, a in enumerate(columns)]
    # Eliminating from the last unknown leaves each in terms of those before it.
    for i in reversed(range(size)):
        for j in range(i):
            factor = system[i][j] / system[i][i]
            for k in [*range(j + 1), -1]:
                system[j][k] -= factor * system[i][k]
    solution: list[mpf] = []
    for i, row in enumerate(system):
        value = (row[-1] - mp.fdot(row[:i], solution)) / row[i]
        solution.append(rounded(value, bits) if bits else value)
    return solution


def approximate(problem: Problem, degrees: tuple[int, int], bits: int) -> Approximation:
    """Linearised least squares on Chebyshev nodes, reweighted towards minimax as Lawson did."""
    leading = [rounded(mpf(c), bits) for c in problem.leading]
    # Each unknown is a power of x, and whether it belongs to the denominator.
    unknowns = sorted(
        [(k, False) for k in range(len(leading), degrees[0] + 1)]
        + [(k, True) for k in range(1, degrees[1] + 1)]
    )
    count = NODES_PER_UNKNOWN * len(unknowns) + 10
    low, high = map(mpf, problem.interval)
    spread = [mp.sinpi((i + mpf(0.5)) / (2 * count)) ** 2 for i in range(count)]
    nodes = [problem.argument(low + (high - low) * s) for s in spread]
    values = [problem.target(x) for x in nodes]
    weights = [
        problem.weight(x) if problem.weight else 1 / y for x, y in zip(nodes, values, strict=True)
    ]
    basis = [
        [x**k * (-y if below else 1) for x, y in zip(nodes, values, strict=True)]
        for k, below in unknowns
    ]
    goal = [y - evaluate(leading, x) for x, y in zip(nodes, values, strict=True)]

    emphasis = [mpf(1)] * count
    divisors = [(1 + abs(x)) ** degrees[1] for x in nodes]
    for step in range(ROUNDS):
        scales = [w * mp.sqrt(e) / d for w, e, d in zip(weights, emphasis, divisors, strict=True)]
        solution = least_squares(
            [[s * entry for s, entry in zip(scales, column, strict=True)] for column in basis],
            [s * entry for s, entry in zip(scales, goal, strict=True)],
            bits if step == ROUNDS - 1 else None,
        )
        numerator = leading + [
            c for c, (_, below) in zip(solution, unknowns, strict=True) if not below
        ]
        denominator = [mpf(1)] + [
            c for c, (_, below) in zip(solution, unknowns, strict=True) if below
        ]
        divisors = [evaluate(denominator, x) for x in nodes]
        errors = [
            abs(w * (evaluate(numerator, x) / d - y))
            for x, y, w, d in zip(nodes, values, weights, divisors, strict=True)
        ]
        if step >= 2:
            emphasis = [e * error / max(errors) for e, error in zip(emphasis, errors, strict=True)]
    if min(divisors) <= 0:
        raise ArithmeticError("the approximation has a pole in its interval")
    return Approximation(numerator, denominator, max(errors))
