"""From PyTensor's graphs to Tenfold's, with one translation for each class of Op.

Importing a module of this package registers its translations.
"""

from tenfold.translate import (  # noqa: F401
    blas,
    control,
    elemwise,
    indexing,
    linalg,
    optimize,
    ordering,
    random,
    scalar,
    scalar_solvers,
    signal,
    slices,
    tensor,
)
from tenfold.translate.fallback import FallbackWarning
from tenfold.translate.graph import translate_function
from tenfold.translate.registry import load_with, translates

load_with("pytensor.sparse", "tenfold.translate.sparse")
load_with("pytensor.typed_list", "tenfold.translate.lists")
load_with("pytensor.xtensor", "tenfold.translate.xtensor")

__all__ = ["FallbackWarning", "translate_function", "translates"]
