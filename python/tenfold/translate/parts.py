"""Objects that are made of tensors, such as sparse matrices and slices.

Such a value is a Python call that builds the object from its tensors. A translation takes the
tensors back off that call, so it runs only for an output or for an Op that runs in Python.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import singledispatch
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from pytensor.graph.basic import Variable
from pytensor.graph.type import Type

from tenfold import _core as ir
from tenfold._core import PYTHON_OBJECT, Boundary, Value

_OBJECT = Boundary.host_object(PYTHON_OBJECT)


class Parts(NamedTuple):
    """The tensors that an object is made of. Each boundary's filter reads one from the object."""

    noun: str
    boundaries: list[Boundary]
    build: Callable[[list[np.ndarray]], Any]

    def assemble(self, tensors: Sequence[Value]) -> Value:
        name, build = f"assemble {self.noun}", self.build
        return ir.call_python(name, lambda x: [build(x)], tensors, self.boundaries, [_OBJECT])[0]

    def split(self, value: Value) -> list[Value]:
        count = len(self.boundaries)
        return ir.python_operands(value, f"assemble {self.noun}") or ir.call_python(
            f"split {self.noun}", lambda given: given * count, [value], [_OBJECT], self.boundaries
        )


@singledispatch
def parts_of(type: Type) -> Parts | None:
    """Lets the inputs and constants of a type enter as tensors, which are not copied."""
    return None


def split_all(variables: Sequence[Variable], values: Iterable[Value]) -> list[Value]:
    """The values of these variables, with its tensors in place of each that has parts."""
    flat: list[Value] = []
    for x, value in zip(variables, values, strict=True):
        flat += parts.split(value) if (parts := parts_of(x.type)) else [value]
    return flat


def assemble_all(variables: Sequence[Variable], flat: Iterable[Value]) -> list[Value]:
    """The inverse of `split_all`."""
    rest = iter(flat)
    return [
        parts.assemble(list(islice(rest, len(parts.boundaries)))) if parts else next(rest)
        for parts in (parts_of(x.type) for x in variables)
    ]
