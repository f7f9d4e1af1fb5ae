"""Whether two whole values are equal, as the `values_eq` of their type says."""

from collections.abc import Callable
from functools import singledispatch

from pytensor.graph.type import Type
from pytensor.scalar.basic import ScalarType
from pytensor.tensor.type import TensorType

from tenfold import _core as ir
from tenfold._core import Value

type Equality = Callable[[Value, Value], Value]


@singledispatch
def equality_of(type: Type) -> Equality | None:
    """None if only Python can compare values of the type."""
    return _equal_tensors if isinstance(type, TensorType | ScalarType) else None


def and_then(first: Value, second: Value) -> Value:
    """The second is computed only if the first holds."""
    return ir.branch(first, [second], [ir.number("bool", 0)])[0]


def _equal_tensors(a: Value, b: Value) -> Value:
    same_lengths = ir.elementwise("eq", [ir.shape_vector(a), ir.shape_vector(b)])
    b = ir.match_shape(b, a.shape, "a comparison")
    both_nan = ir.elementwise("ne", [a, a]) & ir.elementwise("ne", [b, b])
    each = ir.elementwise("eq", [a, b]) | both_nan
    return and_then(ir.reduce(same_lengths, "and", [0]), ir.reduce(each, "and", range(a.ndim)))
