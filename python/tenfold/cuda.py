"""The Python side of the CUDA back end: finding NVIDIA's wheels, and asking for device outputs."""

import functools
import importlib.util
from pathlib import Path

from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.type import TensorType

from tenfold import _core

# CUDA 13's wheels share one folder, and those of CUDA 12 have one each.
_WHEEL_FOLDERS = ("cu13", "cuda_nvrtc", "cublas", "cusolver")


@functools.cache
def add_wheel_folders() -> None:
    """Tells the library where pip has put NVRTC, cuBLAS and cuSOLVER. It imports nothing."""
    spec = importlib.util.find_spec("nvidia")
    for root in (spec and spec.submodule_search_locations) or ():
        for name in _WHEEL_FOLDERS:
            if (folder := Path(root, name, "lib")).is_dir():
                _core.add_cuda_library_folder(str(folder))


def return_device_arrays(function: _core.Function, fgraph: FunctionGraph) -> None:
    """Leaves the tensor outputs on the device. The updates of shared variables stay NumPy's."""
    for position, output in enumerate(fgraph.outputs):
        if isinstance(output.type, TensorType) and position not in (fgraph.update_mapping or {}):
            function.return_device_array(position)
