"""A model as functions of one flat, unconstrained position, with its data fixed."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np
import pymc as pm
import pytensor
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import Mode
from pytensor.gradient import NullTypeGradError
from pytensor.graph.basic import Variable
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.random.type import RandomType

from tenfold import _core

type Point = Mapping[str, np.ndarray]


def is_random(outputs: Sequence[Variable]) -> bool:
    return any(isinstance(x.type, RandomType) for x in graph_inputs(outputs))


def density_graph(model: pm.Model) -> list[Variable] | None:
    """The log density and its gradient for each value variable, unless NUTS cannot use them."""
    logp = rewrite_pregrad(model.logp())
    if is_random([logp]):
        return None
    try:
        return [logp, *pytensor.grad(logp, model.value_vars, disconnected_inputs="ignore")]
    except (NotImplementedError, NullTypeGradError):
        return None


class ModelFunction:
    """A function of a model's value variables. A pickle carries it already rewritten."""

    def __init__(
        self, model: pm.Model, outputs: Sequence[Variable], point: Point, mode: Mode
    ) -> None:
        self.shapes = [point[x.name].shape for x in model.value_vars]
        # PyMC reads `check_bounds` from the model of the context.
        with model:
            self.function = pm.compile(
                model.value_vars, list(outputs), mode=mode, on_unused_input="ignore"
            )

    def _with_data(self) -> _core.Function:
        """Shared variables become constants, so work on them alone is done once."""
        cells = enumerate(self.function.input_storage)
        return self.function.vm.function.prepare(
            {i: cell.storage[0] for i, cell in cells if i >= len(self.shapes)}
        )

    @cached_property
    def as_density(self) -> _core.Function:
        """From a position to the first output, and the others joined."""
        return _core.join_density(self._with_data(), self.shapes)

    @cached_property
    def over_rows(self) -> _core.Function:
        """From a matrix of positions to every output, with a leading axis."""
        return _core.map_positions(self._with_data(), self.shapes)

    # Process pools use the standard pickle, which refuses an Op that a closure defines.
    def __getstate__(self) -> bytes:
        return cloudpickle.dumps((self.shapes, self.function))

    def __setstate__(self, state: bytes) -> None:
        self.shapes, self.function = cloudpickle.loads(state)


def flatten(model: pm.Model, point: Point) -> np.ndarray:
    parts: list[Any] = [point[x.name].ravel() for x in model.value_vars]
    return np.concatenate(parts, dtype="float64")
