"""Time series: by slicing where the states are observed, through Scan where they are not."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.random import Generator
from pymc.distributions.transforms import Ordered

from benchmarks.data import autoregression, load, real
from benchmarks.models.registry import model

type Tensor = pt.TensorVariable


@model(rows=200, posterior="arK-arK")
def autoregressive(rng: Generator) -> None:
    y, order = load("arK")["y"], 5
    alpha = pm.Normal("alpha", 0, 10)
    beta = pm.Normal("beta", 0, 10, shape=order)
    sigma = pm.HalfCauchy("sigma", 2.5)
    mean = alpha + sum(beta[lag - 1] * y[order - lag : -lag] for lag in range(1, order + 1))
    pm.Normal("y", mean, sigma, observed=y[order:])


@model(rows=300)
def vector_autoregression(rng: Generator) -> None:
    y = real(np.column_stack([autoregression(rng, 300, 0.7, 1) for _ in range(3)]))
    lagged = pm.Normal("lagged", 0, 0.5, shape=(2, 3, 3))
    mean = pm.Normal("drift", 0, 1, shape=3) + y[1:-1] @ lagged[0] + y[:-2] @ lagged[1]
    scales = pm.HalfNormal.dist(1, shape=3)
    factor, _, _ = pm.LKJCholeskyCov("shocks", n=3, eta=2, sd_dist=scales)
    pm.MvNormal("y", mean, chol=factor, observed=y[2:])


@model(rows=2500)
def stochastic_volatility(rng: Generator) -> None:
    returns = np.exp(autoregression(rng, 2500, 0.98, 0.1)) * rng.standard_t(8, size=2500)
    step = pm.Exponential("step", 10)
    start = pm.Normal.dist(0, 1)
    log_scale = pm.GaussianRandomWalk("log_scale", sigma=step, init_dist=start, shape=2500)
    nu = pm.Exponential("nu", 0.1)
    pm.StudentT("returns", nu=nu, sigma=pm.math.exp(log_scale), observed=returns)


@model(rows=200, core=True, posterior="garch-garch11")
def garch(rng: Generator) -> None:
    data = load("garch")
    y, first = data["y"], pt.as_tensor(data["sigma1"] ** 2)
    mu = pm.Flat("mu")
    alpha0 = pm.HalfFlat("alpha0")
    alpha1 = pm.Uniform("alpha1", 0, 1)
    beta1 = pm.Uniform("beta1", 0, 1 - alpha1)
    # The reference prior is flat on the triangle, so cancel beta1's normalising constant.
    pm.Potential("flat_triangle", pm.math.log(1 - alpha1))

    def step(shock: Tensor, variance: Tensor, a0: Tensor, a1: Tensor, b1: Tensor) -> Tensor:
        return a0 + a1 * shock**2 + b1 * variance

    weights = [alpha0, alpha1, beta1]
    later = pytensor.scan(step, [y[:-1] - mu], [first], weights, return_updates=False)
    pm.Normal("y", mu, pm.math.sqrt(pt.concatenate([first[None], later])), observed=y)


@model(rows=100, posterior="hmm_example-hmm_example")
def hidden_markov(rng: Generator) -> None:
    y = load("hmm_example")["y"]
    rows = [pm.Dirichlet(name, real(np.ones(2))) for name in ("theta1", "theta2")]
    mu = pm.Normal("mu", real([3, 10]), 1, transform=Ordered(positive=True))
    emissions = pm.logp(pm.Normal.dist(mu, 1), y[:, None])

    def forward(emission: Tensor, belief: Tensor, log_transition: Tensor) -> Tensor:
        return pt.logsumexp(belief[:, None] + log_transition, axis=0) + emission

    beliefs = pytensor.scan(
        forward, [emissions[1:]], [emissions[0]], [pt.log(pt.stack(rows))], return_updates=False
    )
    pm.Potential("y", pt.logsumexp(beliefs[-1]))


@model(rows=200)
def kalman_filter(rng: Generator) -> None:
    """A local linear trend, with its level and slope integrated out."""
    y = pt.as_tensor(real(rng.normal(autoregression(rng, 200, 0.9, 0.1).cumsum(), 0.5)))
    transition = pt.as_tensor(real([[1, 1], [0, 1]]))
    drift = pt.diag(pm.HalfNormal("drift", 0.5, shape=2) ** 2)
    noise = pm.HalfNormal("noise", 1) ** 2

    def update(seen: Tensor, mean: Tensor, cov: Tensor, drift: Tensor, noise: Tensor) -> tuple:
        error, variance = seen - mean[0], cov[0, 0] + noise
        gain = cov[:, 0] / variance
        mean, cov = mean + gain * error, cov - pt.outer(gain, cov[0])
        surprise = 0.5 * (pt.log(variance) + error**2 / variance)
        return transition @ mean, transition @ cov @ transition.T + drift, surprise

    start = [pt.zeros(2), 10 * pt.eye(2), None]
    _, _, surprises = pytensor.scan(update, [y], start, [drift, noise], return_updates=False)
    pm.Potential("likelihood", -surprises.sum())


@model(rows=21, posterior="hudson_lynx_hare-lotka_volterra")
def lotka_volterra(rng: Generator) -> None:
    """Yearly pelt counts of prey and predator, integrated by fourth-order Runge-Kutta steps."""
    data = load("hudson_lynx_hare")
    pelts = np.vstack([data["y_init"], data["y"]])
    steps_per_year = 4
    dt = 1 / steps_per_year

    # The posterior has minor modes that miss the cycle's period; start near the right period.
    theta = pm.TruncatedNormal(
        "theta",
        mu=real([1, 0.05, 1, 0.05]),
        sigma=real([0.5, 0.05, 0.5, 0.05]),
        lower=0,
        initval=real([0.5, 0.03, 0.8, 0.03]),
    )
    z_init = pm.LogNormal("z_init", real(np.log(10)), 1, shape=2, initval=real(pelts[0]))
    sigma = pm.LogNormal("sigma", -1, 1, shape=2)

    def advance(z: Tensor, growth: Tensor, coupling: Tensor) -> Tensor:
        def rate(z: Tensor) -> Tensor:
            return (growth + coupling * z[::-1]) * z

        k1 = rate(z)
        k2 = rate(z + dt / 2 * k1)
        k3 = rate(z + dt / 2 * k2)
        k4 = rate(z + dt * k3)
        return z + dt * (k1 + 2 * k2 + 2 * k3 + k4) / 6

    path = pytensor.scan(
        advance,
        outputs_info=[z_init],
        non_sequences=[pt.stack([theta[0], -theta[2]]), pt.stack([-theta[1], theta[3]])],
        n_steps=steps_per_year * (len(pelts) - 1),
        return_updates=False,
    )
    z = pt.concatenate([z_init[None], path[steps_per_year - 1 :: steps_per_year]])
    pm.LogNormal("y", pt.log(z), sigma, observed=pelts)
