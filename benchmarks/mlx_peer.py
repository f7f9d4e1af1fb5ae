"""Tenfold's MLX back end beside PyTensor's, on the same MLX.

    python -m benchmarks.mlx_peer operations
    python -m benchmarks.mlx_peer models [core | NAME ...]

Both sides use `trust_input`, and each call is timed until its results exist. The two take turns,
so that a busy spell of the machine falls on both.
"""

import argparse
import statistics
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode, get_mode
from pytensor.link.mlx.linker import MLXLinker

import tenfold
from benchmarks.density import build_density, compile_density, reference_values
from benchmarks.models import MODELS
from benchmarks.timing import best_call_time, relative_error

_TURNS = 5
# Of float32 against PyTensor's Python mode, which totals in float64.
_TOLERANCE = 1e-3

type Call = Callable[[], Any]


def _peer_mode(use_compile: bool) -> Mode:
    return Mode(MLXLinker(use_compile=use_compile), get_mode("MLX").provided_optimizer)


def _race(ours: Call, theirs: Call, seconds: float) -> tuple[float, float]:
    turns = [
        [best_call_time(call, seconds / _TURNS) for call in (ours, theirs)] for _ in range(_TURNS)
    ]
    our_time, their_time = np.min(turns, axis=0)
    return our_time, their_time


def _row(label: str, ours: float, theirs: float) -> str:
    return f"| {label} | {ours * 1e6:,.1f} | {theirs * 1e6:,.1f} | {theirs / ours:.2f} |"


def _finished(function: Callable[..., Any], argument: Any) -> Any:
    results = function(argument)
    mx.eval(results)
    return results


def _operations() -> Iterator[tuple[str, Callable[[Any], Any], np.ndarray]]:
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(128, 256)).astype("float32")
    yield "cast int32 to float32", lambda x: x.astype("float32"), (100 * matrix).astype("int32")
    yield "cast float32 to int32", lambda x: x.astype("int32"), 100 * matrix
    yield "expand_dims", lambda x: x[None, :, None, :], matrix
    yield "argmax", lambda x: x.argmax(axis=1), rng.normal(size=(128, 1024, 16)).astype("float32")


def time_operations(seconds: float) -> None:
    print("| Operation | Tenfold, µs | PyTensor, µs | Speed-up |\n|---|---|---|---|")
    for name, operation, data in _operations():
        x = pt.tensor("x", dtype=data.dtype.name, shape=(None,) * data.ndim)
        for use_compile in (True, False):
            modes = (
                tenfold.mode("mlx", use_compile=use_compile, outputs="mlx"),
                _peer_mode(use_compile),
            )
            functions = [
                pytensor.function([x], operation(x), mode=mode, trust_input=True) for mode in modes
            ]
            for source, argument in (("NumPy", data), ("MLX", mx.array(data))):
                ours, theirs = (partial(_finished, f, argument) for f in functions)
                for call in (ours, theirs):
                    np.testing.assert_array_equal(np.asarray(call()), operation(data))
                label = f"{name}, {'compiled' if use_compile else 'eager'}, {source} input"
                print(_row(label, *_race(ours, theirs, seconds)), flush=True)


def time_models(names: Sequence[str], seconds: float) -> None:
    print("| Model, float32 | Tenfold, µs | PyTensor, µs | Speed-up |\n|---|---|---|---|")
    speed_ups = []
    for name in names:
        with pytensor.config.change_flags(floatX="float32"):
            density = build_density(MODELS[name].build())
            expected = reference_values(density)
            ours = partial(compile_density(density, "TENFOLD_MLX"), density.point)
            error = relative_error(ours(), expected)
            assert error < _TOLERANCE, f"{name}: Tenfold is off by {error:.1e}"
            try:
                theirs = partial(_finished, compile_density(density, "MLX"), density.point)
                error = relative_error([np.asarray(result) for result in theirs()], expected)
                fault = None if error < _TOLERANCE else f"off by {error:.0e}"
            except Exception as refusal:
                fault = type(refusal).__name__
        if fault:
            print(
                f"| {name} | {best_call_time(ours, seconds) * 1e6:,.1f} | {fault} | |", flush=True
            )
            continue
        our_time, their_time = _race(ours, theirs, seconds)
        speed_ups.append(their_time / our_time)
        print(_row(name, our_time, their_time), flush=True)
    if speed_ups:
        mean = statistics.geometric_mean(speed_ups)
        print(
            f"\nOn {len(speed_ups)} models: geometric mean {mean:.2f}, least {min(speed_ups):.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Tenfold's MLX back end beside PyTensor's.")
    parser.add_argument("suite", choices=["operations", "models"])
    parser.add_argument("names", nargs="*", help='models, or "core"; all of them by default')
    parser.add_argument("--seconds", type=float, default=0.5, help="to time each side for")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"MLX {mx.__version__} on {mx.default_device()}\n")
    if arguments.suite == "operations":
        time_operations(arguments.seconds)
    elif arguments.names == ["core"]:
        time_models([name for name, entry in MODELS.items() if entry.core], arguments.seconds)
    else:
        time_models(arguments.names or list(MODELS), arguments.seconds)


if __name__ == "__main__":
    main()
