"""`tenfold.sample`, on models whose posteriors are known."""

import _thread
import gc
import json
import logging
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.exceptions import SamplingError
from pytensor.graph.op import Op
from scipy import stats

import tenfold
from benchmarks.data import autoregression, posteriordb_file
from benchmarks.models import MODELS
from tenfold import _core

SHORT = {"draws": 50, "tune": 50, "chains": 2, "random_seed": 1, "progressbar": False}


@pytest.fixture(autouse=True)
def no_numba():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def sample(model, **changes):
    return tenfold.sample(model, **SHORT | changes)


def counts_model():
    """The posterior: rate is Gamma(2 + count, 1 + exposure), and shares Dirichlet(2, 4, 7)."""
    with pm.Model(coords={"site": ["a", "b, c", "d"]}) as model:
        exposure = pm.Data("exposure", [1.0, 2.0, 4.0], dims="site")
        rate = pm.Gamma("rate", 2, 1, dims="site")
        shares = pm.Dirichlet("shares", np.ones(3), dims="site")
        pm.Deterministic("expected", rate * exposure, dims="site")
        pm.Deterministic("largest", rate.argmax())
        pm.Deterministic("pairs", rate[:2, None] > rate)
        pm.Poisson("count", rate * exposure, observed=pm.Data("seen", [0, 3, 20]), dims="site")
        pm.Multinomial("votes", 10, shares, observed=[1, 3, 6])
    return model


def assert_draws_from(draws, distribution):
    draws = np.asarray(draws)
    flat = np.ascontiguousarray(draws.reshape(*draws.shape[:2], -1), "float64")
    rhats, sizes = _core.convergence(flat)
    assert max(rhats) < 1.05
    errors = distribution.std() / np.sqrt(sizes)
    assert np.all(abs(draws.mean(axis=(0, 1)) - distribution.mean()) < 5 * errors)
    np.testing.assert_allclose(draws.std(axis=(0, 1)), distribution.std(), rtol=0.15)


def test_every_back_end_samples(mode):
    with pm.Model() as model:
        pm.Normal("x", 3, 2)
    trace = sample(model, draws=400, compile_kwargs={"mode": mode})
    assert_draws_from(trace["posterior"]["x"], stats.norm(3, 2))


def test_a_conjugate_posterior():
    trace = sample(counts_model(), draws=1000, tune=200)
    assert_draws_from(
        trace["posterior"]["rate"], stats.gamma([2, 5, 22], scale=[1 / 2, 1 / 3, 0.2])
    )
    assert_draws_from(trace["posterior"]["shares"], stats.beta([2, 4, 7], [11, 9, 6]))


def test_the_trace_holds_what_pymc_puts_in_it():
    with counts_model():
        extras = {"include_transformed": True, "log_likelihood": True}
        trace = tenfold.sample(
            40, tune=30, chains=3, discard_tuned_samples=False, idata_kwargs=extras
        )
    posterior, rate = trace["posterior"], trace["posterior"]["rate"].values
    assert list(posterior) == ["rate", "shares", "expected", "largest", "pairs"]
    assert posterior["expected"].dims == ("chain", "draw", "site")
    assert posterior["pairs"].dims == ("chain", "draw", "pairs_dim_0", "pairs_dim_1")
    assert posterior["site"].values.tolist() == ["a", "b, c", "d"]
    assert posterior.attrs["tuning_steps"] == 30
    assert trace["warmup_posterior"]["rate"].shape == (3, 30, 3)
    assert trace["warmup_sample_stats"]["tuning"].values.all()
    assert trace["sample_stats"]["diverging"].shape == (3, 40)

    equal, close = np.testing.assert_array_equal, np.testing.assert_allclose
    close(posterior["expected"], rate * [1, 2, 4], rtol=1e-15)
    equal(posterior["largest"].values, rate.argmax(axis=-1), strict=True)
    equal(posterior["pairs"].values, rate[..., :2, None] > rate[..., None, :], strict=True)
    equal(trace["observed_data"]["count"].sel(site="d"), 20)
    equal(trace["constant_data"]["exposure"], [1, 2, 4])
    close(np.exp(trace["unconstrained_posterior"]["rate_log__"].sel(site="a")), rate[..., 0])
    assert trace["unconstrained_posterior"]["shares_simplex__"].shape == (3, 40, 2)
    likelihood = stats.poisson(rate * [1, 2, 4]).logpmf([0, 3, 20])
    close(trace["log_likelihood"]["count"], likelihood, rtol=1e-12)


