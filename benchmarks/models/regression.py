"""Regressions with one level of parameters."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator
from pytensor.tensor.signal import convolve1d

from benchmarks.data import categories, coin_flips, design, load, real, standardised
from benchmarks.models.registry import model


def linear_predictor(x: np.ndarray, *, as_data: bool = False) -> pt.TensorVariable:
    intercept = pm.Normal("intercept", 0, 2)
    slopes = pm.Normal("slopes", 0, 1, shape=x.shape[1])
    return intercept + pm.math.dot(pm.Data("x", x) if as_data else x, slopes)


@model(rows=10, core=True)
def straight_line(rng: Generator) -> None:
    x = real(np.linspace(-1, 1, 10))
    mean = pm.Normal("intercept", 0, 5) + pm.Normal("slope", 0, 5) * x
    pm.Normal("y", mean, pm.HalfNormal("sigma", 2), observed=rng.normal(1 + 2 * x, 0.5))


@model(rows=5000, core=True, posterior="diamonds-diamonds")
def diamonds(rng: Generator) -> None:
    data = load("diamonds")
    x = data["X"][:, 1:]
    b = pm.Normal("b", 0, 1, shape=x.shape[1])
    intercept = pm.StudentT("Intercept", nu=3, mu=8, sigma=10)
    sigma = pm.HalfStudentT("sigma", nu=3, sigma=10)
    pm.Normal("Y", intercept + pm.math.dot(x - x.mean(axis=0), b), sigma, observed=data["Y"])


@model(rows=3020, core=True)
def logistic_wells(rng: Generator) -> None:
    data = load("wells_data")
    x = standardised(np.column_stack([data[key] for key in ("dist", "arsenic", "educ", "assoc")]))
    switched = pm.Data("switched", data["switched"])
    pm.Bernoulli("y", logit_p=linear_predictor(x, as_data=True), observed=switched)


@model(rows=4000, core=True)
def poisson(rng: Generator) -> None:
    x, eta = design(rng, 4000, 3)
    pm.Poisson("y", pm.math.exp(linear_predictor(x)), observed=rng.poisson(np.exp(1 + eta)))


@model(rows=4000, core=True)
def negative_binomial(rng: Generator) -> None:
    x, eta = design(rng, 4000, 3)
    counts = pm.Data("counts", rng.negative_binomial(4, 4 / (4 + np.exp(2 + eta))))
    mean = pm.math.exp(linear_predictor(x, as_data=True))
    pm.NegativeBinomial("y", mu=mean, alpha=pm.Exponential("alpha", 0.5), observed=counts)


@model(rows=2000)
def zero_inflated_poisson(rng: Generator) -> None:
    x, eta = design(rng, 2000, 4)
    counts = rng.poisson(np.exp(1 + eta)) * rng.binomial(1, 0.7, size=eta.size)
    mean = pm.math.exp(linear_predictor(x))
    pm.ZeroInflatedPoisson("y", psi=pm.Beta("psi", 2, 2), mu=mean, observed=counts)


@model(rows=2000)
def robust(rng: Generator) -> None:
    x, eta = design(rng, 2000, 5)
    nu = pm.Gamma("nu", 2, 0.1)
    sigma = pm.HalfCauchy("sigma", 2)
    y = eta + rng.standard_t(3, size=eta.size)
    pm.StudentT("y", nu=nu, mu=linear_predictor(x), sigma=sigma, observed=y)


@model(rows=2000)
def ordinal(rng: Generator) -> None:
    x, eta = design(rng, 2000, 4)
    thresholds = np.array([-1.5, -0.5, 0.5, 1.5])
    rating = np.searchsorted(thresholds, rng.logistic(eta))
    slopes = pm.Normal("slopes", 0, 1, shape=4)
    ordered = pm.distributions.transforms.ordered
    cutpoints = pm.Normal("cutpoints", real(thresholds), 2, transform=ordered)
    pm.OrderedLogistic("y", pm.math.dot(x, slopes), cutpoints, compute_p=False, observed=rating)


@model(rows=2000)
def categorical(rng: Generator) -> None:
    x, _ = design(rng, 2000, 6)
    choice = categories(rng, x @ rng.normal(scale=0.5, size=(6, 5)))
    intercepts = pm.Normal("intercepts", 0, 2, shape=5)
    slopes = pm.Normal("slopes", 0, 1, shape=(6, 5))
    pm.Categorical("y", logit_p=intercepts + pm.Data("x", x) @ slopes, observed=choice)


@model(rows=54)
def horseshoe(rng: Generator) -> None:
    """Logistic regression on 1,536 genes, under a regularised horseshoe prior."""
    data = load("ovarian")
    genes = data["x"].shape[1]
    overall = pm.HalfCauchy("overall", 0.001)
    local = pm.HalfCauchy("local", 1, shape=genes)
    slab = pm.InverseGamma("slab", 50, 200)
    scale = overall * local * pm.math.sqrt(slab / (slab + (overall * local) ** 2))
    slopes = scale * pm.Normal("z", 0, 1, shape=genes)
    logit = pm.Normal("intercept", 0, 5) + pm.math.dot(data["x"], slopes)
    pm.Bernoulli("y", logit_p=logit, observed=data["y"])


@model(rows=3000)
def censored_survival(rng: Generator) -> None:
    x, eta = design(rng, 3000, 3)
    follow_up = real(rng.uniform(0.5, 3, size=eta.size))
    time = np.minimum(real(np.exp(eta) * rng.weibull(1.5, size=eta.size)), follow_up)
    shape = pm.LogNormal("shape", 0, 0.5)
    lifetime = pm.Weibull.dist(alpha=shape, beta=pm.math.exp(linear_predictor(x)))
    pm.Censored("time", lifetime, lower=None, upper=follow_up, observed=time)


@model(rows=156)
def media_mix(rng: Generator) -> None:
    """Weekly sales, from spending that decays geometrically and then saturates."""
    weeks, channels, lags = 156, 4, 12
    spend = real(rng.gamma(2, 0.3, size=(channels, weeks)))
    angle = 2 * np.pi * np.outer(np.arange(weeks), [1, 2]) / 52
    seasons = real(np.hstack([np.sin(angle), np.cos(angle)]))
    sales = rng.normal(1 + 0.4 * np.tanh(spend).sum(axis=0) + 0.2 * seasons[:, 0], 0.1)

    decay = pm.Beta("decay", 1, 3, shape=channels)
    weights = decay[:, None] ** real(np.arange(lags))
    weights /= weights.sum(axis=1, keepdims=True)
    carried = convolve1d(pm.Data("spend", spend), weights, mode="full")[:, :weeks]
    fading = pm.math.exp(-pm.Gamma("saturation", 3, 1, shape=channels)[:, None] * carried)
    effect = pm.HalfNormal("effect", 1, shape=channels)[:, None] * (1 - fading) / (1 + fading)
    mean = linear_predictor(seasons) + effect.sum(axis=0)
    pm.Normal("sales", mean, pm.HalfNormal("sigma", 1), observed=sales)


@model(rows=1000)
def neural_network(rng: Generator) -> None:
    x, _ = design(rng, 1000, 8)
    label = coin_flips(rng, 2 * x[:, 0] * x[:, 1] + x[:, 2])
    layer = pm.Data("x", x)
    for depth, shape in enumerate([(8, 16), (16, 16)]):
        weights = pm.Normal(f"weights_{depth}", 0, 1, shape=shape)
        layer = pm.math.tanh(layer @ weights + pm.Normal(f"bias_{depth}", 0, 1, shape=shape[1]))
    pm.Bernoulli("y", logit_p=layer @ pm.Normal("readout", 0, 1, shape=16), observed=label)


@model(rows=1_000_000)
def linear_1m(rng: Generator) -> None:
    x, eta = design(rng, 1_000_000, 8)
    pm.Normal("y", linear_predictor(x), pm.HalfNormal("sigma", 2), observed=rng.normal(eta))


@model(rows=1_000_000)
def poisson_1m(rng: Generator) -> None:
    x, eta = design(rng, 1_000_000, 3)
    counts = pm.Data("counts", rng.poisson(np.exp(1 + eta)))
    pm.Poisson("y", pm.math.exp(linear_predictor(x, as_data=True)), observed=counts)
