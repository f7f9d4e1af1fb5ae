"""The benchmark models, against the CPU back end."""

import re

import pytensor
import pytest
from mlx_checks import eager

pytest.importorskip("pymc")

from benchmarks.density import build_density, compile_density
from benchmarks.models import MODELS
from benchmarks.timing import relative_error

QUICK = {"eight_schools", "gp_exact", "negative_binomial", "media_mix", "garch"}
FACTORISATIONS = {"cholesky", "lu", "solve", "solve_triangular", "inverse", "batched_call"}


def models(quick):
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in MODELS]


def compiled_and_checked(name, mode, tolerance):
    density = build_density(MODELS[name].build())
    function = compile_density(density, mode)
    wanted = compile_density(density, "TENFOLD")(density.point)
    assert relative_error(function(density.point), wanted) < tolerance
    return function


@pytest.mark.parametrize("name", models({"eight_schools", "radon"}))
def test_float64_agrees(name):
    compiled_and_checked(name, "TENFOLD_MLX", 1e-9)


@pytest.mark.parametrize("name", models(QUICK))
def test_float32_runs_wholly_in_mlx(name):
    # Even under floatX, PyMC computes some terms in float64.
    mode = eager(device="cpu-as-gpu", auto_cast_unsupported=True, warn=lambda _: None)
    with pytensor.config.change_flags(floatX="float32"):
        plan = compiled_and_checked(name, mode, 1e-4).vm.describe()
    assert set(re.findall(r"\bcall (\w+)", plan)) <= FACTORISATIONS
    # Each loop brings its body, and ends the segment before it. Otherwise only length ends one.
    lengths = [block.count("\n") for block in plan.split("segment")[1:]]
    assert sum(length < 400 for length in lengths) <= 1 + 2 * plan.count("loop ")
    assert plan.count("wait for") <= plan.count("loop ")
