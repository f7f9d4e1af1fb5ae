"""PyMC's workflows under `tenfold.use`, against a conjugate model's exact answers."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.link.c.op import _NoPythonCOp
from pytensor.scalar import float64
from scipy import special, stats

import tenfold
from benchmarks.workflows import NOISE, ROWS, WORKFLOWS, make_problem

# A process of its own, since other tests import Numba. Spawned chains run this file's top too.
SCRIPT = """
import pickle, sys, warnings

started = []
sys.addaudithook(lambda event, about: event == "subprocess.Popen" and started.append(about[1][0]))

class RefuseNumba:
    def find_spec(self, name, *_):
        assert name != "pytensor.link.numba.dispatch", "a function was compiled with Numba"
sys.meta_path.insert(0, RefuseNumba())

import pymc as pm, tenfold
from benchmarks.workflows import WORKFLOWS, make_problem

if __name__ == "__main__":
    warnings.simplefilter("error", tenfold.FallbackWarning)
    started.clear()
    tenfold.use()
    results = {name: workflow(make_problem()) for name, workflow in WORKFLOWS.items()}
    with pm.Model():
        # A Scan in the initial point, the density and the prior.
        pm.AR("series", rho=[0.5], init_dist=pm.Normal.dist(), steps=5)
        results["series"] = pm.sample_prior_predictive(500, random_seed=1)["prior"]["series"].values
        tenfold.sample(10, tune=10, quiet=True)
    with open(sys.argv[1], "wb") as file:
        pickle.dump(results | {"started": started}, file)
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workflows")
    root = Path(__file__).parents[2]
    (folder / "run.py").write_text(f"import sys; sys.path.append({str(root)!r})\n{SCRIPT}")
    subprocess.run([sys.executable, folder / "run.py", folder / "results"], check=True)
    return pickle.loads((folder / "results").read_bytes())


def assert_normal(draws, mean, variance, effective):
    """Every mean and variance is within five standard errors."""
    draws = draws.reshape(-1, *np.shape(mean))
    assert np.all(abs(draws.mean(axis=0) - mean) < 5 * np.sqrt(variance / effective))
    assert np.all(abs(draws.var(axis=0) / variance - 1) < 5 * np.sqrt(2 / effective))


def assert_predictive(draws, problem, x):
    b = problem.trace["posterior"]["b"].values
    assert draws.shape == (2, 500, len(x))
    assert_normal(draws - b @ x.T, np.zeros(len(x)), NOISE**2, 1000)


def check_nuts(draws, problem):
    assert not np.array_equal(*draws)
    assert_normal(draws, problem.mean, np.diag(problem.covariance), 400)


def check_discrete_steps(used, problem):
    def evidence(columns):
        x = problem.x[:, columns]
        covariance = x @ x.T + NOISE**2 * np.eye(ROWS)
        return stats.multivariate_normal(cov=covariance).logpdf(problem.y)

    chances = special.softmax([evidence(c) for c in ([0], [0, 1], [0, 2], [0, 1, 2])])
    exact = [chances[[1, 3]].sum(), chances[[2, 3]].sum()]
    np.testing.assert_allclose(used.mean(axis=(0, 1)), exact, atol=0.15)


def check_prior_predictive(draws, problem):
    assert_normal(draws, np.zeros(ROWS), (problem.x**2).sum(axis=1) + NOISE**2, 1000)


def check_new_data(predictions, problem):
    for draws, rows in zip(predictions, (7, 1, 60), strict=True):
        assert_predictive(draws, problem, problem.x[:rows])


def check_log_likelihood(values, problem):
    means = problem.trace["posterior"]["b"].values @ problem.x.T
    np.testing.assert_allclose(values, stats.norm(means, NOISE).logpdf(problem.y), rtol=1e-12)


def check_evaluate(values, problem):
    x, density = problem.x, stats.norm(0, NOISE).logpdf(problem.y)
    expected = [x.T @ x, special.logsumexp(x, axis=0), density, x.shape]
    for value, wanted in zip(values, expected, strict=True):
        np.testing.assert_allclose(value, wanted, rtol=1e-7 if wanted is density else 1e-12)


CHECKS = {
    "nuts_forked": check_nuts,
    "nuts_spawned": check_nuts,
    "discrete_steps": check_discrete_steps,
    "prior_predictive": check_prior_predictive,
    "posterior_predictive": lambda draws, problem: assert_predictive(draws, problem, problem.x),
    "new_data": check_new_data,
    "log_likelihood": check_log_likelihood,
    "find_map": lambda peak, p: np.testing.assert_allclose(peak, p.mean, atol=1e-4),
    "advi_minibatches": lambda mean, p: np.testing.assert_allclose(mean, p.mean, atol=0.05),
    "evaluate": check_evaluate,
}


def test_every_workflow_is_right_and_starts_no_other_compiler(results, subtests):
    with tenfold.use():
        problem = make_problem()
    for name in WORKFLOWS:
        with subtests.test(name):
            CHECKS[name](results[name], problem)
    np.testing.assert_array_equal(results["nuts_forked"], results["nuts_spawned"])
    variances = np.cumsum(0.25 ** np.arange(6))
    assert_normal(results["series"], np.zeros(6), variances, 500)
    assert set(results["started"]) <= {"uname"}


def default_backend():
    x = pt.scalar()
    return getattr(pytensor.function([x], x + 1).maker.linker, "backend", None)


def test_use_nests_and_restores_after_an_error():
    before = pytensor.config.mode, pytensor.config.cxx
    with tenfold.use():
        with pytest.raises(KeyError), tenfold.use("evaluator"):
            assert default_backend() == "evaluator"
            raise KeyError
        assert default_backend() == "cpu"
    assert (pytensor.config.mode, pytensor.config.cxx) == before


def test_use_as_a_call_lasts_and_a_bad_one_changes_nothing():
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        tenfold.use(vector_bits=128)
        with pytest.raises(ValueError, match="backend must be one of"):
            tenfold.use("gpu")
        assert pytensor.config.mode.linker.options == {"vector_bits": 128}


class TwiceInC(_NoPythonCOp):
    __props__ = ()
    itypes = otypes = [float64]  # noqa: RUF012

    def c_code(self, node, name, inputs, outputs, sub):
        return f"{outputs[0]} = 2 * {inputs[0]};"

    def c_code_cache_version(self):
        return (1,)


@pytest.mark.skipif(not pytensor.config.cxx, reason="there is no C compiler")
def test_an_op_that_has_only_c_code_still_gets_its_compiler():
    x = float64("x")
    with tenfold.use(), pytest.warns(tenfold.FallbackWarning):
        assert pytensor.function([x], TwiceInC()(x))(1.5) == 3
