"""Measures one case on one back end, in the calling process."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pytensor
import pytensor.sparse
import pytensor.tensor as pt
import scipy.sparse
from pytensor.compile.debug import profiling

from benchmarks.backends import BACKENDS
from benchmarks.density import build_density, compile_density, reference_values
from benchmarks.models import MODELS
from benchmarks.operations import OPERATIONS, Case
from benchmarks.pointer import time_pointer
from benchmarks.results import Measurement
from benchmarks.runner import Job
from benchmarks.timing import best_call_time, relative_error, watch_memory

_SEED = 7  # NumPy and PyTensor draw the same numbers from one seed
# Where its inputs happen to lie changes a simple loop's time by a tenth.
_PLACEMENTS = 3
_SLOW_CALL = 0.015


def measure_model(blank: Measurement, job: Job) -> Iterator[Measurement]:
    backend, entry = BACKENDS[job.backend], MODELS[blank.case]
    model = entry.build()
    density = build_density(model)
    result = replace(blank, size=entry.rows, group=entry.group)

    peak_memory = watch_memory()
    rewriting_before = profiling.total_graph_rewrite_time
    start = time.perf_counter()
    function = compile_density(density, backend.mode)
    call = backend.finished_call(function, density.point)
    call()
    result.compile = time.perf_counter() - start
    result.rewrite = profiling.total_graph_rewrite_time - rewriting_before
    result.nodes = len(function.maker.fgraph.apply_nodes)

    result.call = best_call_time(call, job.seconds)
    result.memory = peak_memory()
    function.trust_input = False
    result.checked_call = best_call_time(call, job.seconds / 4)
    reference = reference_values(density)
    result.error = relative_error(function(density.point), reference)
    if job.backend == "TENFOLD":
        result.pointer_call, values = time_pointer(model, density.point, job.seconds / 4)
        result.error = max(result.error, relative_error(values, reference))
    yield result


def _variable_like(array: Any) -> Any:
    if scipy.sparse.issparse(array):
        return pytensor.sparse.matrix(array.format, dtype=array.dtype.name)
    return pt.tensor(dtype=array.dtype, shape=(None,) * array.ndim)


def _pytensor_function(case: Case, arrays: list[np.ndarray], mode: str) -> Any:
    inputs = [_variable_like(array) for array in arrays]
    if case.random:
        rng = pytensor.shared(np.random.default_rng(_SEED))
        next_rng, output = case.graph(rng, *inputs)
        updates = {rng: next_rng}
    else:
        output, updates = case.graph(*inputs), {}
    return pytensor.function(inputs, [output], updates=updates, mode=mode, trust_input=case.trusted)


def _numpy_function(case: Case) -> Callable[..., Any]:
    return partial(case.numpy, np.random.default_rng(_SEED)) if case.random else case.numpy


def _numpy_call(case: Case, *arrays: np.ndarray) -> Callable[[], Any]:
    """PyTensor returns arrays of their own, so NumPy must copy its views."""
    call = partial(_numpy_function(case), *arrays)
    result = call()
    if any(np.may_share_memory(result, array) for array in arrays):
        return lambda: call().copy(order="K")
    return call


def _moved(array: Any) -> Any:
    """A copy with the same strides."""
    if scipy.sparse.issparse(array):
        return array.copy()
    backwards = tuple(axis for axis, stride in enumerate(array.strides) if stride < 0)
    return np.flip(np.flip(array, backwards).copy("K"), backwards) if backwards else array.copy("K")


def measure_operation(blank: Measurement, job: Job) -> Iterator[Measurement]:
    backend, case = BACKENDS[job.backend], OPERATIONS[blank.case]
    for size in (size for size in job.sizes if size <= case.largest):
        rng = np.random.default_rng(0)
        arrays = [make(rng, size) for make in case.inputs]
        result = replace(blank, size=size, group=case.family)
        if backend.mode:
            function = _pytensor_function(case, arrays, backend.mode)
            result.error = relative_error(function(*arrays), [_numpy_function(case)(*arrays)])
            call_on = partial(backend.finished_call, function)
        else:
            call_on = partial(_numpy_call, case)
        result.call = best_call_time(call_on(*arrays), job.seconds / _PLACEMENTS)
        copies = _PLACEMENTS - 1 if result.call < _SLOW_CALL else 0
        for moved in [[_moved(x) for x in arrays] for _ in range(copies)]:
            again = best_call_time(call_on(*moved), job.seconds / _PLACEMENTS)
            result.call = min(result.call, again)
        yield result


SUITES = {"models": measure_model, "operations": measure_operation}
