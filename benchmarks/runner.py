"""Starts a worker in an environment that is the same for every back end."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.results import Measurement

_THREAD_COUNTS = (
    "TENFOLD_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# These override OpenBLAS's choice of kernels, or would keep a compiler's cache warm.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "JAX_COMPILATION_CACHE_DIR", "NUMBA_CACHE_DIR")


@dataclass(frozen=True)
class Job:
    suite: str
    backend: str
    cases: list[str]
    sizes: list[int]  # elements, for the single operations
    threads: int
    seconds: float  # of timing, for each measurement
    timeout: int  # for each case
    cache: str  # the folder for every compiler's cache
    cold: bool  # whether it is emptied before each case


def _environment(job: Job) -> dict[str, str]:
    flags = [os.environ.get("PYTENSOR_FLAGS"), f"base_compiledir={job.cache}"]
    return {
        **{name: value for name, value in os.environ.items() if name not in _UNSET},
        **dict.fromkeys(_THREAD_COUNTS, str(job.threads)),
        "PYTENSOR_FLAGS": ",".join(filter(None, flags)),
        "TENFOLD_CACHE_DIR": str(Path(job.cache, "xdg", "tenfold")),
        "XDG_CACHE_HOME": str(Path(job.cache, "xdg")),
        # Handing a call to another thread only costs JAX time when the caller waits for it.
        "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",
        # PyMC imports Arrow, whose allocator would start a thread in the process that forks.
        "JE_ARROW_MALLOC_CONF": "background_thread:false",
    }


def _confine(threads: int) -> None:
    """XLA has no setting for its thread count, and takes every core that it may run on."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])


def run(job: Job) -> Iterator[Measurement]:
    command = [sys.executable, "-m", "benchmarks.worker", json.dumps(asdict(job))]
    with subprocess.Popen(
        command,
        cwd=Path(__file__).parent.parent,
        env=_environment(job),
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: _confine(job.threads),
    ) as worker:
        assert worker.stdout is not None
        for line in worker.stdout:
            yield Measurement(**json.loads(line))
    if worker.returncode:
        raise RuntimeError(f"the {job.backend} back end did not start; its error is above")
