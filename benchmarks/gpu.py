"""Log densities and gradients on a GPU, beside hand-written JAX: `python -m benchmarks.gpu`.

Each model and dtype has a process. They compile side by side, and then time one at a time.
"""

import argparse
import ctypes
import functools
import json
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

# The processes share the GPU, so none may claim most of it.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

import tenfold
from benchmarks.density import build_density, compile_density
from benchmarks.gpu_models import GPU_MODELS, GpuModel, normal_density
from benchmarks.timing import best_call_time, relative_error

type Data = dict[str, np.ndarray]
type Row = dict[str, Any]

TOLERANCES = {"float64": 1e-9, "float32": 1e-3}
STREAMED_ELEMENTS = 2**28

jax.config.update("jax_enable_x64", True)


def tenfold_density(model: GpuModel, reproducible: bool) -> tuple[np.ndarray, Callable[..., Any]]:
    """A point, and a function from data to the density with that data fixed."""
    with pm.Model() as built:
        parameters = {
            name: pm.Normal(name, shape=shape) for name, shape in model.parameters.items()
        }
        sample = model.simulate(np.random.default_rng(0), 10)
        model.observe(**parameters, **{name: pm.Data(name, x) for name, x in sample.items()})
    density = build_density(built)
    function = compile_density(density, tenfold.mode("cuda", reproducible=reproducible))
    shared = list(enumerate(function.maker.fgraph.inputs))[1:]

    def with_data(data: Data) -> Any:
        fixed = {i: data[x.name].astype(x.dtype, copy=False) for i, x in shared}
        return function.vm.function.prepare(fixed)

    return density.point, with_data


def jax_density(model: GpuModel) -> Any:
    """The density and its gradient in one array, so that JAX needs only one transfer back."""

    def density(point: Any, data: Any) -> Any:
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in model.parameters.values()])
        parts = zip(model.parameters.items(), jnp.split(point, ends[:-1]), strict=True)
        parameters = {name: part.reshape(shape) for (name, shape), part in parts}
        return normal_density(point).sum() + model.likelihood(**parameters, **data).sum()

    return jax.jit(lambda point, data: jnp.hstack(jax.value_and_grad(density)(point, data)))


def _widened(data: Any) -> Any:
    return jax.tree.map(lambda x: x.astype("float64") if x.dtype.kind == "f" else x, data)


def measure(name: str, dtype: str, options: argparse.Namespace, turns: Any) -> list[Row]:
    barrier, lock = turns
    try:
        with pytensor.config.change_flags(floatX=dtype):
            return list(_measure_sizes(name, dtype, options, barrier, lock))
    except BaseException:
        barrier.abort()
        raise


def _measure_sizes(name: str, dtype: str, options: Any, barrier: Any, lock: Any) -> Any:
    model = GPU_MODELS[name]
    point, with_data = tenfold_density(model, options.reproducible)
    peer = jax_density(model)
    for rows in sorted(options.rows):
        barrier.wait()
        data = model.simulate(np.random.default_rng(rows), rows)
        start = time.perf_counter()
        ours = with_data(data)
        results = ours(point)
        setup = time.perf_counter() - start
        peer.lower(point, data).compile()
        exact = peer.lower(*jax.eval_shape(_widened, (point, data))).compile()
        barrier.wait()
        with lock:
            resident = jax.device_put(data)
            truth = np.split(np.asarray(exact(*_widened((point, resident)))), [1])
            call = functools.partial(peer, point, resident)
            peer_results = np.split(np.asarray(call()), [1])
            row = {
                "model": name,
                "dtype": dtype,
                "rows": rows,
                "tenfold": best_call_time(functools.partial(ours, point), options.seconds),
                "jax": best_call_time(lambda call=call: np.asarray(call()), options.seconds),
                "error": relative_error([results[0][None], results[1]], truth),
                "jax_error": relative_error(peer_results, truth),
                "setup": setup,
            }
            print(format_row(row), flush=True)
            yield row
            del ours, resident, call, data


def format_row(row: Row) -> str:
    return (
        "{model:22} {dtype} {rows:6.0e} {ours:9.1f} us  JAX {theirs:9.1f} us {ratio:6.1f}x  "
        "errors {error:.0e} {jax_error:.0e}  set-up {setup:.1f} s"
    ).format(ours=1e6 * row["tenfold"], theirs=1e6 * row["jax"], ratio=speedup(row), **row)


def speedup(row: Row) -> float:
    return row["jax"] / row["tenfold"]


def copy_bandwidth(seconds: float) -> float:
    """Bytes read and written in a second by the driver's own copy, on the first device."""
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    arrays = [jax.random.normal(jax.random.key(i), (STREAMED_ELEMENTS,)) for i in range(2)]
    pointers = [ctypes.c_void_p(x.block_until_ready().unsafe_buffer_pointer()) for x in arrays]
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)

    def copy() -> None:
        size = ctypes.c_size_t(arrays[0].nbytes)
        if driver.cuMemcpyDtoD_v2(*pointers, size) or driver.cuCtxSynchronize():
            raise RuntimeError("the driver's copy failed")

    return 2 * arrays[0].nbytes / best_call_time(copy, seconds)


def streaming_bandwidth(dtype: str, seconds: float) -> float:
    """Bytes read in a second by an elementwise graph and its sum, on arrays of the device."""
    x, y = pt.vector("x", dtype=dtype), pt.vector("y", dtype=dtype)
    function = pytensor.function([x, y], ((x - y) ** 2 + abs(x)).sum(), mode="TENFOLD_CUDA")
    a, b = (jax.random.normal(jax.random.key(i), (STREAMED_ELEMENTS,), dtype) for i in range(2))
    np.testing.assert_allclose(function(a, b), ((a - b) ** 2 + abs(a)).sum(), TOLERANCES[dtype])
    return 2 * a.nbytes / best_call_time(lambda: function(a, b), seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", choices=GPU_MODELS, default=list(GPU_MODELS))
    parser.add_argument("--dtypes", nargs="+", choices=TOLERANCES, default=list(TOLERANCES))
    parser.add_argument(
        "--rows", nargs="+", type=lambda n: int(float(n)), default=[10**4, 10**6, 10**8]
    )
    parser.add_argument("--seconds", type=float, default=0.15, help="for each timing")
    parser.add_argument("--reproducible", action="store_true")
    parser.add_argument("--no-streaming", action="store_true")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()

    cases = [(name, dtype) for dtype in options.dtypes for name in options.models]
    context = multiprocessing.get_context("spawn")
    # JAX keeps the memory that it has used, so a process must end when its work does.
    pool = ProcessPoolExecutor(len(cases), context, max_tasks_per_child=1)
    with context.Manager() as manager, pool:
        turns = manager.Barrier(len(cases)), manager.Lock()
        jobs = [pool.submit(measure, *case, options, turns) for case in cases]
    # The others' broken barrier would hide the failure that broke it.
    jobs.sort(key=lambda job: "Barrier" in type(job.exception()).__name__)
    rows = [row for job in jobs for row in job.result()]
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))
    ratios = [speedup(row) for row in rows]
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.2f}x")
    if not options.no_streaming:
        copied = copy_bandwidth(options.seconds)
        for dtype in options.dtypes:
            rate = streaming_bandwidth(dtype, options.seconds)
            print(f"streaming {dtype}: {rate / 1e9:.0f} GB/s, {rate / copied:.0%} of a copy's")
    if wrong := [row for row in rows if not row["error"] <= TOLERANCES[row["dtype"]]]:
        raise SystemExit("wrong results:\n" + "\n".join(map(format_row, wrong)))


if __name__ == "__main__":
    main()
