"""A native tensor compiler for PyTensor and PyMC.

Importing this package registers the modes ``TENFOLD``, ``TENFOLD_MLX`` and ``TENFOLD_CUDA``.
"""

from tenfold import _core as ir
from tenfold.linker import TenfoldLinker
from tenfold.modes import mode
from tenfold.translate import FallbackWarning, translates

__all__ = ["FallbackWarning", "TenfoldLinker", "ir", "mode", "translates"]