def test_statistics_belong_to_their_draws_and_options_reach_nutpie():
    with pm.Model() as model:
        pm.Normal("x", shape=(2, 2))
    options = {"max_treedepth": 2, "store_gradient": True, "adaptation": "low_rank"}
    trace = sample(model, nuts=options, target_accept=0.95)
    x, recorded = trace["posterior"]["x"].values.reshape(2, 50, 4), trace["sample_stats"]
    np.testing.assert_allclose(recorded["logp"], stats.norm.logpdf(x).sum(axis=-1))
    np.testing.assert_allclose(
        recorded["gradient"].sel(unconstrained_parameter="x_1.0"), -x[..., 2]
    )
    assert recorded["depth"].max() == 2
    assert '"target_accept": 0.95' in recorded.attrs["inference_library_settings"]


def test_each_run_sees_the_current_data():
    with pm.Model() as model:
        seen = pm.Data("seen", np.zeros(3))
        pm.Normal("y", pm.Normal("mean", 0, 100), observed=seen)
    for values in (np.zeros(3), np.full(3, 50.0), np.full(400, -7.0)):
        seen.set_value(values)
        trace = sample(model, draws=500, tune=200)
        precision = values.size + 1e-4
        assert_draws_from(
            trace["posterior"]["mean"], stats.norm(values.sum() / precision, precision**-0.5)
        )


def test_float32_named_dimensions_and_missing_values():
    import pymc.dims as pmd

    with pytensor.config.change_flags(floatX="float32"), pm.Model() as narrow:
        pm.Normal("x", np.float32(3))
        x = sample(narrow, draws=500, tune=200)["posterior"]["x"]
    assert x.dtype == "float32"
    assert_draws_from(x, stats.norm(3))

    with pm.Model(coords={"row": range(2), "column": range(3)}) as named:
        scale = pmd.HalfNormal("scale", dims=("row", "column"))
        pmd.Deterministic("flipped", scale.transpose("column", "row"))
    posterior = sample(named)["posterior"]
    assert posterior["flipped"].dims == ("chain", "draw", "column", "row")
    assert (posterior["flipped"] == posterior["scale"]).all()

    with pm.Model() as gappy, pytest.warns(pm.exceptions.ImputationWarning):
        pm.Normal("y", 5, observed=[1.0, np.nan])
    y = sample(gappy, draws=500, tune=200)["posterior"]["y"].values
    assert (y[..., 0] == 1).all()
    assert_draws_from(y[..., 1], stats.norm(5))


@pytest.mark.filterwarnings("error")
def test_labels_of_any_kind_and_another_of_nutpies_samplers():
    days = np.array(["2020-01-01", "2020-01-02"], "datetime64[D]")
    with pm.Model(coords={"day": days, "pair": [("a", 1), ("a", 2), ("b", 1)]}) as model:
        pm.Normal("x", dims=("day", "pair"))
        pm.Normal("nothing", shape=0)
    posterior = sample(model, nuts={"sampler": "mclmc"})["posterior"]
    picked = posterior["x"].sel(day="2020-01-02", pair=("b", 1))
    np.testing.assert_array_equal(picked, posterior["x"].values[..., 1, 2])
    assert posterior["nothing"].shape == (2, 50, 0)


def test_var_names_and_an_initial_value_for_each_chain():
    with pm.Model() as model:
        x = pm.NormalMixture("x", [0.5, 0.5], [-50, 50], 1)
        pm.Deterministic("side", pt.sign(x))
    posterior = sample(model, initvals=[{"x": 50}, {"x": -50}], var_names=["side"])["posterior"]
    assert list(posterior) == ["side"]
    assert posterior["side"].mean("draw").values.tolist() == [1, -1]


def discrete_model():
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("on", 0.3) + pm.Normal("x"), observed=1.5)
    return model


def test_discrete_variables_get_pymcs_step_methods():
    posterior = sample(discrete_model(), draws=600, tune=100, cores=1)["posterior"]
    weights = [0.7, 0.3] * stats.norm([0, 1], np.sqrt(2)).pdf(1.5)
    assert_draws_from(posterior["on"], stats.bernoulli(weights[1] / weights.sum()))


