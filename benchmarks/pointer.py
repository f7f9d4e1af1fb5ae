"""The function pointer that the sampler calls: no Python on the way, and the model's data fixed."""

import ctypes
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from benchmarks.timing import best_call_time

_BATCH_SECONDS = 0.01
_Evaluate = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, *[ctypes.c_void_p] * 4)


def _repeat(evaluate: Any, calls: int, x: Any, gradient: Any, density: Any, context: int) -> None:
    for _ in range(calls):
        evaluate(x.size, x.ctypes.data, gradient.ctypes.data, density.ctypes.data, context)


def time_pointer(model: pm.Model, point: np.ndarray, seconds: float) -> tuple[float, list[Any]]:
    """Seconds for each call, and the density and the gradient that it gives."""
    # Imported here, so that they take no part in the other back ends' figures.
    import numba

    import tenfold
    from tenfold import _core
    from tenfold.sampling.density import ModelFunction, density_graph

    outputs = density_graph(model)
    assert outputs is not None
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        initial = model.initial_point(random_seed=0)
    chain = _core.ChainDensity(ModelFunction(model, outputs, initial, tenfold.mode()).as_density)
    evaluate, gradient, density = _Evaluate(chain.EVALUATE), np.empty_like(point), np.empty(1)

    # A compiled loop stands for the sampler. A long batch hides what entering it costs.
    repeat = numba.njit(_repeat)

    def time_batch(calls: int, seconds: float) -> float:
        arguments = (evaluate, calls, point, gradient, density, chain.address)
        repeat(*arguments)
        return best_call_time(lambda: repeat(*arguments), seconds) / calls

    calls = 1 + int(_BATCH_SECONDS / time_batch(1, 0))
    return time_batch(calls, seconds), [density[0], gradient]
