"""Data for the models: posteriordb's sets where $POSTERIORDB has them, else seeded stand-ins."""

import json
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytensor
from numpy.random import Generator
from scipy.special import expit

type Columns = dict[str, Any]


def real(values: Any) -> np.ndarray:
    """`values` in floatX, so that data never widens a float32 model."""
    return np.asarray(values, dtype=pytensor.config.floatX)


def standardised(values: np.ndarray) -> np.ndarray:
    return real((values - values.mean(axis=0)) / values.std(axis=0))


def design(rng: Generator, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """A matrix of predictors, and a linear predictor of about unit scale to simulate from."""
    x = real(rng.normal(size=(rows, columns)))
    return x, x @ rng.normal(scale=0.7 / np.sqrt(columns), size=columns)


def coin_flips(rng: Generator, logit: np.ndarray) -> np.ndarray:
    return rng.binomial(1, expit(logit))


def categories(rng: Generator, logits: np.ndarray) -> np.ndarray:
    return np.argmax(logits + rng.gumbel(size=logits.shape), axis=-1)


def autoregression(rng: Generator, steps: int, persistence: float, scale: float) -> np.ndarray:
    series = rng.normal(scale=scale, size=steps)
    for t in range(1, steps):
        series[t] += persistence * series[t - 1]
    return series


def posteriordb_file(relative: str) -> Path | None:
    """A file under posteriordb's `posterior_database/`, or None where there is no such file."""
    root = os.environ.get("POSTERIORDB")
    path = Path(root, "posterior_database", relative) if root else None
    return path if path and path.exists() else None


def load(name: str) -> Columns:
    """The data set that posteriordb calls `name`. Indices count from one, as they do there."""
    if path := posteriordb_file(f"data/data/{name}.json.zip"):
        with zipfile.ZipFile(path) as archive:
            columns = json.loads(archive.read(f"{name}.json"))
    else:
        columns = _STAND_INS[name](np.random.default_rng(0))
    arrays = {key: np.asarray(value) for key, value in columns.items()}
    return {key: real(a) if a.dtype.kind == "f" else a for key, a in arrays.items()}


def _diamonds(rng: Generator) -> Columns:
    x, eta = design(rng, 5000, 24)
    return {"X": np.column_stack([np.ones(5000), x]), "Y": rng.normal(8 + eta, 0.2)}


def _election(rng: Generator) -> Columns:
    rows = 11566
    age, edu, state = (rng.integers(levels, size=rows) for levels in (4, 4, 51))
    previous = rng.uniform(0.3, 0.7, size=51)[state]
    return {
        "age": age + 1,
        "edu": edu + 1,
        "age_edu": 4 * age + edu + 1,
        "state": state + 1,
        "region_full": state % 5 + 1,
        "black": rng.binomial(1, 0.08, size=rows),
        "female": rng.binomial(1, 0.57, size=rows),
        "v_prev_full": previous,
        "y": rng.binomial(1, previous),
    }


def _lynx_and_hare(rng: Generator) -> Columns:
    phase = 0.66 * np.arange(21)[:, None] - np.array([1.5, 3.0])
    pelts = rng.lognormal(np.log([30, 15]) + 0.9 * np.cos(phase), 0.25)
    return {"y_init": pelts[0], "y": pelts[1:]}


def _motorcycle(rng: Generator) -> Columns:
    t = np.linspace(0, 1, 133)
    return {"Y": rng.normal(-100 * np.sin(12 * t) * np.exp(-20 * (t - 0.4) ** 2), 20)}


def _radon(rng: Generator) -> Columns:
    county = np.sort(rng.integers(386, size=12573))
    floor = rng.binomial(1, 0.3, size=county.size)
    level = rng.normal(1, 0.5, size=386)[county] - 0.6 * floor
    return {"county_idx": county + 1, "floor_measure": floor, "log_radon": rng.normal(level, 0.8)}


def _traffic(rng: Generator) -> Columns:
    # A triangular lattice has about as many neighbours to an area as the census tracts do.
    areas = np.arange(1, 1922)
    edges = np.concatenate([np.column_stack([areas[:-k], areas[k:]]) for k in (1, 43, 44)])
    population = rng.integers(10, 8000, size=areas.size)
    return {
        "node1": edges[:, 0],
        "node2": edges[:, 1],
        "E": population,
        "y": rng.poisson(0.002 * population),
        "scaling_factor": 0.7,
    }


def _wells(rng: Generator) -> Columns:
    x, eta = design(rng, 3020, 4)
    predictors = dict(zip(("dist", "arsenic", "educ", "assoc"), x.T, strict=True))
    return predictors | {"switched": coin_flips(rng, eta)}


# The columns that the models read, at the real sets' sizes.
_STAND_INS: dict[str, Callable[[Generator], Columns]] = {
    "arK": lambda rng: {"y": autoregression(rng, 200, 0.9, 0.15)},
    "diamonds": _diamonds,
    "eight_schools": lambda rng: {"y": rng.normal(8, 12, 8), "sigma": rng.uniform(9, 18, 8)},
    "election88": _election,
    "garch": lambda rng: {"y": 5 + 2 * rng.standard_t(5, 200), "sigma1": 0.5},
    "gp_pois_regr": lambda rng: {"x": np.arange(-10, 11, 2), "k": rng.poisson(30, 11)},
    "hmm_example": lambda rng: {"y": rng.normal(3 + 6 * (autoregression(rng, 100, 0.9, 1) > -1))},
    "hudson_lynx_hare": _lynx_and_hare,
    "irt_2pl": lambda rng: {"y": coin_flips(rng, rng.normal(size=100) - rng.normal(size=(20, 1)))},
    "low_dim_gauss_mix": lambda rng: {"y": rng.normal(rng.choice([-3, 3], 1000, p=[0.6, 0.4]))},
    "mcycle_gp": _motorcycle,
    "ovarian": lambda rng: {"x": rng.normal(size=(54, 1536)), "y": rng.binomial(1, 0.5, 54)},
    "radon_all": _radon,
    "traffic_accident_nyc": _traffic,
    "wells_data": _wells,
}
