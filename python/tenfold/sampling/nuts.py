"""Sampling with nutpie: from a request to its chains, and on to the result."""

import gc
import json
import logging
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.exceptions import SamplingError
from pymc.initial_point import make_initial_point_fns_per_chain
from pymc.progress_bar import NutpieProgressBarManager
from threadpoolctl import threadpool_limits
from xarray import DataTree

from tenfold import _core
from tenfold.modes import as_default
from tenfold.sampling.chain import Chain, NoStartError, make_settings, nutpie_library, run_chain
from tenfold.sampling.convergence import log_convergence_warnings
from tenfold.sampling.density import ModelFunction, Point, density_graph, flatten, is_random
from tenfold.sampling.progress import Progress
from tenfold.sampling.request import Request
from tenfold.sampling.tasks import gather
from tenfold.sampling.trace import Recorder

_log = logging.getLogger("pymc")

# Any other value of these asks for PyMC's own sampler.
_DEFAULTS = {
    "step": None,
    "trace": None,
    "callback": None,
    "init": "auto",
    "return_inferencedata": True,
}
_USED = {
    *("nuts", "nuts_sampler", "nuts_sampler_kwargs", "target_accept", "idata_kwargs", "quiet"),
    *("progressbar_theme", "discard_tuned_samples", "compute_convergence_checks", "blas_cores"),
    "compile_kwargs",
}
_IGNORED_BY_NUTPIE = {"jitter_max_retries", "n_init", "keep_warning_stat", "mp_ctx"}


def sample(request: Request) -> DataTree | None:
    """None if the request or the model needs PyMC's step methods."""
    with as_default(request.mode):
        with _quick_graph_work():
            graph = density_graph(request.model) if _suits_nutpie(request) else None
        if graph:
            return _sample(request, graph)
    if request.options.get("nuts_sampler") == "nutpie":
        raise ValueError(
            "nutpie needs a differentiable model of continuous variables, and none of "
            f"{', '.join(_DEFAULTS)}. Leave nuts_sampler out to use PyMC's step methods."
        )
    return None


