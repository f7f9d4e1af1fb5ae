"""A model's log density and gradient: the function that a sampler calls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import join_nonshared_inputs, rewrite_pregrad
from pytensor.compile.mode import Mode

from benchmarks.data import real


@dataclass(frozen=True)
class Density:
    position: pt.TensorVariable  # every unconstrained parameter, joined
    outputs: list[pt.TensorVariable]  # the log density and its gradient
    point: np.ndarray  # a position to evaluate them at


@pytensor.config.change_flags(mode="FAST_COMPILE", cxx="")
def build_density(model: pm.Model) -> Density:
    """The graph that PyMC's NUTS builds, and a seeded point near the model's initial one."""
    logp = rewrite_pregrad(model.logp())
    gradients = pytensor.grad(logp, model.value_vars)
    gradient = pt.concatenate([part.ravel() for part in gradients])

    initial = model.initial_point(random_seed=0)
    outputs, position = join_nonshared_inputs(initial, [logp, gradient], model.value_vars)

    # The initial point is mostly zeros, where many terms of a gradient vanish.
    centre = np.concatenate([initial[value.name].ravel() for value in model.value_vars])
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, size=centre.size)
    return Density(position, outputs, real(centre + jitter))


def compile_density(density: Density, mode: str | Mode) -> Any:
    """Compiles as PyMC does: failed parameter checks give -inf, and the input is trusted."""
    return pm.pytensorf.compile([density.position], density.outputs, mode=mode, trust_input=True)


@pytensor.config.change_flags(mode="FAST_COMPILE", cxx="")
def reference_values(density: Density) -> list[np.ndarray]:
    """The outputs at the density's point in PyTensor's Python mode, which starts no compiler."""
    mode = Mode(linker="py", optimizer="fast_run").excluding("fusion", "inplace")
    return compile_density(density, mode)(density.point)
