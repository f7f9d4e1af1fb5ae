"""Prints the tables of docs/math.md: `python -m scripts.math_table errors|speed [NAME...]`."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from scripts.math_cases import CASES, ROOTS, Array, Case
from scripts.math_errors import compile_case, draw

DTYPES = ["float64", "float32"]
TIMED_ELEMENTS = 4096


def rounded(error: float) -> str:
    if error > 1e6:
        return f"{error:.1e}".replace("e+0", "e").replace("e+", "e")
    return f"{error:.1f}" if error < 100 else f"{error:,.0f}"


def error_cells(case: Case, dtype: str, points: int) -> list[str]:
    sample = draw(case, dtype, points)
    error = sample.errors(compile_case(case, dtype)).max()
    mark = "" if error <= sample.allowed_error() else " (over the bound)"
    return [rounded(error) + mark, rounded(sample.peer_error())]


def nanoseconds_per_element(function: Callable[..., Any], arguments: list[Array]) -> float:
    """The best of the calls that fit in 30 ms."""
    function(*arguments)
    times, end = [], time.perf_counter() + 0.03
    while (start := time.perf_counter()) < end:
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times) * 1e9 / TIMED_ELEMENTS


def speed_cells(case: Case, dtype: str) -> list[str]:
    drawn = case.regions[0](np.random.default_rng(0), TIMED_ELEMENTS, np.finfo(dtype))
    arguments = [x.astype(dtype) for x in drawn]
    function = compile_case(case, dtype)
    function.trust_input = True
    with np.errstate(all="ignore"):
        return [f"{nanoseconds_per_element(f, arguments):.2f}" for f in (function, case.peer)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["errors", "speed"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--points", type=int, default=5000, help="in each region of a function")
    options = parser.parse_intermixed_args()
    print("| Function | float64 | Peer | float32 | Peer |\n|---|--:|--:|--:|--:|")
    is_speed = options.table == "speed"
    for case in CASES:
        if (options.names and case.name not in options.names) or (is_speed and case in ROOTS):
            continue
        cells = [case.label]
        for dtype in DTYPES:
            cells += (
                speed_cells(case, dtype) if is_speed else error_cells(case, dtype, options.points)
            )
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
