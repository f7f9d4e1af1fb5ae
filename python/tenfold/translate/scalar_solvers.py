"""`root_scalar` and `minimize_scalar`. SciPy runs any method or option that is not listed here."""

import math
import sys
from numbers import Integral, Real
from typing import Any

from pytensor.graph.basic import Apply
from pytensor.tensor.optimize import MinimizeScalarOp, RootScalarOp

from tenfold import _core as ir
from tenfold._core import Value
from tenfold.translate.graph import translate_graph
from tenfold.translate.optimize import solve_in_scipy
from tenfold.translate.registry import boundary_of, translates

type _Settings = dict[str, Any]

_EPSILON = sys.float_info.epsilon
_FROM_BRACKET = {"xtol": 2e-12, "rtol": 4 * _EPSILON, "maxiter": 100}
_FROM_START = {"xtol": 1.48e-8, "maxiter": 50}
# For each method, the input that it starts from, its derivatives and SciPy's defaults.
_METHODS: dict[str, tuple[str, int, _Settings]] = {
    **dict.fromkeys(
        ("bisect", "brentq", "brenth", "ridder", "toms748"), ("bracket", 0, _FROM_BRACKET)
    ),
    "secant": ("x0", 0, _FROM_START),
    "newton": ("x0", 1, _FROM_START),
    "halley": ("x0", 2, _FROM_START),
    "brent": ("bracket", 0, {"xtol": 1.48e-8, "maxiter": 500}),
    "golden": ("bracket", 0, {"xtol": _EPSILON**0.5, "maxiter": 5000}),
    "bounded": ("bounds", 0, {"xatol": 1e-5, "maxiter": 500}),
}
_MINIMISERS = ("brent", "golden", "bounded")


def _lowest_settings(op: MinimizeScalarOp | RootScalarOp) -> _Settings:
    """SciPy refuses less."""
    if op.is_minimization:
        return {"xtol": 0} if op.method == "brent" else {}
    lowest = {"xtol": math.ulp(0), "maxiter": 1}
    if op.method == "toms748":
        return lowest | {"rtol": _EPSILON}
    is_bracketed = _METHODS[op.method][0] == "bracket"
    return lowest | {"rtol": 4 * _EPSILON, "maxiter": 0} if is_bracketed else lowest


def _settings(op: MinimizeScalarOp | RootScalarOp) -> _Settings | None:
    """The options with their defaults, or None if SciPy must judge them."""
    if op.method not in _METHODS or op.is_minimization != (op.method in _MINIMISERS):
        return None
    given = dict(op.optimizer_kwargs)
    if op.is_minimization and given.keys() <= {"tol", "options"}:
        tolerance = {} if given.get("tol") is None else {"xtol": given["tol"]}
        given = tolerance | dict(given.get("options") or {})
    elif op.is_minimization:
        return None
    defaults = _METHODS[op.method][2]
    settings = defaults | given
    is_plain = (
        settings.keys() == defaults.keys()
        and isinstance(settings["maxiter"], Integral)
        and all(isinstance(value, Real) for value in settings.values())
        and all(settings[name] >= lowest for name, lowest in _lowest_settings(op).items())
    )
    return settings if is_plain else None


@translates(MinimizeScalarOp, RootScalarOp)
def _solve(op: MinimizeScalarOp | RootScalarOp, node: Apply, *inputs: Value) -> list[Value]:
    settings = _settings(op)
    (x0, *arguments), bounds = op.split_inputs(inputs)
    if settings is None or x0.ndim or x0.dtype not in ("float32", "float64") or None in arguments:
        return solve_in_scipy(op, node, *inputs)
    start, derivatives, _ = _METHODS[op.method]
    points = {"x0": x0} | dict(zip(op.bound_kwargs, bounds, strict=True))
    if op.method in ("brent", "golden") and "bounds" not in points:
        points.setdefault("bracket", ir.stack([0, 1], 0))
    elif op.is_minimization:
        points.pop("bracket", None)
    if start not in points or derivatives not in (0, len(op.fgraph.outputs) - 1):
        return solve_in_scipy(op, node, *inputs)

    parameters = [ir.parameter(boundary_of(x.type), "") for x in op.fgraph.inputs]
    values = translate_graph(op.fgraph, parameters)[: derivatives + 1]
    tolerances = settings["xatol" if op.method == "bounded" else "xtol"], settings.get("rtol", 0.0)
    x, succeeded = ir.solve_scalar(
        op.method, parameters, values, points[start], arguments, *tolerances, settings["maxiter"]
    )
    return [x.astype(x0.dtype), succeeded]
