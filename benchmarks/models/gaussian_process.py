"""Gaussian processes: marginal, latent, and on a Hilbert-space basis."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator

from benchmarks.data import load, real, standardised
from benchmarks.models.registry import model


def matern_kernel() -> pm.gp.cov.Covariance:
    length = pm.InverseGamma("length", 4, 1)
    return pm.HalfNormal("amplitude", 1) ** 2 * pm.gp.cov.Matern52(1, ls=length)


@model(rows=133, core=True)
def gp_exact(rng: Generator) -> None:
    y = standardised(load("mcycle_gp")["Y"])
    x = real(np.linspace(0, 1, y.size)[:, None])
    process = pm.gp.Marginal(cov_func=matern_kernel())
    process.marginal_likelihood("y", X=x, y=y, sigma=pm.HalfNormal("sigma", 1))


@model(rows=11, posterior="gp_pois_regr-gp_pois_regr")
def gp_poisson(rng: Generator) -> None:
    data = load("gp_pois_regr")
    x = real(data["x"])
    # At the prior's mean the covariance is so near singular that rounding decides the gradient's
    # ninth digit, so start from a shorter length scale.
    rho = pm.Gamma("rho", 25, 4, initval=3)
    alpha = pm.HalfNormal("alpha", 2)
    f_tilde = pm.Normal("f_tilde", 0, 1, shape=x.size)
    covariance = alpha**2 * pm.gp.cov.ExpQuad(1, ls=rho)(x[:, None]) + real(1e-10 * np.eye(x.size))
    f = pm.Deterministic("f", pt.linalg.cholesky(covariance) @ f_tilde)
    pm.Poisson("k", pm.math.exp(f), observed=data["k"])


@model(rows=2000)
def gp_hilbert(rng: Generator) -> None:
    x = real(rng.uniform(-1, 1, size=(2000, 1)))
    f = pm.gp.HSGP(m=[40], c=1.5, cov_func=matern_kernel()).prior("f", X=x)
    pm.Normal("y", f, pm.HalfNormal("sigma", 1), observed=rng.normal(np.sin(6 * x[:, 0]), 0.3))
