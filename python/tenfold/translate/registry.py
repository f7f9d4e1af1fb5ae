"""The tables of translations: one for Ops, one for the types of variables."""

import importlib
import sys
from collections.abc import Callable
from functools import singledispatch
from typing import Any

from pytensor.graph.type import Type
from pytensor.scalar.basic import ScalarType
from pytensor.tensor.type import TensorType

from tenfold._core import PYTHON_OBJECT, Boundary

type Translation = Callable[..., Any]

TRANSLATIONS: dict[type, Translation] = {}
_deferred_modules: dict[str, str] = {}


def translates[F: Translation](*op_classes: type) -> Callable[[F], F]:
    """Registers a function as the translation of these classes of Op and of their subclasses.

    It is called as ``translation(op, node, *inputs)``, with a `tenfold.ir.Value` for each input, or
    None for PyTensor's constant None. It returns a value for each output, alone or in a list, or
    NotImplemented to have the Op's `perform` called.

    The translation of a scalar Op also serves its Elemwise, whose node and tensors it then gets.
    """

    def register(translation: F) -> F:
        for op_class in op_classes:
            if not isinstance(op_class, type):
                raise TypeError(f"translates takes classes of Op, but got {op_class!r}")
            TRANSLATIONS[op_class] = translation
        return translation

    return register


def translation_of(op_class: type) -> Translation | None:
    """That of the nearest base class, unless a library's subclass computes in its own way."""
    for base in op_class.__mro__:
        if base in TRANSLATIONS:
            return TRANSLATIONS[base]
        computes = "perform" in vars(base) or "impl" in vars(base)
        if computes and not base.__module__.startswith("pytensor."):
            break
    return None


def load_with(library: str, module: str) -> None:
    """Has a module of translations imported once the library that it needs has been."""
    _deferred_modules[library] = module


def load_deferred(everything: bool = False) -> None:
    for library, module in _deferred_modules.items():
        if module not in sys.modules and (everything or library in sys.modules):
            importlib.import_module(module)


@singledispatch
def boundary_of(type: Type) -> Boundary:
    """How values of a type enter and leave compiled code. Unknown ones pass through untouched."""
    return Boundary.host_object(PYTHON_OBJECT)


@boundary_of.register(TensorType)
def _tensor_boundary(type: TensorType) -> Boundary:
    # Sparse matrices have a subclass of this type, and are no arrays.
    if hasattr(type, "format"):
        return Boundary.host_object(PYTHON_OBJECT)
    return Boundary.tensor(type.dtype, type.shape, type.filter)


@boundary_of.register(ScalarType)
def _scalar_boundary(type: ScalarType) -> Boundary:
    return Boundary.tensor(type.dtype, (), type.filter, is_scalar=True)
