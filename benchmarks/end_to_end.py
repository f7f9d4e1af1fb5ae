"""Times whole calls of PyMC's interface, compiling included, in the calling process."""

import importlib
import logging
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
from pytensor.compile.mode import get_mode

import tenfold
from benchmarks.backends import BACKENDS
from benchmarks.comparison import is_ours
from benchmarks.models import MODELS
from benchmarks.results import Measurement
from benchmarks.runner import Job
from benchmarks.workflows import ROWS, WORKFLOWS, make_problem
from tenfold import _core
from tenfold.modes import as_default

LARGEST_SAMPLED_ROWS = 10_000

# PyMC imports these on first use. Tenfold needs fewer, but no import is timed.
LATE_IMPORTS = ("nutpie", "arviz", "pytensor.link.c.exceptions", "tenfold.sampling.nuts")


def load_late_imports() -> None:
    for module in LATE_IMPORTS:
        importlib.import_module(module)
    logging.getLogger("pymc").setLevel(logging.CRITICAL)


def measure_sampling(blank: Measurement, job: Job) -> Iterator[Measurement]:
    entry = MODELS[blank.case]
    model, mode = entry.build(), BACKENDS[job.backend].mode
    settings = {"draws": 1000, "tune": 1000, "chains": 4, "cores": job.threads, "random_seed": 1}
    start = time.perf_counter()
    if is_ours(job.backend):
        backend = get_mode(mode).linker.backend
        trace = tenfold.sample(model, backend=backend, progressbar=False, **settings)
    else:
        trace = pm.sample(
            model=model, backend=mode, nuts_sampler="nutpie", progressbar=False, **settings
        )
    whole = time.perf_counter() - start

    posterior = trace["posterior"]
    draws = [posterior[rv.name].values.reshape(4, 1000, -1) for rv in model.free_RVs]
    _, sizes = _core.convergence(np.concatenate(draws, axis=-1, dtype="float64"))
    sampling = posterior.attrs["sampling_time"]
    yield replace(
        blank,
        size=entry.rows,
        group=entry.group,
        call=whole,
        compile=whole - sampling,
        per_effective_draw=sampling / float(np.nanmin(sizes)),
    )


def measure_workflow(blank: Measurement, job: Job) -> Iterator[Measurement]:
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        problem = make_problem()
    mode = get_mode(BACKENDS[job.backend].mode)
    with as_default(mode) if is_ours(job.backend) else pytensor.config.change_flags(mode=mode):
        start = time.perf_counter()
        WORKFLOWS[blank.case](problem)
        yield replace(blank, size=ROWS, call=time.perf_counter() - start)


SUITES = {"sampling": measure_sampling, "workflows": measure_workflow}
