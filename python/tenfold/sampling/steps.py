"""Sampling with PyMC's own step methods, on functions that Tenfold compiles."""

from typing import Any

import cloudpickle
import numpy as np
import pymc as pm
import xarray
from pymc.stats.convergence import log_warnings, run_convergence_checks
from xarray import DataTree

from tenfold.modes import as_default
from tenfold.sampling.request import Request
from tenfold.sampling.tasks import gather


def sample(request: Request) -> DataTree:
    arguments = {
        **request.options,
        "model": request.model,
        "draws": request.draws,
        "tune": request.tune,
        "var_names": request.var_names,
        "nuts_sampler": "pymc",
    }
    # A device that this process has used is of no use to a forked child.
    if request.mode.linker.backend in ("mlx", "cuda") and not arguments.get("mp_ctx"):
        arguments["mp_ctx"] = "spawn"
    # Traces and initial points compile in the default mode, whatever `compile_kwargs` says.
    with as_default(request.mode):
        if request.executor:
            return _sample_on_executor(request, arguments)
        return pm.sample(
            chains=request.chains,
            cores=request.cores,
            random_seed=request.random_seed,
            initvals=request.initvals,
            progressbar=request.progressbar,
            **arguments,
        )


def _run_chain(pickled: bytes) -> DataTree:
    """Each task unpickles a model of its own, since step methods and generators hold state."""
    mode, arguments = cloudpickle.loads(pickled)
    with as_default(mode):
        return pm.sample(**arguments)


def _sample_on_executor(request: Request, arguments: dict[str, Any]) -> DataTree:
    assert request.executor is not None
    if arguments.get("trace") is not None or not arguments.get("return_inferencedata", True):
        raise ValueError("an executor cannot be combined with trace or return_inferencedata=False")
    alone = {"chains": 1, "cores": 1, "quiet": True, "compute_convergence_checks": False}
    tasks = [
        (request.mode, arguments | alone | {"random_seed": seed, "initvals": initvals})
        for seed, initvals in zip(request.chain_seeds(), request.chain_initvals(), strict=True)
    ]
    parts = gather([request.executor.submit(_run_chain, cloudpickle.dumps(t)) for t in tasks])
    # A chain that Ctrl-C reached is shorter than the others.
    longest = max(part["posterior"].sizes["draw"] for part in parts)
    parts = [part for part in parts if part["posterior"].sizes["draw"] == longest]

    groups = {}
    for name, group in parts[0].children.items():
        groups[name] = group.to_dataset()
        if "chain" in group.dims:
            joined = xarray.concat([part[name].to_dataset() for part in parts], "chain")
            groups[name] = joined.assign_coords(chain=np.arange(len(parts)))
    trace = DataTree.from_dict(groups)
    if arguments.get("compute_convergence_checks", True) and not arguments.get("quiet"):
        log_warnings(run_convergence_checks(trace, request.model))
    return trace
