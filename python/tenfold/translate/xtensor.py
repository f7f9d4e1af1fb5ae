"""Tensors with named dimensions. PyTensor lowers their Ops, and leaves casts of plain arrays."""

from pytensor.xtensor.type import XTensorType

from tenfold._core import Boundary
from tenfold.translate.registry import boundary_of


@boundary_of.register(XTensorType)
def _xtensor_boundary(type: XTensorType) -> Boundary:
    return Boundary.tensor(type.dtype, type.shape, type.filter)
