import os

import harness
import pytest


@pytest.fixture(autouse=True, scope="session")
def needs_mlx():
    # `make test` builds the modules and names the wheels, so there their absence is a failure.
    if "TENFOLD_MLX_WHEELS" in os.environ:
        assert harness.is_present("mlx")
    elif not harness.is_present("mlx"):
        pytest.skip("the MLX back end is not available here")