class Square(Op):
    """Runs in Python, and tells `on_call` of each value."""

    itypes = otypes = [pt.dscalar]  # noqa: RUF012

    def __init__(self, on_call, has_gradient=True):
        self.on_call, self.has_gradient = on_call, has_gradient

    def perform(self, node, inputs, outputs):
        self.on_call(float(inputs[0]))
        outputs[0][0] = inputs[0] ** 2

    def pullback(self, inputs, outputs, cotangents):
        if not self.has_gradient:
            raise NotImplementedError
        return [2 * inputs[0] * cotangents[0]]


def python_model(on_call, has_gradient=True):
    with pm.Model() as model:
        pm.Potential("well", -Square(on_call, has_gradient)(pm.Flat("x")) / 2)
    return model


def raising_past(limit, error):
    def on_call(x):
        if x > limit:
            raise error

    return on_call


in_python = pytest.mark.filterwarnings("ignore::tenfold.FallbackWarning")


@in_python
def test_a_model_without_a_gradient_gets_a_slice_sampler():
    trace = sample(python_model(abs, has_gradient=False), draws=500, cores=1)
    assert "nstep_in" in trace["sample_stats"]
    assert_draws_from(trace["posterior"]["x"], stats.norm())


@in_python
def test_a_value_error_rejects_a_position_and_any_other_ends_the_run():
    trace = sample(python_model(raising_past(1, ValueError())), draws=300)
    assert trace["posterior"]["x"].max() <= 1
    assert trace["sample_stats"]["diverging"].any()
    with pytest.raises(KeyError, match="a bug"):
        sample(python_model(raising_past(1, KeyError("a bug"))), draws=10**5)


@in_python
@pytest.mark.parametrize("tune", [20, 10**5])
def test_ctrl_c_returns_the_draws_so_far(tune):
    calls = iter(range(10**9))
    model = python_model(lambda _: next(calls) == 2000 and _thread.interrupt_main())
    threads = threading.active_count()
    trace = sample(model, draws=10**5, tune=tune, chains=4, cores=2)
    kept = trace["posterior" if tune == 20 else "warmup_posterior"]["x"]
    assert 0 < kept.size < 10**5
    assert np.isfinite(kept).all()
    assert threading.active_count() == threads


def test_a_failure_after_sampling_does_not_lose_the_draws():
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Deterministic("entry", pt.as_tensor([1.0, 2.0])[(x * 5).astype("int64")])
    with pytest.warns(UserWarning, match="only the free variables.*IndexError"):
        assert list(sample(model)["posterior"]) == ["x"]
    with pytest.raises(IndexError):
        sample(model, initvals={"x": 10})
    with pytest.warns(UserWarning, match="compute_log_likelihood failed"):
        trace = sample(counts_model(), var_names=["rate"], idata_kwargs={"log_likelihood": True})
    assert trace["posterior"]["rate"].shape == (2, 50, 3)


