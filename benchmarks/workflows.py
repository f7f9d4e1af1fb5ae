"""What a PyMC user does around sampling, in PyTensor's default mode, whichever that is.

The model is a linear regression with known noise, so the tests know every right answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray

ROWS, COLUMNS, NOISE = 500, 3, 2.0
_QUIET = {"progressbar": False, "random_seed": 1}


@dataclass(frozen=True)
class Problem:
    x: np.ndarray
    y: np.ndarray
    mean: np.ndarray  # of the exact posterior
    covariance: np.ndarray
    model: pm.Model
    trace: xarray.DataTree  # exact draws


def make_problem() -> Problem:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, COLUMNS))
    y = rng.normal(x @ [1.0, -0.5, 0.2], NOISE)
    covariance = np.linalg.inv(x.T @ x / NOISE**2 + np.eye(COLUMNS))
    mean = covariance @ x.T @ y / NOISE**2
    draws = xarray.Dataset(
        {"b": (("chain", "draw", "b_dim_0"), rng.multivariate_normal(mean, covariance, (2, 500)))},
        {"chain": np.arange(2), "draw": np.arange(500)},
    )
    with pm.Model() as model:
        b = pm.Normal("b", shape=COLUMNS)
        expected = pm.Data("x", x) @ b
        pm.Normal("y", expected, NOISE, observed=pm.Data("seen", y), shape=expected.shape)
    return Problem(x, y, mean, covariance, model, xarray.DataTree.from_dict({"posterior": draws}))


def _own_nuts(problem: Problem, start_method: str) -> np.ndarray:
    settings = {"tune": 500, "chains": 2, "cores": 2, "mp_ctx": start_method, **_QUIET}
    trace = pm.sample(500, nuts_sampler="pymc", model=problem.model, **settings)
    return trace["posterior"]["b"].values


def nuts_forked(problem: Problem) -> np.ndarray:
    return _own_nuts(problem, "fork")


def nuts_spawned(problem: Problem) -> np.ndarray:
    return _own_nuts(problem, "spawn")


def discrete_steps(problem: Problem) -> np.ndarray:
    """Which of the last two columns matter."""
    with pm.Model():
        b, used = pm.Normal("b", shape=COLUMNS), pm.Bernoulli("used", 0.5, shape=2)
        mean = problem.x @ (b * pt.concatenate([[1], used]))
        pm.Normal("y", mean, NOISE, observed=problem.y)
        return pm.sample(500, tune=300, chains=2, cores=1, **_QUIET)["posterior"]["used"].values


def prior_predictive(problem: Problem) -> np.ndarray:
    trace = pm.sample_prior_predictive(1000, model=problem.model, random_seed=1)
    return trace["prior_predictive"]["y"].values


def posterior_predictive(problem: Problem) -> np.ndarray:
    trace = pm.sample_posterior_predictive(problem.trace, model=problem.model, **_QUIET)
    return trace["posterior_predictive"]["y"].values


def new_data(problem: Problem) -> list[np.ndarray]:
    predictions = []
    for rows in (7, 1, 60):
        pm.set_data({"x": problem.x[:rows], "seen": np.zeros(rows)}, model=problem.model)
        predictions.append(posterior_predictive(problem))
    return predictions


def log_likelihood(problem: Problem) -> np.ndarray:
    trace = pm.compute_log_likelihood(problem.trace, model=problem.model, progressbar=False)
    return trace["log_likelihood"]["y"].values


def find_map(problem: Problem) -> np.ndarray:
    settings = {"jitter": False, "return_inferencedata": True, "progressbar": False}
    return pm.find_MAP(model=problem.model, **settings)["posterior"]["b"].values.ravel()


def advi_minibatches(problem: Problem) -> np.ndarray:
    x, y = pm.Minibatch(problem.x, problem.y, batch_size=100)
    with pm.Model():
        pm.Normal("y", x @ pm.Normal("b", shape=COLUMNS), NOISE, observed=y, total_size=ROWS)
        return pm.fit(10_000, **_QUIET).mean.eval()


def evaluate(problem: Problem) -> list[np.ndarray]:
    """Small graphs that each run once."""
    x = pt.matrix("x")
    return [
        (x.T @ x).eval({x: problem.x}),
        pt.logsumexp(x, axis=0).eval({x: problem.x}),
        pm.logp(pm.Normal.dist(0, NOISE), problem.y).eval(),
        problem.model["x"].shape.eval(),
    ]


WORKFLOWS: dict[str, Callable[[Problem], Any]] = {
    workflow.__name__: workflow
    for workflow in (
        nuts_forked,
        nuts_spawned,
        discrete_steps,
        prior_predictive,
        posterior_predictive,
        new_data,
        log_likelihood,
        find_map,
        advi_minibatches,
        evaluate,
    )
}
