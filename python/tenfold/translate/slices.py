"""Slices as values. The parts are the start, stop and step, and which of the three are given."""

import operator

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.tensor.type_other import MakeSlice, SliceType

from tenfold import _core as ir
from tenfold._core import Boundary, Value
from tenfold.translate.parts import Parts, parts_of
from tenfold.translate.registry import translates

_FAR = np.iinfo(np.int64).max


def _read_numbers(given: slice) -> np.ndarray:
    numbers = (operator.index(x or 0) for x in (given.start, given.stop, given.step))
    return np.array([max(-_FAR, min(x, _FAR)) for x in numbers], np.int64)


def _read_presence(given: slice) -> np.ndarray:
    return np.array([x is not None for x in (given.start, given.stop, given.step)])


def _build(tensors: list[np.ndarray]) -> slice:
    return slice(*(int(x) if is_given else None for x, is_given in zip(*tensors, strict=True)))


_PARTS = Parts(
    "a slice",
    [Boundary.tensor("int64", [3], _read_numbers), Boundary.tensor("bool", [3], _read_presence)],
    _build,
)
parts_of.register(SliceType, lambda _: _PARTS)


@translates(MakeSlice)
def _make_slice(op: MakeSlice, node: Apply, *fields: Value | None) -> Value:
    numbers = [0 if x is None else x.astype("int64") for x in fields]
    presence = [ir.number("bool", x is not None) for x in fields]
    return _PARTS.assemble([ir.stack(numbers, 0), ir.stack(presence, 0)])


def positions_in(value: Value, length: Value | int) -> Value:
    """The positions that a slice picks from a sequence."""
    numbers, presence = (ir.elements_of(x, 3, "a slice") for x in _PARTS.split(value))
    step = ir.where(presence[2], numbers[2], 1)
    start = ir.where(presence[0], numbers[0], ir.where(step < 0, length, 0))
    stop = ir.where(presence[1], numbers[1], ir.where(step < 0, -1 - length, length))
    return ir.index(ir.arange(0, length, 1, "int64"), (slice(start, stop, step),))
