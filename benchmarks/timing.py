"""How a call is timed, how memory is read and how two results are compared."""

import ctypes
import gc
import re
import sys
import time
from collections.abc import Callable, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

TOLERANCE = 1e-9
_BATCH_SECONDS = 0.002
_LEAST_BATCHES = 5
_LONG_CALL = 0.1  # seconds; beside this, noise is small


def _seconds_per_call(call: Callable[[], Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in repeat(None, calls):
        call()
    return (time.perf_counter() - start) / calls


def best_call_time(call: Callable[[], Any], seconds: float) -> float:
    """Seconds per call in the fastest of many short batches, since noise only ever adds time."""
    calls = 1
    while (best := _seconds_per_call(call, calls)) * calls < _BATCH_SECONDS:
        calls *= 2
    end = time.perf_counter() + seconds
    batches = 1
    least = _LEAST_BATCHES if best < _LONG_CALL else 2
    while batches < least or time.perf_counter() < end:
        best = min(best, _seconds_per_call(call, calls))
        batches += 1
    return best


def relative_error(results: Sequence[Any], expected: Sequence[Any]) -> float:
    """The largest error of any output, relative to that output's norm. NaN counts as infinite."""
    worst = 0.0
    for result, truth in zip(results, expected, strict=True):
        if np.shape(result) != np.shape(truth):
            return np.inf
        wide = np.result_type(truth, np.float64)
        distance = np.linalg.norm(np.asarray(result, wide) - truth)
        error = distance / (np.linalg.norm(np.asarray(truth, wide)) or 1)
        worst = max(worst, np.inf if np.isnan(error) else float(error))
    return worst


def _status_bytes(field: str) -> int:
    match = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert match is not None
    return 1024 * int(match[1])


def resident_bytes() -> int:
    """Less what the allocator holds free. Linux only."""
    ctypes.CDLL(None).malloc_trim(0)
    return _status_bytes("VmRSS")


def watch_memory() -> Callable[[], int | None]:
    """Gives a function for the peak resident bytes above today's. Only Linux can reset a peak."""
    gc.collect()
    if sys.platform != "linux":
        return lambda: None
    # Otherwise the heap that building the model freed would hide the back end's first megabytes.
    start = resident_bytes()
    Path("/proc/self/clear_refs").write_text("5")
    return lambda: _status_bytes("VmHWM") - start
