"""The warnings that PyMC gives after sampling, from diagnostics computed natively."""

import logging
from collections.abc import Sequence

import numpy as np
from xarray import DataTree

from tenfold import _core

_log = logging.getLogger("pymc.stats.convergence")

# PyMC's thresholds.
_FEWEST_DRAWS = 100
_FEWEST_CHAINS = 4
_LARGEST_RHAT = 1.01
_LEAST_ESS_PER_CHAIN = 100
_MOST_DRAWS_AT_FULL_DEPTH = 0.05


def log_convergence_warnings(trace: DataTree, names: Sequence[str]) -> None:
    posterior, stats = trace.children["posterior"].dataset, trace.children["sample_stats"].dataset
    chains, draws = posterior.sizes["chain"], posterior.sizes["draw"]
    if divergences := int(stats["diverging"].values.sum()):
        _log.error(
            f"There were {divergences} divergences after tuning. "
            "Increase `target_accept` or reparameterize."
        )
    if "maxdepth_reached" in stats:
        counts = stats["maxdepth_reached"].values.sum(axis=1)
        for chain in np.flatnonzero(counts > _MOST_DRAWS_AT_FULL_DEPTH * draws):
            _log.warning(
                f"Chain {chain} reached the maximum tree depth. "
                "Increase `max_treedepth` or `target_accept`, or reparameterize."
            )
    if draws < _FEWEST_DRAWS:
        _log.info(f"{draws} draws per chain are too few to check convergence.")
        return
    if chains < _FEWEST_CHAINS:
        _log.info(f"Convergence checks are reliable only with {_FEWEST_CHAINS} chains or more.")

    unmixed, scarce = [], []
    for name in (name for name in names if name in posterior):
        values = np.ascontiguousarray(posterior[name].values, "float64")
        rhats, sizes = _core.convergence(values.reshape(chains, draws, -1))
        if any(rhat > _LARGEST_RHAT for rhat in rhats):
            unmixed.append(name)
        if any(size < _LEAST_ESS_PER_CHAIN * chains for size in sizes):
            scarce.append(name)
    if unmixed:
        _log.warning(
            f"The rhat statistic is larger than {_LARGEST_RHAT} for {', '.join(unmixed)}, "
            "so the chains have not mixed."
        )
    if scarce:
        _log.error(
            f"The effective sample size per chain is smaller than {_LEAST_ESS_PER_CHAIN} for "
            f"{', '.join(scarce)}, which is too few to trust estimates or rhat."
        )
