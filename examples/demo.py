"""Samples a hierarchical model with Tenfold, then with PyMC's default, nutpie on Numba."""

import os
import tempfile
import time

import numpy as np
import nutpie  # noqa: F401  (imported here, so that neither side's time includes imports)
import pymc as pm
import pytensor
import pytensor.link.numba.dispatch

import tenfold

ROWS, GROUPS = 5_000, 50


def hierarchical_logistic_regression(rng: np.random.Generator) -> pm.Model:
    group = rng.integers(GROUPS, size=ROWS)
    x = rng.normal(size=ROWS)
    y = rng.logistic(rng.normal(size=GROUPS)[group] + 0.5 * x) > 0

    with pm.Model(coords={"group": range(GROUPS)}) as model:
        mean = pm.Normal("mean", 0, 2)
        scale = pm.HalfNormal("scale", 1)
        intercept = pm.Normal("intercept", mean, scale, dims="group")
        slope = pm.Normal("slope", 0, 2)
        pm.Bernoulli("y", logit_p=intercept[group] + slope * x, observed=y)
    return model


def main() -> None:
    model = hierarchical_logistic_regression(np.random.default_rng(0))
    print(f"A logistic regression of {ROWS:,} rows in {GROUPS} groups, with empty caches\n")
    rows = {}
    for name, sample in {"tenfold.sample": tenfold.sample, "pm.sample": pm.sample}.items():
        start = time.perf_counter()
        posterior = sample(model=model, draws=1000, tune=1000, chains=4, random_seed=1)["posterior"]
        seconds = time.perf_counter() - start
        estimates = [posterior[variable] for variable in ("mean", "scale", "slope")]
        rows[name] = seconds, "".join(f"{x.mean():9.3f} ± {x.std():.3f}" for x in estimates)

    print(f"\nWhat Tenfold runs for each gradient: {tenfold.explain(model)}\n")
    print(f"{'':16}{'time':>8}{'mean':>17}{'scale':>17}{'slope':>17}")
    for name, (seconds, estimates) in rows.items():
        print(f"{name:16}{seconds:6.2f} s{estimates}")
    print(f"{'speed-up':16}{rows['pm.sample'][0] / rows['tenfold.sample'][0]:7.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TENFOLD_CACHE_DIR"] = empty
        pytensor.config.numba__cache = False
        main()
