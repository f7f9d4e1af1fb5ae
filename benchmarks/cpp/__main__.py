"""Prints a Markdown table of the time to a first gradient, and of a call."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
import pymc as pm
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors

import tenfold  # noqa: F401 (registers the mode)
from benchmarks.cpp.jax_models import TWINS, Data, value_and_gradient
from benchmarks.density import build_density, compile_density
from benchmarks.models import MODELS
from benchmarks.timing import TOLERANCE, best_call_time, relative_error


def data_of(model: pm.Model, rows: int) -> Data:
    """The constants that have a row for each observation."""
    data = {}
    for variable in ancestors([*model.observed_RVs, *model.potentials]):
        if isinstance(variable, Constant) and np.shape(variable.data)[:1] == (rows,):
            data["group" if variable.data.dtype.kind in "iu" else "x"] = variable.data
    data["y"] = model.rvs_to_values[model["y"]].data if model.observed_RVs else data.pop("x")
    return {name: np.array(values, np.float64) for name, values in data.items()}


def run_cpp(program: Path, name: str, data: Data, seconds: float) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        for key, values in data.items():
            values.tofile(Path(folder, key))
        cold = {**os.environ, "TENFOLD_CACHE_MB": "0"}
        return json.loads(subprocess.check_output([program, name, folder, str(seconds)], env=cold))


def measure(program: Path, name: str, seconds: float) -> str:
    model = MODELS[name].build()
    density, data = build_density(model), data_of(model, MODELS[name].rows)
    point = density.point
    through_pytensor = compile_density(density, "TENFOLD")
    expected = through_pytensor(point)
    cpp = run_cpp(program, name, {**data, "point": point}, seconds)

    start = time.perf_counter()
    jitted = value_and_gradient(name, data)
    from_jax = jax.block_until_ready(jitted(point))
    jax_first = time.perf_counter() - start

    for results in (from_jax, [cpp["results"][0], cpp["results"][1:]]):
        if relative_error(results, expected) > TOLERANCE:
            raise SystemExit(f"the versions of {name} disagree")
    calls = [
        cpp["call"],
        best_call_time(lambda: through_pytensor(point), seconds),
        best_call_time(lambda: jax.block_until_ready(jitted(point)), seconds),
    ]
    cells = [f"{1e3 * first:.0f} ms" for first in (cpp["first"], jax_first)]
    return " | ".join([name, *cells, *(f"{1e6 * call:.1f} µs" for call in calls)])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cpp", description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/tenfold_models"))
    parser.add_argument("--seconds", type=float, default=1, help="how long each call is timed for")
    options = parser.parse_args()

    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    # JAX's start-up is left out of its time, though the C++ program's is not.
    jax.jit(jax.value_and_grad(lambda x: jax.numpy.exp(x).sum()))(np.ones(2))

    print("| Model | First gradient: C++ | JAX | Call: C++ | Through PyTensor | JAX |")
    print("|---" * 6 + "|")
    for name in TWINS:
        print(f"| {measure(options.program, name, options.seconds)} |", flush=True)


if __name__ == "__main__":
    main()
