"""Single operations. To time another, add a line to `CASES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import isqrt
from typing import Any

import numpy as np
import pytensor.tensor as pt
import scipy.special
from numpy.random import Generator

from benchmarks.data import real

SIZES = [10, 1_000, 10_000, 1_000_000, 10_000_000]

# Makes an input for a case of about n elements.
type Maker = Callable[[Generator, int], np.ndarray]


@dataclass(frozen=True)
class Case:
    family: str
    name: str
    inputs: Sequence[Maker]
    graph: Callable[..., Any]  # from symbolic inputs to the output
    numpy: Callable[..., Any]  # the same from arrays: a peer, and the reference
    largest: int = SIZES[-1]
    trusted: bool = True
    random: bool = False  # both functions take a generator first


def scalar(rng: Generator, n: int) -> np.ndarray:
    return real(rng.normal())


def vector(rng: Generator, n: int) -> np.ndarray:
    return real(rng.normal(size=n))


def positive(rng: Generator, n: int) -> np.ndarray:
    return real(rng.uniform(0.1, 10, size=n))


def fraction(rng: Generator, n: int) -> np.ndarray:
    return real(rng.uniform(0.01, 0.99, size=n))


def square(rng: Generator, n: int) -> np.ndarray:
    # Close to one, so that products neither overflow nor vanish.
    return real(rng.lognormal(0, 0.01, size=(isqrt(n), isqrt(n))))


def side(rng: Generator, n: int) -> np.ndarray:
    return vector(rng, isqrt(n))


def thin(rng: Generator, n: int) -> np.ndarray:
    return real(rng.normal(size=(max(n // 3, 1), 3)))


def flags(rng: Generator, n: int) -> np.ndarray:
    return rng.random(size=(isqrt(n), isqrt(n))) < 0.5


def transposed(rng: Generator, n: int) -> np.ndarray:
    return square(rng, n).T


def backwards(rng: Generator, n: int) -> np.ndarray:
    return vector(rng, n)[::-1]


def table(rng: Generator, n: int) -> np.ndarray:
    return vector(rng, n // 10)


def indices(rng: Generator, n: int) -> np.ndarray:
    """Positions in a `table`, each about ten times."""
    return rng.integers(n // 10, size=n)


def sorted_indices(rng: Generator, n: int) -> np.ndarray:
    return np.sort(indices(rng, n))


def row_indices(rng: Generator, n: int) -> np.ndarray:
    return rng.integers(isqrt(n), size=isqrt(n))


def small_matrices(rng: Generator, n: int) -> np.ndarray:
    """A batch of positive definite 3 x 3 matrices."""
    roots = rng.normal(size=(max(n // 9, 1), 3, 3))
    return real(roots @ roots.mT + np.eye(3))


def both(family: str, name: str, inputs: Sequence[Maker], spell: Callable[..., Any]) -> Case:
    """A case that PyTensor and NumPy spell alike: `spell` takes the module, then the inputs."""
    return Case(family, name, inputs, partial(spell, pt), partial(spell, np))


def reduction(name: str, maker: Maker, axis: int | None) -> Case:
    label = f"{name}({maker.__name__}, axis={axis})"
    return both("reduction", label, [maker], lambda xp, x: getattr(xp, name)(x, axis=axis))


def draw(name: str, parameter: Maker, **others: float) -> Case:
    def graph(rng: Any, first: Any) -> Any:
        return getattr(pt.random, name)(first, **others, rng=rng, return_next_rng=True)

    def numpy(rng: Generator, first: np.ndarray) -> np.ndarray:
        return getattr(rng, name)(first, **others)

    return Case("random", name, [parameter], graph, numpy, random=True)


def add_at(target: np.ndarray, index: np.ndarray, values: np.ndarray) -> np.ndarray:
    result = target.copy()
    np.add.at(result, index, values)
    return result


def inc_at(target: Any, index: Any, values: Any) -> Any:
    return target[index].inc(values)


CASES = [
    Case("overhead", "trivial, trusted", [scalar], pt.neg, np.negative, largest=10),
    Case("overhead", "trivial, checked", [scalar], pt.neg, np.negative, largest=10, trusted=False),
    both("elementwise", "x * y + x", [vector, vector], lambda xp, x, y: x * y + x),
    both("elementwise", "exp", [vector], lambda xp, x: xp.exp(x)),
    both("elementwise", "log", [positive], lambda xp, x: xp.log(x)),
    both("elementwise", "tanh", [vector], lambda xp, x: xp.tanh(x)),
    both("elementwise", "sin", [vector], lambda xp, x: xp.sin(x)),
    both("elementwise", "power", [positive, vector], lambda xp, x, y: x**y),
    both("elementwise", "where", [vector, vector], lambda xp, x, y: xp.where(x > 0, x, y)),
    Case("special", "gammaln", [positive], pt.gammaln, scipy.special.gammaln),
    Case("special", "digamma", [positive], pt.digamma, scipy.special.digamma),
    Case("special", "erfc", [vector], pt.erfc, scipy.special.erfc),
    Case("special", "erfinv", [fraction], pt.erfinv, scipy.special.erfinv),
    both("layout", "add a row", [square, side], lambda xp, x, y: x + y),
    both("layout", "add a column", [square, side], lambda xp, x, y: x + y[:, None]),
    both("layout", "add a transposed input", [square, transposed], lambda xp, x, y: x + y),
    both("layout", "add a reversed input", [vector, backwards], lambda xp, x, y: x + y),
    both("layout", "transpose", [square], lambda xp, x: x.T),
    both("layout", "reverse", [vector], lambda xp, x: x[::-1]),
    both("layout", "concatenate", [vector, vector], lambda xp, x, y: xp.concatenate([x, y])),
    *(
        reduction(name, square, axis)
        for name in ("sum", "prod", "max", "min", "argmax")
        for axis in (None, 0, 1)
    ),
    *(reduction(name, flags, axis) for name in ("all", "any") for axis in (None, 0, 1)),
    *(reduction("sum", maker, axis) for maker in (thin, transposed) for axis in (0, 1)),
    reduction("sum", backwards, None),
    Case("reduction", "logsumexp", [vector], pt.logsumexp, scipy.special.logsumexp),
    both("prefix", "cumsum", [vector], lambda xp, x: xp.cumsum(x)),
    both("prefix", "cumsum(square, axis=0)", [square], lambda xp, x: xp.cumsum(x, axis=0)),
    both("prefix", "cumsum(square, axis=1)", [square], lambda xp, x: xp.cumsum(x, axis=1)),
    both("sorting", "sort", [vector], lambda xp, x: xp.sort(x)),
    both("sorting", "sort rows", [square], lambda xp, x: xp.sort(x, axis=1)),
    both("sorting", "argsort", [vector], lambda xp, x: xp.argsort(x)),
    both("indexing", "gather", [table, indices], lambda xp, x, i: x[i]),
    both("indexing", "gather rows", [square, row_indices], lambda xp, x, i: x[i]),
    both("indexing", "mask", [vector], lambda xp, x: x[x > 0]),
    Case("indexing", "scatter add", [table, indices, vector], inc_at, add_at),
    Case("indexing", "scatter add, sorted", [table, sorted_indices, vector], inc_at, add_at),
    both("linalg", "dot", [vector, vector], lambda xp, x, y: xp.dot(x, y)),
    both("linalg", "matrix @ vector", [square, side], lambda xp, x, y: x @ y),
    Case("linalg", "matrix @ matrix", [square, square], pt.matmul, np.matmul, largest=1_000_000),
    both("linalg", "batched matmul", [small_matrices] * 2, lambda xp, a, b: a @ b),
    both("linalg", "batched cholesky", [small_matrices], lambda xp, a: xp.linalg.cholesky(a)),
    both("linalg", "batched solve", [small_matrices] * 2, lambda xp, a, b: xp.linalg.solve(a, b)),
    both("linalg", "batched inverse", [small_matrices], lambda xp, a: xp.linalg.inv(a)),
    both("linalg", "batched det", [small_matrices], lambda xp, a: xp.linalg.det(a)),
    draw("normal", vector),
    draw("uniform", fraction),
    draw("gamma", positive, scale=1.0),
    draw("poisson", positive),
]

OPERATIONS = {case.name: case for case in CASES}
