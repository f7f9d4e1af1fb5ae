"""Mixtures, latent factors and multivariate likelihoods."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator
from pymc.distributions.transforms import ordered

from benchmarks.data import load, real
from benchmarks.models.registry import model


def three_normals(rng: Generator, rows: int) -> None:
    y = rng.normal(rng.choice([-4, 0, 3], size=rows, p=[0.3, 0.5, 0.2]))
    weights = pm.Dirichlet("weights", real(np.ones(3)))
    means = pm.Normal("means", real([-3, 0, 3]), 3, transform=ordered)
    scales = pm.HalfNormal("scales", 2, shape=3)
    pm.NormalMixture("y", w=weights, mu=means, sigma=scales, observed=y)


@model(rows=1000, core=True)
def mixture(rng: Generator) -> None:
    three_normals(rng, 1000)


@model(rows=1_000_000)
def mixture_1m(rng: Generator) -> None:
    three_normals(rng, 1_000_000)


@model(rows=1000, posterior="low_dim_gauss_mix-low_dim_gauss_mix")
def two_normals(rng: Generator) -> None:
    mu = pm.Normal("mu", 0, 2, shape=2, transform=ordered, initval=real([-2, 2]))
    sigma = pm.HalfNormal("sigma", 2, shape=2)
    theta = pm.Beta("theta", 5, 5)
    y = load("low_dim_gauss_mix")["y"]
    pm.NormalMixture("y", w=pt.stack([theta, 1 - theta]), mu=mu, sigma=sigma, observed=y)


@model(rows=500)
def lkj_normal(rng: Generator) -> None:
    y = rng.normal(size=(500, 5)) @ (np.eye(5) + 0.3)
    scales = pm.Exponential.dist(1, shape=5)
    factor, _, _ = pm.LKJCholeskyCov("covariance", n=5, eta=2, sd_dist=scales)
    pm.MvNormal("y", pm.Normal("mean", 0, 2, shape=5), chol=factor, observed=y)


@model(rows=300)
def structural_equations(rng: Generator) -> None:
    """Three factors that regress on one another, each seen through three indicators."""
    factor_of = np.repeat(np.arange(3), 3)
    y = rng.normal(rng.normal(size=(300, 3)).cumsum(axis=1)[:, factor_of], 0.7)

    weights = pm.Normal("loadings", 1, 0.5, shape=9)
    loadings = pt.zeros((9, 3))[np.arange(9), factor_of].set(weights)
    paths = pt.zeros((3, 3))[np.tril_indices(3, -1)].set(pm.Normal("paths", 0, 1, shape=3))
    total = loadings @ pt.linalg.solve(pt.eye(3) - paths, pt.eye(3))
    covariance = total @ total.T + pt.diag(pm.HalfNormal("noise", 1, shape=9) ** 2)
    pm.MvNormal("y", pm.Normal("mean", 0, 2, shape=9), cov=covariance, observed=y)


@model(rows=400)
def dirichlet_multinomial(rng: Generator) -> None:
    counts = rng.multinomial(60, rng.dirichlet(np.arange(1, 9), size=400))
    shares = pm.Dirichlet("shares", real(np.ones(8)))
    concentration = pm.LogNormal("concentration", 2, 1)
    pm.DirichletMultinomial("y", n=60, a=concentration * shares, observed=counts)


@model(rows=10_000)
def matrix_factorisation(rng: Generator) -> None:
    users, items, rank = 300, 200, 5
    user, item = rng.integers(users, size=10_000), rng.integers(items, size=10_000)
    truth = rng.normal(size=(users, rank)) @ rng.normal(size=(rank, items))
    tastes = pm.Normal("tastes", 0, 1, shape=(users, rank))
    traits = pm.Normal("traits", 0, 1, shape=(items, rank))
    mean = (tastes[user] * traits[item]).sum(axis=1)
    pm.Normal("rating", mean, pm.HalfNormal("sigma", 1), observed=rng.normal(truth[user, item]))
