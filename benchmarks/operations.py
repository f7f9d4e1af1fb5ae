"""Single operations. To time another, add a line to `CASES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import isqrt
from typing import Any

import numpy as np
import pytensor
import pytensor.sparse as ps
import pytensor.tensor as pt
import scipy.linalg
import scipy.signal
import scipy.sparse
import scipy.special
from numpy.random import Generator
from pytensor.graph import graph_replace
from pytensor.scan.utils import until
from pytensor.tensor.fft import rfft
from pytensor.tensor.optimize import root_scalar

from benchmarks.data import real

SIZES = [10, 1_000, 10_000, 1_000_000, 10_000_000]

# Makes an input for a case of about n elements.
type Maker = Callable[[Generator, int], Any]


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


def complex_vector(rng: Generator, n: int) -> np.ndarray:
    return vector(rng, n) + 1j * vector(rng, n)


def fraction(rng: Generator, n: int) -> np.ndarray:
    return real(rng.uniform(0.01, 0.99, size=n))


def square(rng: Generator, n: int) -> np.ndarray:
    # Close to one, so that products neither overflow nor vanish.
    return real(rng.lognormal(0, 0.01, size=(isqrt(n), isqrt(n))))


def small_square(rng: Generator, n: int) -> np.ndarray:
    return square(rng, max(isqrt(n), 4))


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


def counts(rng: Generator, n: int) -> np.ndarray:
    return rng.integers(3, size=n)


def stride(rng: Generator, n: int) -> np.ndarray:
    return np.array(2)


def row_indices(rng: Generator, n: int) -> np.ndarray:
    return rng.integers(isqrt(n), size=isqrt(n))


def small_matrices(rng: Generator, n: int) -> np.ndarray:
    """A batch of positive definite 3 x 3 matrices."""
    roots = rng.normal(size=(max(n // 9, 1), 3, 3))
    return real(roots @ roots.mT + np.eye(3))


def general(rng: Generator, n: int) -> np.ndarray:
    return real(rng.normal(size=(isqrt(n), isqrt(n))) / n**0.25)


def definite(rng: Generator, n: int) -> np.ndarray:
    root = general(rng, n)
    return real(root @ root.T + np.eye(len(root)))


def rising(rng: Generator, n: int) -> np.ndarray:
    return np.sort(vector(rng, n))


def taps(rng: Generator, n: int) -> np.ndarray:
    return vector(rng, 9)


def signals(rng: Generator, n: int) -> np.ndarray:
    return vector(rng, n)[None]


def sparse(rng: Generator, n: int) -> Any:
    """A square CSR matrix with ten elements in each row."""
    rows = n // 10
    parts = (vector(rng, n), indices(rng, n), np.arange(rows + 1) * 10)
    return scipy.sparse.csr_matrix(parts, shape=(rows, rows))


def tall(rng: Generator, n: int) -> np.ndarray:
    return real(rng.normal(size=(n // 10, 8)))


def factorisation(
    name: str, inputs: Sequence[Maker], spell: Callable[..., Any], largest: int = 1_000_000
) -> Case:
    """A case that PyTensor and SciPy spell alike: `spell` takes `linalg`, then the inputs."""
    graph, reference = partial(spell, pt.linalg), partial(spell, scipy.linalg)
    return Case("linalg", name, inputs, graph, reference, largest)


def special(name: str, inputs: Sequence[Maker], largest: int = 1_000_000) -> Case:
    return Case("special", name, inputs, getattr(pt, name), getattr(scipy.special, name), largest)


def both(family: str, name: str, inputs: Sequence[Maker], spell: Callable[..., Any]) -> Case:
    """A case that PyTensor and NumPy spell alike: `spell` takes the module, then the inputs."""
    return Case(family, name, inputs, partial(spell, pt), partial(spell, np))


def reduction(name: str, maker: Maker, axis: int | None) -> Case:
    label = f"{name}({maker.__name__}, axis={axis})"
    return both("reduction", label, [maker], lambda xp, x: getattr(xp, name)(x, axis=axis))


def draw(name: str, parameter: Maker, *others: float, **named: float) -> Case:
    def graph(rng: Any, first: Any) -> Any:
        return getattr(pt.random, name)(first, *others, **named, rng=rng, return_next_rng=True)

    def numpy(rng: Generator, first: np.ndarray) -> np.ndarray:
        return getattr(rng, name)(first, *others, **named)

    return Case("random", name, [parameter], graph, numpy, random=True)


def root(target: Any) -> Any:
    x = pt.scalar(dtype=target.dtype)
    found, _ = root_scalar(pt.sinh(x) - target, x, method="brentq", bracket=(-9.0, 9.0))
    return graph_replace(found, {x: pt.zeros_like(target)})


def random_walk(rng: Any, drifts: Any) -> Any:
    def step(drift: Any, place: Any, rng: Any) -> Any:
        return pt.random.normal(place + drift, rng=rng, return_next_rng=True)[::-1]

    start = [pt.zeros((), dtype=drifts.dtype), rng]
    return pytensor.scan(step, sequences=[drifts], outputs_info=start, return_updates=False)[::-1]


def add_at(target: np.ndarray, index: np.ndarray, values: np.ndarray) -> np.ndarray:
    result = target.copy()
    np.add.at(result, index, values)
    return result


def inc_at(target: Any, index: Any, values: Any) -> Any:
    return target[index].inc(values)


scan = partial(pytensor.scan, return_updates=False)


def smooth(x: Any) -> Any:
    return scan(lambda row, level: 0.5 * level + row, x, pt.zeros_like(x[0]))


def smoothed(x: np.ndarray, feedback: Sequence[float] = (1, -0.5)) -> np.ndarray:
    return scipy.signal.lfilter([1], feedback, x, axis=0)


def two_taps(x: Any) -> Any:
    start = {"initial": pt.zeros(2, x.dtype), "taps": [-2, -1]}
    return scan(lambda row, older, old: row + 0.5 * old - 0.25 * older, x, start)


def total_until_half(x: Any) -> Any:
    limit = x.sum() / 2
    return scan(lambda row, total: (total + row, until(total + row > limit)), x, 0 * limit)


def totals_until_half(x: np.ndarray) -> np.ndarray:
    totals = np.cumsum(x)
    return totals[: np.searchsorted(totals, x.sum() / 2, side="right") + 1]


def filled_diagonal(x: np.ndarray) -> np.ndarray:
    return np.where(np.eye(len(x), dtype=bool), 1, x)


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
    both("elementwise", "x // k + x % k", [indices, stride], lambda xp, x, k: x // k + x % k),
    both("elementwise", "round", [vector], lambda xp, x: xp.round(x)),
    both("elementwise", "complex product", [complex_vector] * 2, lambda xp, x, y: x * y),
    both("elementwise", "complex exp", [complex_vector], lambda xp, x: xp.exp(x)),
    special("gammaln", [positive], SIZES[-1]),
    special("digamma", [positive], SIZES[-1]),
    special("erfc", [vector], SIZES[-1]),
    special("erfinv", [fraction], SIZES[-1]),
    special("erfcx", [vector]),
    Case("special", "gamma function", [positive], pt.gamma, scipy.special.gamma),
    special("i0", [vector]),
    special("j0", [positive]),
    special("owens_t", [vector, vector]),
    special("gammainc", [positive, positive]),
    special("betainc", [positive, positive, fraction]),
    *(special(name, [positive, positive], 10_000) for name in ("jv", "ive", "kve")),
    special("gammaincinv", [positive, fraction], 10_000),
    special("betaincinv", [positive, positive, fraction], 10_000),
    special("hyp2f1", [fraction, fraction, positive, fraction], 10_000),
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
    Case(
        "reduction",
        "softmax of rows",
        [square],
        partial(pt.special.softmax, axis=1),
        partial(scipy.special.softmax, axis=1),
    ),
    both("prefix", "cumsum", [vector], lambda xp, x: xp.cumsum(x)),
    both("prefix", "cumsum(square, axis=0)", [square], lambda xp, x: xp.cumsum(x, axis=0)),
    both("prefix", "cumsum(square, axis=1)", [square], lambda xp, x: xp.cumsum(x, axis=1)),
    both("sorting", "sort", [vector], lambda xp, x: xp.sort(x)),
    both("sorting", "sort rows", [square], lambda xp, x: xp.sort(x, axis=1)),
    both("sorting", "argsort", [vector], lambda xp, x: xp.argsort(x)),
    both("sorting", "searchsorted", [rising, vector], lambda xp, x, v: xp.searchsorted(x, v)),
    both("sorting", "unique", [indices], lambda xp, x: xp.unique(x)),
    both("sorting", "nonzero", [flags], lambda xp, x: xp.nonzero(x)[1]),
    both("indexing", "gather", [table, indices], lambda xp, x, i: x[i]),
    both("indexing", "gather rows", [square, row_indices], lambda xp, x, i: x[i]),
    both("indexing", "mask", [vector], lambda xp, x: x[x > 0]),
    Case("indexing", "scatter add", [table, indices, vector], inc_at, add_at),
    Case("indexing", "scatter add, sorted", [table, sorted_indices, vector], inc_at, add_at),
    both("indexing", "gather columns", [square, row_indices], lambda xp, x, i: x[:, i]),
    both("indexing", "two index arrays", [square, row_indices], lambda xp, x, i: x[i[:, None], i]),
    both(
        "indexing", "index arrays apart", [small_matrices, counts], lambda xp, x, i: x[i % 1, :, i]
    ),
    both("indexing", "run-time slice", [vector, stride], lambda xp, x, k: x[k::k] + 1),
    Case("indexing", "set by mask", [vector], lambda x: x[x < 0].set(0), lambda x: x * (x >= 0)),
    both("rearranging", "repeat", [vector], lambda xp, x: xp.repeat(x, 2)),
    both("rearranging", "repeat by counts", [vector, counts], lambda xp, x, k: xp.repeat(x, k)),
    both("rearranging", "pad", [square], lambda xp, x: xp.pad(x, 2)),
    both("rearranging", "pad by reflection", [square], lambda xp, x: xp.pad(x, 2, mode="reflect")),
    both("rearranging", "einsum", [square] * 2, lambda xp, a, b: xp.einsum("ij,ji->i", a, b)),
    both("rearranging", "unravel", [indices], lambda xp, i: xp.unravel_index(i, (i.size, 7))[1]),
    both("rearranging", "ravel", [counts], lambda xp, i: xp.ravel_multi_index((i, 2 - i), (3, 3))),
    Case(
        "rearranging", "fill_diagonal", [square], lambda x: pt.fill_diagonal(x, 1), filled_diagonal
    ),
    Case("scan", "recurrence", [vector], smooth, smoothed),
    Case("scan", "recurrence of rows", [square], smooth, smoothed),
    Case("scan", "last step only", [square], lambda x: smooth(x)[-1], lambda x: smoothed(x)[-1]),
    Case("scan", "two taps", [vector], two_taps, partial(smoothed, feedback=(1, -0.5, 0.25))),
    Case("scan", "while", [positive], total_until_half, totals_until_half),
    Case(
        "scan",
        "gradient",
        [vector],
        lambda x: pt.grad((smooth(x) ** 2).sum(), x),
        lambda x: smoothed(2 * smoothed(x)[::-1])[::-1],
    ),
    Case("scan", "nested", [square], lambda x: scan(smooth, x), lambda x: smoothed(x.T).T),
    both("linalg", "dot", [vector, vector], lambda xp, x, y: xp.dot(x, y)),
    both("linalg", "matrix @ vector", [square, side], lambda xp, x, y: x @ y),
    Case("linalg", "matrix @ matrix", [square, square], pt.matmul, np.matmul, largest=1_000_000),
    both("linalg", "batched matmul", [small_matrices] * 2, lambda xp, a, b: a @ b),
    both("linalg", "batched cholesky", [small_matrices], lambda xp, a: xp.linalg.cholesky(a)),
    both("linalg", "batched solve", [small_matrices] * 2, lambda xp, a, b: xp.linalg.solve(a, b)),
    both("linalg", "batched inverse", [small_matrices], lambda xp, a: xp.linalg.inv(a)),
    both("linalg", "batched det", [small_matrices], lambda xp, a: xp.linalg.det(a)),
    factorisation("cholesky", [definite], lambda la, a: la.cholesky(a, lower=True)),
    factorisation(
        "triangular solve", [definite, general], lambda la, a, b: la.solve_triangular(a, b)
    ),
    factorisation("cho_solve", [definite, side], lambda la, a, b: la.cho_solve((a, True), b)),
    factorisation("solve", [definite, side], lambda la, a, b: la.solve(a, b)),
    factorisation(
        "tridiagonal solve",
        [definite, general],
        lambda la, a, b: la.solve(a, b, assume_a="tridiagonal"),
    ),
    factorisation("lu", [general], lambda la, a: la.lu_factor(a)[0]),
    factorisation("block_diag", [square, square], lambda la, a, b: la.block_diag(a, b)),
    Case("linalg", "kron", [small_square] * 2, pt.linalg.kron, np.kron),
    factorisation(
        "lyapunov", [definite, general], lambda la, a, q: la.solve_continuous_lyapunov(a, q), 10_000
    ),
    factorisation("inverse", [definite], lambda la, a: la.inv(a)),
    both("linalg", "slogdet", [definite], lambda xp, a: xp.linalg.slogdet(a)[1]),
    factorisation("qr", [general], lambda la, a: la.qr(a)[0]),
    factorisation("svd", [general], lambda la, a: la.svd(a)[0], 10_000),
    factorisation("pinv", [definite], lambda la, a: la.pinv(a), 10_000),
    factorisation("eigh", [definite], lambda la, a: la.eigh(a)[1], 10_000),
    factorisation("eig", [general], lambda la, a: abs(la.eig(a)[1]), 10_000),
    factorisation("schur", [general], lambda la, a: la.schur(a)[0], 10_000),
    factorisation(
        "sylvester",
        [definite, definite, general],
        lambda la, *abc: la.solve_sylvester(*abc),
        10_000,
    ),
    factorisation("expm", [general], lambda la, a: la.expm(a)),
    factorisation("sqrtm", [definite], lambda la, a: la.sqrtm(a), 10_000),
    Case("signal", "convolve", [vector, taps], pt.signal.convolve1d, np.convolve),
    Case("signal", "convolve equals", [vector] * 2, pt.signal.convolve1d, np.convolve, 10_000),
    Case(
        "signal",
        "convolve2d",
        [general, general],
        pt.signal.convolve2d,
        scipy.signal.convolve2d,
        1_000,
    ),
    Case("signal", "rfft", [signals], lambda x: rfft(x)[..., 0], lambda x: np.fft.rfft(x).real),
    Case("sparse", "csr @ vector", [sparse, table], ps.dot, lambda a, x: a @ x),
    Case(
        "sparse", "csc @ vector", [sparse, table], lambda a, x: ps.dot(a.T, x), lambda a, x: a.T @ x
    ),
    Case("sparse", "csr @ matrix", [sparse, tall], ps.structured_dot, lambda a, x: a @ x),
    Case(
        "sparse",
        "sparse gradient",
        [sparse, tall],
        lambda a, x: pt.grad((ps.structured_dot(a, x) ** 2).sum(), x),
        lambda a, x: 2 * (a.T @ (a @ x)),
    ),
    Case("solver", "root_scalar", [scalar], root, np.arcsinh, largest=10),
    draw("normal", vector),
    draw("uniform", fraction),
    draw("gamma", positive, scale=1.0),
    draw("poisson", positive),
    draw("exponential", positive),
    draw("lognormal", vector),
    draw("beta", positive, 2.0),
    draw("vonmises", vector, 2.0),
    draw("geometric", fraction),
    draw("permutation", vector),
    Case(
        "random",
        "draws in a scan",
        [vector],
        random_walk,
        lambda rng, drifts: rng.normal(drifts).cumsum(),
        1_000_000,
        random=True,
    ),
]

OPERATIONS = {case.name: case for case in CASES}
assert len(OPERATIONS) == len(CASES), "two cases share a name"
