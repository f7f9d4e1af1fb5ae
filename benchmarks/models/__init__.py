"""The benchmark's PyMC models, by family. `MODELS[name].build()` gives one."""

from benchmarks.models import gaussian_process, hierarchical, latent, regression, time_series
from benchmarks.models.registry import MODELS, Entry

__all__ = [
    "MODELS",
    "Entry",
    "gaussian_process",
    "hierarchical",
    "latent",
    "regression",
    "time_series",
]
