"""The back ends under test, and what each needs for a fair timing."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any


def _start_jax() -> None:
    importlib.import_module("jax").devices()


def _start_c() -> None:
    # Both probe the C compiler on first use, which is set-up rather than compilation.
    importlib.import_module("pytensor").config.blas__ldflags  # noqa: B018
    importlib.import_module("pytensor.link.c.cmodule").GCC_compiler.compile_args()


@dataclass(frozen=True)
class Backend:
    mode: str
    modules: tuple[str, ...]  # imported before any clock starts
    start: Callable[[], None] | None = None  # set-up that may start threads, so follows the fork
    wait: Callable[[Sequence[Any]], Any] | None = None  # for results that may be unfinished

    def load(self) -> None:
        for module in self.modules:
            importlib.import_module(module)

    def finished_call(self, function: Callable[..., Any], *inputs: Any) -> Callable[[], Any]:
        """A call without arguments that returns once the results exist."""
        if wait := self.wait:
            return lambda: wait(function(*inputs))
        return partial(function, *inputs)


BACKENDS = {
    "TENFOLD": Backend("TENFOLD", ("tenfold",)),
    "TENFOLD_MLX": Backend("TENFOLD_MLX", ("tenfold",)),
    "TENFOLD_CUDA": Backend("TENFOLD_CUDA", ("tenfold",)),
    "NUMBA": Backend("NUMBA", ("pytensor.link.numba.dispatch",)),
    # The outputs of one XLA program become ready together.
    "JAX": Backend(
        "JAX",
        ("pytensor.link.jax.dispatch",),
        start=_start_jax,
        wait=lambda outputs: outputs[-1].block_until_ready(),
    ),
    "C": Backend("CVM", ("pytensor.link.c.cvm", "pytensor.link.c.cutils"), start=_start_c),
    # No mode: the single operations call NumPy itself.
    "NUMPY": Backend("", ()),
}
