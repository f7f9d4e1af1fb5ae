"""What the tests of the MLX back end share."""

import os
import re
import subprocess
import sys
import textwrap

import harness

import tenfold

BOTH = ["mlx", "mlx-eager"]
EVERY_WAY = [*BOTH, "mlx-as-gpu"]
# A line of a plan that hands MLX one primitive.
_INSTRUCTION = re.compile(r"\] = (.*) of \(")


def agree(inputs, outputs, *calls, targets=BOTH, **keywords):
    return harness.agree(inputs, outputs, *calls, targets=targets, **keywords)


def eager(**options):
    return tenfold.mode("mlx", use_compile=False, **options)


def instructions(function):
    """What the newest variant hands MLX, as in "kernel mul add" or "view slice(-1) copy"."""
    return _INSTRUCTION.findall(function.vm.describe())


def release(function):
    """Of the library that is loaded."""
    return tuple(map(int, function.vm.describe().split()[1].split(".")))


def run_python(*arguments, timeout=120, **environment):
    """The output of a new interpreter, which must succeed."""
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def run_script(source, **environment):
    opening = "import numpy as np, pytensor, pytensor.tensor as pt, tenfold\n"
    return run_python("-c", opening + textwrap.dedent(source), **environment)
