"""Models of any number of rows, each in PyMC and as a likelihood written by hand for JAX.

Every parameter has a standard normal prior, and a scale is the exponential of one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
import pymc as pm
from jax.nn import log_softmax, softplus
from jax.scipy.special import gammaln, logsumexp
from numpy.random import Generator

from benchmarks.data import real

_LOG_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))


@dataclass(frozen=True)
class GpuModel:
    parameters: dict[str, tuple[int, ...]]  # their shapes
    simulate: Callable[[Generator, int], dict[str, np.ndarray]]
    observe: Callable[..., Any]  # adds the observed variable to a PyMC model
    likelihood: Callable[..., Any]  # for each row, in JAX


def normal_density(x: Any, mean: Any = 0.0, log_scale: Any = 0.0) -> Any:
    return -0.5 * ((x - mean) * jnp.exp(-log_scale)) ** 2 - log_scale - _LOG_ROOT_TWO_PI


def _normals(rng: Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, dtype=real(0).dtype)


def _integers(rng: Generator, limit: int, rows: int) -> np.ndarray:
    return rng.integers(limit, size=rows, dtype=np.int32)


def _bernoulli(logit: Any, y: Any) -> Any:
    return y * logit - softplus(logit)


def _poisson(log_rate: Any, y: Any, log_factorial: Any) -> Any:
    return y * log_rate - jnp.exp(log_rate) - log_factorial


def _negative_binomial(log_mean: Any, log_alpha: Any, y: Any, log_factorial: Any) -> Any:
    alpha, total = jnp.exp(log_alpha), jnp.logaddexp(log_mean, log_alpha)
    ways = gammaln(y + alpha) - gammaln(alpha) - log_factorial
    return ways + y * (log_mean - total) + alpha * (log_alpha - total)


def _counts(rng: Generator, rows: int) -> dict[str, np.ndarray]:
    """JAX gets the constant term ready made, as a careful author would arrange."""
    y = _integers(rng, 12, rows)
    return {"y": y, "log_factorial": real(np.cumsum(np.log(np.arange(12).clip(1))))[y]}


GPU_MODELS = {
    "hierarchical_logistic": GpuModel(
        {"mean": (2,), "scale": (2,), "a": (2000,), "b": (2000,)},
        lambda rng, n: {
            "g": _integers(rng, 2000, n),
            "x": _normals(rng, n),
            "y": _integers(rng, 2, n),
        },
        lambda mean, scale, a, b, g, x, y: pm.Bernoulli(
            "observed",
            logit_p=(mean[0] + pm.math.exp(scale[0]) * a)[g]
            + (mean[1] + pm.math.exp(scale[1]) * b)[g] * x,
            observed=y,
        ),
        lambda mean, scale, a, b, g, x, y: _bernoulli(
            (mean[0] + jnp.exp(scale[0]) * a)[g] + (mean[1] + jnp.exp(scale[1]) * b)[g] * x, y
        ),
    ),
    "sorted_intercepts": GpuModel(
        {"slope": (), "noise": (), "scale": (), "a": (400,)},
        lambda rng, n: {
            "g": np.repeat(np.arange(400, dtype=np.int32), -(-n // 400))[:n],
            "x": _normals(rng, n),
            "y": _normals(rng, n),
        },
        lambda slope, noise, scale, a, g, x, y: pm.Normal(
            "observed", (pm.math.exp(scale) * a)[g] + slope * x, pm.math.exp(noise), observed=y
        ),
        lambda slope, noise, scale, a, g, x, y: normal_density(
            y, (jnp.exp(scale) * a).at[g].get(indices_are_sorted=True) + slope * x, noise
        ),
    ),
    "crossed_poisson": GpuModel(
        {"base": (), "a": (50,), "b": (500,)},
        lambda rng, n: {"g": _integers(rng, 50, n), "h": _integers(rng, 500, n), **_counts(rng, n)},
        lambda base, a, b, g, h, y, log_factorial: pm.Poisson(
            "observed", pm.math.exp(base + a[g] + b[h]), observed=y
        ),
        lambda base, a, b, g, h, y, log_factorial: _poisson(base + a[g] + b[h], y, log_factorial),
    ),
    "logistic_regression": GpuModel(
        {"base": (), "slopes": (4,)},
        lambda rng, n: {"x": _normals(rng, n, 4), "y": _integers(rng, 2, n)},
        lambda base, slopes, x, y: pm.Bernoulli("observed", logit_p=base + x @ slopes, observed=y),
        lambda base, slopes, x, y: _bernoulli(base + (x * slopes).sum(axis=1), y),
    ),
    "negative_binomial": GpuModel(
        {"base": (), "slope": (), "shape": ()},
        lambda rng, n: {"x": _normals(rng, n), **_counts(rng, n)},
        lambda base, slope, shape, x, y, log_factorial: pm.NegativeBinomial(
            "observed", mu=pm.math.exp(base + slope * x), alpha=pm.math.exp(shape), observed=y
        ),
        lambda base, slope, shape, x, y, log_factorial: _negative_binomial(
            base + slope * x, shape, y, log_factorial
        ),
    ),
    "mixture": GpuModel(
        {"weights": (3,), "means": (3,), "scales": (3,)},
        lambda rng, n: {"y": _normals(rng, n)},
        lambda weights, means, scales, y: pm.NormalMixture(
            "observed", pm.math.softmax(weights), means, pm.math.exp(scales), observed=y
        ),
        lambda weights, means, scales, y: logsumexp(
            log_softmax(weights) + normal_density(y[:, None], means, scales), axis=1
        ),
    ),
}
