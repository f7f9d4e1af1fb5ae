"""What the code cache saves a later process.

Run as `python -m benchmarks.code_cache [MODEL...]`.
"""

import gc
import multiprocessing
import os
import sys
import tempfile
import time

from benchmarks.density import build_density, compile_density
from benchmarks.models import MODELS
from benchmarks.report import duration
from tenfold import _core

LARGEST_ROWS = 20_000


def own_compile_time(name: str) -> tuple[float, int]:
    """Translation and the first call, without PyTensor's rewrites, and how many misses they had."""
    density = build_density(MODELS[name].build())
    maker = compile_density(density, "TENFOLD").maker
    gc.disable()
    start = time.perf_counter()
    maker.create()(density.point)
    return time.perf_counter() - start, _core.cache_status().misses


def main() -> None:
    names = sys.argv[1:] or [name for name, entry in MODELS.items() if entry.rows <= LARGEST_ROWS]
    print(f"{'model':28}{'first process':>15}{'second':>12}")
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as fresh_processes:
        for name in names:
            (cold, _), (cached, misses) = fresh_processes.map(own_compile_time, [name] * 2, 1)
            missed = f"  {misses} misses" if misses else ""
            print(f"{name:28}{duration(cold):>15}{duration(cached):>12}{missed}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TENFOLD_CACHE_DIR"] = empty
        main()
