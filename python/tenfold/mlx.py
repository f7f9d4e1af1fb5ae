"""The Python side of the MLX back end: finding MLX, and asking for its arrays as outputs."""

import functools
import importlib
import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.type import TensorType

from tenfold import _core

_DTYPE_NAMES = {"bool": "bool_", "complex128": "complex64"}


def find_installation() -> str:
    """The folder of the `mlx` package that holds its library, or "". It imports nothing."""
    spec = importlib.util.find_spec("mlx")
    # A namespace package may have several folders. Python takes the first that has a module.
    folders = (spec and spec.submodule_search_locations) or ()
    return next((folder for folder in folders if (Path(folder) / "lib").is_dir()), "")


def return_mlx_arrays(
    function: _core.Function, fgraph: FunctionGraph, options: Mapping[str, Any]
) -> None:
    """Makes MLX arrays of the tensor outputs. The updates of shared variables stay NumPy's."""
    installed = find_installation()
    if not installed or not Path(options.get("installation", installed)).samefile(installed):
        raise ValueError(
            'outputs="mlx" needs the MLX that Python imports. '
            'Install it with `pip install "tenfold[mlx]"`, and pass no other `installation`'
        )
    mx = importlib.import_module("mlx.core")
    for position, output in enumerate(fgraph.outputs):
        if not isinstance(output.type, TensorType) or position in (fgraph.update_mapping or {}):
            continue
        if output.type.dtype == "complex128" and not options.get("auto_cast_unsupported"):
            raise TypeError(
                "MLX has no complex128. "
                'Pass outputs="numpy", or auto_cast_unsupported=True to narrow it'
            )
        # Unless it is told the dtype, MLX narrows float64.
        dtype = getattr(mx, _DTYPE_NAMES.get(output.type.dtype, output.type.dtype))
        function.return_mlx_array(position, functools.partial(mx.array, dtype=dtype))
