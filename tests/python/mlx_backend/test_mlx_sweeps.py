"""Other tests, run again under another release of MLX or in more ways."""

import os
from pathlib import Path

import pytest
from mlx_checks import run_python

HERE = Path(__file__).parent
OLDEST = "0.31.2"


def under(release):
    wheels = os.environ.get("TENFOLD_MLX_WHEELS")
    if not wheels:
        pytest.skip("TENFOLD_MLX_WHEELS does not name the folder that the build unpacked MLX in")
    folders = [str(Path(wheels, release)), os.environ.get("PYTHONPATH", "")]
    environment = {"PYTHONPATH": os.pathsep.join(folders)}
    assert release in run_python("-c", "import mlx.core as m; print(m.__version__)", **environment)
    return environment


def run_tests(*arguments, **environment):
    options = ["-q", "-p", "no:cacheprovider", "-m", "not slow", "--ignore", __file__]
    run_python("-m", "pytest", *options, *map(str, arguments), timeout=3600, **environment)


def test_oldest_release():
    files = [HERE / f"test_mlx_{topic}.py" for topic in ("lowering", "arrays")]
    run_tests(*files, **under(OLDEST))


@pytest.mark.slow
@pytest.mark.parametrize("release", [OLDEST, "0.32.5"])
def test_every_test_compiled(release):
    run_tests(HERE.parent, TENFOLD_TEST_TARGETS="mlx", **under(release))
