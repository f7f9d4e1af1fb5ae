"""Compiles a hierarchical model's log density and gradient with Tenfold and with Numba."""

import time
import timeit
from functools import partial

import numpy as np
import pymc as pm
import pytensor
import pytensor.link.numba.dispatch  # so that Numba's import is not counted as compile time

import tenfold  # noqa: F401  (registers the mode "TENFOLD")

ROWS, GROUPS = 10_000, 100


def hierarchical_logistic_regression(rng: np.random.Generator) -> pm.Model:
    group = rng.integers(GROUPS, size=ROWS)
    x = rng.normal(size=ROWS)
    y = rng.logistic(rng.normal(size=GROUPS)[group] + 0.5 * x) > 0

    with pm.Model() as model:
        means = pm.Normal("means", 0, 2, shape=2)
        scales = pm.HalfNormal("scales", 1, shape=2)
        intercepts = pm.Normal("intercepts", means[0], scales[0], shape=GROUPS)
        slopes = pm.Normal("slopes", means[1], scales[1], shape=GROUPS)
        pm.Bernoulli("y", logit_p=intercepts[group] + slopes[group] * x, observed=y)
    return model


def main() -> None:
    pytensor.config.numba__cache = False
    rng = np.random.default_rng(0)
    model = hierarchical_logistic_regression(rng)
    start_point = model.initial_point()
    outputs, position = pm.pytensorf.join_nonshared_inputs(
        start_point, [model.logp(), model.dlogp()], model.value_vars
    )
    point = rng.normal(scale=0.5, size=sum(value.size for value in start_point.values()))

    print(f"Log density and gradient of a logistic regression: {ROWS:,} rows in {GROUPS} groups\n")
    print(f"{'':10}{'compile':>12}{'call':>12}{'log density':>22}")
    measured = {}
    for mode in ("TENFOLD", "NUMBA"):
        start = time.perf_counter()
        function = pm.pytensorf.compile([position], outputs, mode=mode, trust_input=True)
        logp, gradient = function(point)
        compile_time = time.perf_counter() - start
        call_time = min(timeit.repeat(partial(function, point), number=100, repeat=30)) / 100
        print(f"{mode:10}{compile_time:10.2f} s{call_time * 1e6:9.1f} µs{logp:22.10f}")
        measured[mode] = np.array([compile_time, call_time]), logp, gradient

    (our_times, *ours), (their_times, *theirs) = measured.values()
    print("{:10}{:11.1f}x{:11.1f}x".format("speed-up", *their_times / our_times))
    errors = [np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(ours, theirs, strict=True)]
    print("\nRelative difference: {:.1e} in the density, {:.1e} in the gradient".format(*errors))


if __name__ == "__main__":
    main()
