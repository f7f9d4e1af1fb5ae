"""Measures errors against mpmath, in units of the last place (ULP)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from mpmath import mp, mpf
from pytensor.compile.mode import Mode

import tenfold
from scripts.math_cases import ELEMENTARY, Array, Case

PYTENSOR_NAMES = {"lgamma": "gammaln", "trigamma": "tri_gamma"} | {
    name: "arc" + name[1:] for name in ["asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"]
}


def compile_case(case: Case, dtype: str, backend: str = "cpu", **options: Any) -> Any:
    """The function on vectors, with none of PyTensor's rewrites."""
    arity = len(case.regions[0](np.random.default_rng(0), 1, np.finfo(dtype)))
    inputs = [pt.vector(dtype=dtype) for _ in range(arity)]
    operands = [inputs[0].astype("int16"), inputs[1]] if case.name == "polygamma" else inputs
    output = getattr(pt.math, PYTENSOR_NAMES.get(case.name, case.name))(*operands)
    mode = Mode(tenfold.mode(backend, **options).linker, optimizer=None)
    return pytensor.function(inputs, output.astype(dtype), mode=mode)


@dataclass(frozen=True)
class Sample:
    """Arguments of one dtype, with the exact results."""

    case: Case
    arguments: list[Array]
    exact: list[mpf]

    def errors(self, function: Callable[..., Array]) -> Array:
        info = np.finfo(self.arguments[0].dtype)
        with np.errstate(all="ignore"):
            results = np.asarray(function(*self.arguments)).astype(info.dtype)
        # Overflow counts as one step past the largest float.
        beyond = mp.ldexp(1, info.maxexp)
        smallest = float(info.smallest_normal)
        errors = []
        for result, exact in zip(results.tolist(), self.exact, strict=True):
            value, goal = (max(min(x, beyond), -beyond) for x in (mpf(result), exact))
            exponent = mp.frexp(max(abs(goal), smallest))[1]
            errors.append(float(mp.ldexp(abs(value - goal), info.nmant + 1 - exponent)))
        return np.where(np.isnan(results), np.inf, errors)

    def peer_error(self) -> float:
        """The largest, leaving out where the peer is 1% off or more, as by underflowing early."""
        errors = self.errors(self.case.peer)
        return float(errors[errors < 0.01 / np.finfo(self.arguments[0].dtype).eps].max())

    def allowed_error(self) -> float:
        return 2 if self.case in ELEMENTARY else max(8, 4 * self.peer_error())


def draw(case: Case, dtype: str, points: int) -> Sample:
    """About `points / case.cost` from each region, less those at poles."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    kept, values = [], []
    with np.errstate(all="ignore"), mp.workprec(130):
        drawn = [region(rng, max(points // case.cost, 1), info) for region in case.regions]
        rows = np.concatenate(drawn, axis=1).astype(dtype).T
        for row in rows[np.isfinite(rows).all(axis=1)]:
            try:
                value = case.exact(*map(mpf, row.tolist()))
            except (ValueError, ZeroDivisionError):
                continue
            if mp.isfinite(value):
                kept.append(row)
                values.append(value)
    return Sample(case, list(np.array(kept).T.copy()), values)
