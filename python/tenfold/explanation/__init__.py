"""`tenfold.explain`: what a compiled function runs, as text or as a picture."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenfold.explanation.picture import draw
from tenfold.explanation.stages import Outline, Stage, outline_of_function, outline_of_model
from tenfold.explanation.text import describe

__all__ = ["Explanation", "Stage", "explain"]


@dataclass(frozen=True, repr=False)
class Explanation(Outline):
    """It prints as a table, and a notebook shows it as a picture."""

    def __repr__(self) -> str:
        return describe(self)

    def _repr_svg_(self) -> str:
        return draw(self)

    def save_svg(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(draw(self), encoding="utf-8")


def explain(function: Any, /, *inputs: Any, **named_inputs: Any) -> Explanation:
    """The fused loops of a function, where each runs, and what runs in Python.

    Given its inputs, or if it needs none, the function runs for about a tenth of a second and each
    stage is timed. No update is applied. For a PyMC model, this explains the density and gradient
    that `tenfold.sample` would use, at the initial point.
    """
    if hasattr(function, "free_RVs"):
        if inputs or named_inputs:
            raise TypeError("a model is explained at its initial point, and takes no inputs")
        return Explanation(**vars(outline_of_model(function)))
    return Explanation(**vars(outline_of_function(function, inputs, named_inputs)))
