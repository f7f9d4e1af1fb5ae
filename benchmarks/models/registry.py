"""The table of models, and the decorator that adds one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor

type Definition = Callable[[np.random.Generator], None]


@dataclass(frozen=True)
class Entry:
    define: Definition
    rows: int
    core: bool  # one of the small set that covers the commonest kinds
    posterior: str | None  # posteriordb's reference posterior, whose parameter names it keeps

    @property
    def group(self) -> str:
        return "core" if self.core else ""

    def build(self) -> pm.Model:
        # Some of PyMC's constructors evaluate small graphs, which would warm Numba up.
        with pytensor.config.change_flags(mode="FAST_COMPILE"), pm.Model() as built:
            self.define(np.random.default_rng(1))
        return built


MODELS: dict[str, Entry] = {}


def model(
    *, rows: int, core: bool = False, posterior: str | None = None
) -> Callable[[Definition], Definition]:
    """Registers a function that declares a model's variables, given a seeded generator."""

    def register(define: Definition) -> Definition:
        MODELS[define.__name__] = Entry(define, rows, core, posterior)
        return define

    return register