def test_a_model_with_no_place_to_start_names_the_cause():
    with pm.Model() as model:
        pm.HalfNormal("y", pm.HalfNormal("scale"), observed=-1.0)
    with pytest.raises(SamplingError, match=r"(?s)starting point.*'y'.*-inf"):
        sample(model)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"draws": -1}, ValueError, "draws must be at least 0"),
        ({"tune": 1.5}, TypeError, "tune must be an integer"),
        ({"chains": 0}, ValueError, "chains must be at least 1"),
        ({"backend": "gpu"}, ValueError, "backend must be one of"),
        ({"compile_kwargs": {"mode": "FAST_COMPILE"}}, ValueError, "a mode of Tenfold's"),
        ({"executor": 4}, TypeError, "concurrent.futures.Executor"),
        ({"var_names": ["z"]}, ValueError, r"\['z'\]"),
        ({"var_names": []}, ValueError, "var_names is empty"),
        ({"initvals": [{}]}, ValueError, "1 initvals for 2 chains"),
        ({"target_accept": 1.0}, ValueError, "between 0 and 1"),
        ({"drawz": 5}, TypeError, "drawz"),
        ({"nuts": {"depht": 5}}, Exception, "depht"),
        ({"nuts_sampler": "nutpie", "init": "advi"}, ValueError, "Leave nuts_sampler out"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pm.Model() as model:
        pm.Normal("x")
    with pytest.raises(error, match=message):
        sample(model, **arguments)
    assert pytensor.config.mode == "FAST_COMPILE"
    assert gc.isenabled()


@pytest.mark.parametrize("counts", [{"draws": 0}, {"tune": 0}, {"draws": 1, "chains": 1}])
def test_the_shortest_runs(counts):
    wanted = SHORT | counts
    x = sample(counts_model(), **counts)["posterior"]["rate"]
    assert x.shape == (wanted["chains"], wanted["draws"], 3)


def test_convergence_warnings(caplog):
    with pm.Model() as model:
        pm.Normal("fine")
        pm.NormalMixture("stuck", [0.5, 0.5], [-50, 50], 1)
    with caplog.at_level(logging.WARNING):
        sample(counts_model(), draws=1000, tune=500, chains=4, target_accept=0.9)
        assert caplog.text == ""
        sample(model, draws=1000, initvals=[{"stuck": 50}, {"stuck": -50}])
    assert "larger than 1.01 for stuck," in caplog.text
    assert "smaller than 100 for stuck," in caplog.text


@pytest.mark.parametrize(("chains", "length"), [(4, 1000), (2, 101), (3, 8)])
def test_diagnostics_agree_with_arviz(chains, length):
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(0)
    series = [
        np.array([autoregression(rng, length, persistence, 1) for _ in range(chains)])
        for persistence in [-0.9, -0.3, 0, 0.5, 0.9, 0.999] * 12
    ]
    apart = np.arange(chains)[:, None]
    series += [series[2].round(), series[2] + apart, series[2] * (1 + apart), 1 + 1e-13 * series[2]]
    draws = np.stack(series, axis=-1)
    rhats, sizes = _core.convergence(draws)
    axes = {"chain_axis": 0, "draw_axis": 1}
    np.testing.assert_allclose(rhats, array_stats.rhat(draws, **axes), rtol=1e-10)
    np.testing.assert_allclose(sizes, array_stats.ess(draws, **axes), rtol=1e-10)


@pytest.mark.parametrize("make_model", [counts_model, discrete_model])
def test_a_seeded_run_repeats_on_any_executor(make_model):
    from distributed import Client, LocalCluster

    model = make_model()

    def draws(**changes):
        return sample(model, chains=3, **changes)["posterior"].to_dataset()

    with ThreadPoolExecutor(3) as pool:
        expected = draws(executor=pool, progressbar=True)
        assert not draws(executor=pool, random_seed=2).equals(expected)
    assert not expected.sel(chain=0, drop=True).equals(expected.sel(chain=1, drop=True))
    if make_model is discrete_model:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            assert draws(executor=pool).equals(expected)
        return
    assert draws(cores=1).equals(expected)
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        for workers in (None, list(client.nthreads())[:1]):
            assert draws(executor=client.get_executor(workers=workers)).equals(expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.posterior])
def test_reference_posterior(name):
    from arviz_stats.base import array_stats

    entry, folder = MODELS[name], "reference_posteriors/summary_statistics"
    files = {
        moment: posteriordb_file(f"{folder}/{moment}/{moment}/{entry.posterior}.json")
        for moment in ("mean_value", "mean_squared_value")
    }
    if not all(files.values()):
        pytest.skip("POSTERIORDB does not name a checkout of posteriordb")
    settings = {"draws": 1000, "tune": 1000, "chains": 4, "target_accept": 0.9}
    posterior = sample(entry.build(), **settings)["posterior"]
    distances = {}
    for power, (moment, file) in enumerate(files.items(), 1):
        reference = json.loads(file.read_text())
        for label, value, error in zip(
            reference["names"], reference[moment], reference["mcse_mean"], strict=True
        ):
            variable, _, index = label.rstrip("]").partition("[")
            draws = posterior[variable].values
            draws = (draws[..., int(index) - 1] if index else draws) ** power
            ours = array_stats.mcse(draws, chain_axis=0, draw_axis=1)
            distances[label, power] = abs(draws.mean() - value) / np.hypot(ours, error)
    print(f"{name}: at most {max(distances.values()):.2f} standard errors from the reference")
    assert all(distance < 5 for distance in distances.values()), distances
