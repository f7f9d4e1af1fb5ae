"""The Python side of the MLX back end: finding MLX, and returning its arrays."""

import functools
import importlib
import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.type import TensorType

from tenfold import _core


def find_installation() -> str:
    """The folder of the `mlx` package that holds its library, or "". It imports nothing."""
    spec = importlib.util.find_spec("mlx")
    # A namespace package may have several folders. Python takes the first that has a module.
    folders = (spec and spec.submodule_search_locations) or ()
    return next((folder for folder in folders if (Path(folder) / "lib").is_dir()), "")


def _converter(dtype: str, may_narrow: bool) -> Callable[[Any], Any]:
    mx = importlib.import_module("mlx.core")
    if dtype == "complex128" and not may_narrow:
        raise TypeError(
            'MLX has no complex128. Pass outputs="numpy", or auto_cast_unsupported=True to narrow it'
        )
    # Unless it is told the dtype, MLX narrows float64.
    name = {"bool": "bool_", "complex128": "complex64"}.get(dtype, dtype)
    return functools.partial(mx.array, dtype=getattr(mx, name))


class MlxOutputs:
    """A Vm whose tensor outputs are MLX arrays. The updates of shared variables stay NumPy's."""

    def __init__(self, vm: _core.Vm, fgraph: FunctionGraph, may_narrow: bool) -> None:
        self._vm = vm
        self.allow_gc = vm.allow_gc
        self._converters = [
            (position, _converter(output.type.dtype, may_narrow))
            for position, output in enumerate(fgraph.outputs)
            if isinstance(output.type, TensorType) and position not in (fgraph.update_mapping or {})
        ]

    def __call__(self) -> list[Any]:
        outputs = self._vm()
        for position, convert in self._converters:
            outputs[position] = convert(outputs[position])
        return outputs

    def __getattr__(self, name: str) -> Any:
        return getattr(self._vm, name)