@contextmanager
def _quick_graph_work() -> Iterator[None]:
    """A quarter of PyTensor's time goes to the collector, and to a traceback for each node."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with pytensor.config.change_flags(traceback__limit=0):
            yield
    finally:
        if was_collecting:
            gc.enable()


def _suits_nutpie(request: Request) -> bool:
    options, model = request.options, request.model
    if (sampler := options.get("nuts_sampler")) not in (None, "nutpie", "pymc"):
        raise ValueError(f"nuts_sampler must be 'nutpie' or 'pymc', but got {sampler!r}")

    def best_method(rv: Any) -> type:
        return max(pm.step_methods.STEP_METHODS, key=lambda method: method._competence(rv, True))

    return (
        sampler != "pymc"
        and all(options.get(name, value) == value for name, value in _DEFAULTS.items())
        and all(issubclass(best_method(rv), pm.NUTS) for rv in model.free_RVs)
        and not is_random(model.replace_rvs_by_values(model.deterministics))
    )


def _nutpie_options(request: Request) -> dict[str, Any]:
    options = request.options
    unknown = options.keys() - _DEFAULTS.keys() - _USED - _IGNORED_BY_NUTPIE
    if unknown := unknown | options["compile_kwargs"].keys():
        raise TypeError(
            f"tenfold.sample got the unexpected arguments {', '.join(sorted(unknown))}. "
            "Options of the sampler go in nuts={...}."
        )
    chosen = {**(options.get("nuts_sampler_kwargs") or {}), **(options.get("nuts") or {})}
    if "target_accept" in options:
        if "target_accept" in chosen:
            raise ValueError("target_accept is given twice")
        chosen["target_accept"] = options["target_accept"]
    if not 0 < chosen.get("target_accept", 0.8) < 1:
        raise ValueError(f"target_accept must be between 0 and 1, not {chosen['target_accept']}")
    if "max_treedepth" in chosen:
        chosen["maxdepth"] = chosen.pop("max_treedepth")
    chosen["num_draws"] = request.draws
    if request.tune is not None:
        # nutpie cannot start without a tuning step.
        chosen["num_tune"] = max(request.tune, 1)
    return chosen


def _sample(request: Request, graph: list[Any]) -> DataTree:
    model, options = request.model, request.options
    nutpie_options, seeds = _nutpie_options(request), request.chain_seeds()
    settings = make_settings(nutpie_options, seeds[0]).as_dict()
    settings["settings"]["num_chains"] = request.chains
    tune = settings["settings"]["num_tune"]

    with _quick_graph_work():
        starts = _initial_points(request, seeds)
        centres = [flatten(model, point) for point in starts]
        if not centres[0].size:
            raise SamplingError("The model's free variables have no elements to sample.")
        density = ModelFunction(model, graph, starts[0], request.mode)
        # What is wrong with the model fails here, with its own error and before any waiting.
        density.as_density(centres[0])
        recorder = Recorder(request, starts[0])

    if not options.get("quiet"):
        _log.info(f"NUTS[nutpie on Tenfold]: {model.free_RVs}")
    began = time.perf_counter()
    try:
        chains = _run_chains(request, density, centres, nutpie_options, seeds, tune)
    except NoStartError as error:
        model.check_start_vals(starts)
        raise SamplingError(
            "No position near the initial point has a finite log density and a finite, non-zero "
            "gradient. Try initvals, or model.debug()."
        ) from error

    source = {
        "inference_library": "nutpie",
        "inference_library_version": nutpie_library().__version__,
    }
    trace = recorder.build(
        chains,
        posterior_attrs=source | {"tuning_steps": tune},
        stats_attrs=source | {"inference_library_settings": json.dumps(settings)},
    )
    trace["posterior"].attrs["sampling_time"] = time.perf_counter() - began
    recorder.add_log_densities(trace)
    sizes = trace["posterior"].sizes
    if sizes["draw"] < request.draws or sizes["chain"] < request.chains:
        _log.warning(f"Interrupted, with {sizes['chain']} chains of {sizes['draw']} draws.")
    if options.get("compute_convergence_checks", True) and not options.get("quiet"):
        log_convergence_warnings(trace, [rv.name for rv in model.free_RVs])
    return trace


def _initial_points(request: Request, seeds: list[int]) -> list[Point]:
    """Chains add their own jitter, which spares a random variable in the graph for each."""
    is_shared = not isinstance(request.initvals, list | tuple)
    functions = make_initial_point_fns_per_chain(
        model=request.model,
        overrides=dict(request.initvals or {}) if is_shared else request.chain_initvals(),
        chains=request.chains,
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return [function(seed) for function, seed in zip(functions, seeds, strict=True)]


def _run_chains(
    request: Request,
    density: ModelFunction,
    centres: list[np.ndarray],
    options: dict[str, Any],
    seeds: list[int],
    tune: int,
) -> list[Chain]:
    tasks = [(density, centre, options, seed) for centre, seed in zip(centres, seeds, strict=True)]
    theme = request.options.get("progressbar_theme")
    bars = NutpieProgressBarManager(request.chains, request.draws, request.progressbar, theme)
    progress = Progress(bars, tune + request.draws)
    if executor := request.executor:
        futures = [executor.submit(run_chain, *task) for task in tasks]
        with bars:
            return gather(futures, on_result=progress.show_finished)

    # These threads only wait, each for the Rust thread that runs its chain.
    stop = threading.Event()
    with bars, _shared_blas(request), ThreadPoolExecutor(request.cores) as pool:
        reporters = [
            progress.reporter(i) if request.progressbar else None for i in range(len(tasks))
        ]
        futures = [
            pool.submit(run_chain, *task, stop, reporters[i]) for i, task in enumerate(tasks)
        ]
        return gather(futures, stop)


@contextmanager
def _shared_blas(request: Request) -> Iterator[None]:
    """Chains that each call a threaded BLAS would fight over the cores."""
    cores = request.options.get("blas_cores", "auto")
    if cores is None or not _core.blas_is_loaded():
        yield
        return
    total = _core.default_thread_count() if cores == "auto" else cores
    with threadpool_limits(max(1, total // request.cores), user_api="blas"):
        yield
