"""Checks that memory stays flat over many calls, and over many functions compiled and dropped."""

import argparse
import gc
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode

import tenfold
from benchmarks.timing import resident_bytes

_READINGS = 10
#: The second half of a run may add this much, which is the allocator's own drift.
_SLACK_BYTES = 1 << 20


def _density_compiler() -> Callable[[float], Any]:
    """For a checked density and its gradient, with a gather, a routine and code for each scale."""
    x, groups, scale = pt.vector("x"), pt.lvector("groups"), pt.scalar("scale")
    terms = scale * x[groups] - pt.cumsum(x)[groups]
    value = pt.switch(pt.all(terms < 50), terms, -np.inf).sum()
    outputs = [value, pytensor.grad(value, x)]
    # PyTensor's rewrites would take most of the time, and are not what is measured.
    mode = Mode(tenfold.mode().linker, optimizer=None)
    return lambda number: pytensor.function(
        [x, groups], outputs, givens={scale: np.float64(number)}, mode=mode
    )


def _is_flat(what: str, count: int, step: Callable[[int], object]) -> bool:
    readings = []
    for part in np.array_split(np.arange(count), _READINGS):
        for i in range(part[0], part[-1] + 1):
            step(i)
        gc.collect()
        readings.append(resident_bytes())
    print(f"{count:,} {what}, resident MB after each tenth:")
    print(" ".join(f"{reading / 2**20:.1f}" for reading in readings), flush=True)
    return readings[-1] - readings[_READINGS // 2 - 1] <= _SLACK_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory", description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--functions", type=int, default=2000)
    options = parser.parse_args()
    os.environ["TENFOLD_CACHE_MB"] = "0"

    groups = np.arange(200) % 20
    points = [np.linspace(0, 1, 20), np.linspace(0, 1, 21), np.full(20, -50.0)]
    density = _density_compiler()
    function = density(1)

    def call(i: int) -> None:
        """Shapes alternate. Now and then the density's check fails, or an index is out of range."""
        function(points[2 if i % 100 == 0 else i % 2], groups)
        if i % 1000 == 0:
            try:
                function(points[0][:5], groups)
            except IndexError:
                return
            raise AssertionError("the index was not checked")

    calls_are_flat = _is_flat("calls", options.calls, call)
    functions_are_flat = _is_flat(
        "functions", options.functions, lambda i: density(1.5 + i / 1e4)(points[0], groups)
    )
    sys.exit(0 if calls_are_flat and functions_are_flat else "Memory grew.")


if __name__ == "__main__":
    main()
