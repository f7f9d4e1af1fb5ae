"""The models of models.cpp, written with JAX."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

type Data = dict[str, np.ndarray]


class Model:
    """Hands out the parameters in order, and adds up the log density."""

    def __init__(self, position: Array) -> None:
        self.rest = position
        self.log_density = 0.0

    def next(self, size: int) -> Array:
        taken, self.rest = self.rest[: max(size, 1)], self.rest[max(size, 1) :]
        return taken if size else taken[0]

    def positive(self, size: int) -> Array:
        logarithm = self.next(size)
        self.log_density += logarithm.sum()
        return jnp.exp(logarithm)

    def observe_normal(self, y: Array, mean: Array | float, sigma: Array | float) -> None:
        log_scale = jnp.log(sigma) + 0.5 * np.log(2 * np.pi)
        self.log_density += jnp.sum(-0.5 * jnp.square((y - mean) / sigma) - log_scale)

    def normal(self, sigma: float, size: int = 0) -> Array:
        x = self.next(size)
        self.observe_normal(x, 0.0, sigma)
        return x

    def half_normal(self, sigma: float, size: int = 0) -> Array:
        x = self.positive(size)
        self.observe_normal(x, 0.0, sigma)
        self.log_density += x.size * np.log(2)
        return x

    def exponential(self) -> Array:
        x = self.positive(0)
        self.log_density -= x
        return x


def poisson(model: Model, data: Data) -> None:
    log_rate = model.normal(2) + data["x"] @ model.normal(1, 3)
    y = data["y"]
    model.log_density += jnp.sum(y * log_rate - jnp.exp(log_rate) - jax.lax.lgamma(y + 1))


def varying_slopes(model: Model, data: Data) -> None:
    def effect() -> Array:
        effects = model.normal(2) + model.half_normal(1) * model.normal(1, 85)
        return effects[data["group"].astype(int)]

    model.observe_normal(data["y"], effect() + effect() * data["x"], model.exponential())


def kalman_filter(model: Model, data: Data) -> None:
    transition = np.array([[1.0, 1], [0, 1]])
    drift, noise = jnp.diag(model.half_normal(0.5, 2) ** 2), model.half_normal(1) ** 2

    def update(state: tuple[Array, Array], seen: Array) -> tuple[tuple[Array, Array], Array]:
        mean, cov = state
        error, variance = seen - mean[0], cov[0, 0] + noise
        gain = cov[:, 0] / variance
        mean, cov = mean + gain * error, cov - jnp.outer(gain, cov[0])
        surprise = 0.5 * (jnp.log(variance) + error**2 / variance)
        return (transition @ mean, transition @ cov @ transition.T + drift), surprise

    model.log_density -= jax.lax.scan(update, (np.zeros(2), 10 * np.eye(2)), data["y"])[1].sum()


TWINS = {twin.__name__: twin for twin in (poisson, varying_slopes, kalman_filter)}


def value_and_gradient(name: str, data: Data) -> Callable[[np.ndarray], tuple[Array, Array]]:
    def log_density(position: Array) -> Array:
        model = Model(position)
        TWINS[name](model, data)
        return model.log_density

    return jax.jit(jax.value_and_grad(log_density))
