"""The benchmark's PyMC models run natively and agree with PyTensor's Python mode."""

import warnings

import pytest

import tenfold
from benchmarks.density import build_density, compile_density, reference_values
from benchmarks.models import MODELS
from benchmarks.timing import TOLERANCE, relative_error

NAMES = [
    pytest.param(name, marks=[pytest.mark.slow] if entry.rows > 20_000 else [])
    for name, entry in MODELS.items()
]


@pytest.mark.parametrize("name", NAMES)
def test_density_and_gradient_agree_with_python_mode(name):
    density = build_density(MODELS[name].build())
    with warnings.catch_warnings():
        warnings.simplefilter("error", tenfold.FallbackWarning)
        function = compile_density(density, "TENFOLD")
        first = function(density.point)
    # A second call, after one elsewhere, shows anything that the workspace carries over.
    function(density.point / 2)
    second = function(density.point)

    expected = reference_values(density)
    assert relative_error(first, expected) < TOLERANCE
    assert relative_error(second, expected) < TOLERANCE
    assert [value.dtype for value in first] == [value.dtype for value in expected]
