"""Where there is no GPU, points the CUDA back end at the stand-in of tests/cuda_host.

With TENFOLD_TEST_GPU set, a missing GPU fails the tests instead.
"""

import ctypes
import importlib.util
import os
import zlib
from pathlib import Path

_STAND_IN = Path(__file__).parents[1] / "cuda_host" / "libtenfold_cuda_host.so"


def _driver_starts():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


HAS_GPU = bool(os.environ.get("TENFOLD_TEST_GPU")) or _driver_starts()
IS_EMULATED = not HAS_GPU and _STAND_IN.exists()
IS_EXPECTED = HAS_GPU or IS_EMULATED

if IS_EMULATED:
    os.environ["TENFOLD_CUDA_STAND_IN"] = str(_STAND_IN)
    if wheels := importlib.util.find_spec("nvidia"):
        for root in wheels.submodule_search_locations:
            for nvrtc in Path(root).glob("*/lib/libnvrtc.so.13"):
                os.environ.setdefault("TENFOLD_TEST_NVRTC", str(nvrtc))


def joins_current_test():
    """The stand-in runs two compilers, so it takes every test but only some of its parameters."""
    name = os.environ.get("PYTEST_CURRENT_TEST", "")
    takes_all = not IS_EMULATED or os.environ.get("TENFOLD_TEST_ALL_CUDA")
    return bool(takes_all) or "[" not in name or zlib.crc32(name.encode()) % 5 == 0
