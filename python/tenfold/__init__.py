"""A native tensor compiler for PyTensor and PyMC.

Importing this package registers the modes ``TENFOLD``, ``TENFOLD_MLX`` and ``TENFOLD_CUDA``.
"""

from tenfold import _core as ir
from tenfold.explanation import Explanation, explain
from tenfold.linker import TenfoldLinker
from tenfold.modes import mode, use
from tenfold.sampling import sample
from tenfold.translate import FallbackWarning, translates

__all__ = [
    "Explanation",
    "FallbackWarning",
    "TenfoldLinker",
    "explain",
    "ir",
    "mode",
    "sample",
    "translates",
    "use",
]
