"""PyTensor modes that compile with Tenfold."""

from typing import Any

from pytensor.compile.mode import Mode, register_linker, register_mode

from tenfold import rewrites
from tenfold.function import TenfoldMode
from tenfold.linker import TenfoldLinker


def mode(backend: str = "cpu", **options: Any) -> Mode:
    """A mode for `pytensor.function`.

    Parameters
    ----------
    backend
        "cpu", "mlx", "cuda", or "evaluator", which is slow and serves as a reference.
    vector_bits
        The widest CPU vectors to use: 128, 256 or 512. The default is the host's.
    threads
        The most CPU threads to use. The default is every core.
    warn
        Receives the compiler's warnings in place of `warnings.warn`.
    use_compile
        MLX: whether to run through MLX's `compile`, which is the default, or eagerly.
    auto_cast_unsupported
        MLX: for types that the device refuses, True narrows them and False raises. By default
        that work runs on the CPU.
    device
        MLX: "cpu", "gpu", or "cpu-as-gpu" to try a GPU's limits without one. CUDA: its number.
    outputs
        MLX: "numpy", which is the default, or "mlx" for MLX arrays.
    installation
        MLX: the folder that holds its `lib`. The default is the installed `mlx` package.
    reproducible
        CUDA: gives the same bits on every run, at some cost in speed.
    """
    return TenfoldMode(TenfoldLinker(backend, **options), rewrites.default_query())


for _name, _backend in {"TENFOLD": "cpu", "TENFOLD_MLX": "mlx", "TENFOLD_CUDA": "cuda"}.items():
    register_linker(_name.lower(), TenfoldLinker(_backend))
    register_mode(_name, mode(_backend))
