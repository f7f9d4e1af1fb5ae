"""Scalar Ops. Each also serves its Elemwise, so its operands may be tensors that fit together."""

import math
from typing import Any

import pytensor.scalar.basic as ps
import pytensor.scalar.math as psm
from pytensor.graph.basic import Apply
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor.math import MulWithoutZeros

from tenfold import _core as ir
from tenfold._core import Value
from tenfold.translate.graph import translate_graph
from tenfold.translate.registry import translates, translation_of

# Ops that are one primitive, computed in a type that holds the operands and the result.
_PRIMITIVES = {
    ps.Add: "add", ps.Sub: "sub", ps.Mul: "mul", ps.TrueDiv: "div", ps.IntDiv: "floor_div",
    ps.Mod: "mod", ps.Pow: "pow", ps.Neg: "neg", ps.Abs: "abs", ps.Sign: "sign",
    ps.Maximum: "max", ps.Minimum: "min", ps.AND: "and", ps.OR: "or", ps.XOR: "xor",
    ps.Invert: "not", ps.Sqrt: "sqrt", ps.Exp: "exp", ps.Exp2: "exp2", ps.Expm1: "expm1",
    ps.Log: "log", ps.Log2: "log2", ps.Log10: "log10", ps.Log1p: "log1p",
    ps.Sin: "sin", ps.Cos: "cos", ps.Tan: "tan",
    ps.ArcSin: "asin", ps.ArcCos: "acos", ps.ArcTan: "atan", ps.ArcTan2: "atan2",
    ps.Sinh: "sinh", ps.Cosh: "cosh", ps.Tanh: "tanh",
    ps.ArcSinh: "asinh", ps.ArcCosh: "acosh", ps.ArcTanh: "atanh",
    psm.Sigmoid: "sigmoid", psm.Softplus: "softplus", psm.Log1mexp: "log1mexp",
    psm.Erf: "erf", psm.Erfc: "erfc", psm.Erfcx: "erfcx", psm.Erfinv: "erfinv",
    psm.Erfcinv: "erfcinv", psm.NdtriExp: "ndtri_exp", psm.Owens_t: "owens_t",
    psm.Gamma: "gamma", psm.GammaLn: "lgamma", psm.Psi: "digamma", psm.TriGamma: "trigamma",
    psm.PolyGamma: "polygamma", psm.GammaInc: "gammainc", psm.GammaIncC: "gammaincc",
    psm.GammaIncInv: "gammaincinv", psm.GammaIncCInv: "gammainccinv",
    psm.BetaInc: "betainc", psm.BetaIncInv: "betaincinv", psm.Hyp2F1: "hyp2f1",
    psm.J0: "j0", psm.J1: "j1", psm.Jv: "jv", psm.I0: "i0", psm.I1: "i1",
    psm.Ive: "ive", psm.Kve: "kve",
}  # fmt: skip
_ROUNDINGS = {
    ps.Ceil: "ceil", ps.Floor: "floor", ps.Trunc: "trunc",
    ps.RoundHalfToEven: "round_even", ps.RoundHalfAwayFromZero: "round_away",
}  # fmt: skip
_COMPARISONS = {ps.EQ: "eq", ps.NEQ: "ne", ps.LT: "lt", ps.LE: "le", ps.GT: "lt", ps.GE: "le"}
_COMPLEX_IN_SCIPY_ONLY = {"erf", "erfc", "erfcx", "gamma", "digamma", "jv", "ive", "kve", "hyp2f1"}
_NOT_ON_BOOL = {"sub", "neg", "sign", "floor_div", "mod", "pow"}


def _name_in(table: dict[Any, str], op: ps.ScalarOp) -> str:
    return next(table[base] for base in type(op).__mro__ if base in table)


def _dtype(node: Apply) -> str:
    return str(node.outputs[0].type.dtype)


def _is_inexact(x: Value) -> bool:
    return x.dtype.startswith(("float", "complex"))


def _is_complex(x: Value) -> bool:
    return x.dtype.startswith("complex")


def has_translation(op: ps.ScalarOp) -> bool:
    """Whether a scalar Op, and each one inside it, has a translation."""
    inner = op.fgraph.apply_nodes if isinstance(op, ps.ScalarInnerGraphOp) else ()
    return translation_of(type(op)) is not None and all(has_translation(n.op) for n in inner)


@translates(*_PRIMITIVES)
def _primitive(op: ps.ScalarOp, node: Apply, *operands: Value) -> Any:
    name, dtype = _name_in(_PRIMITIVES, op), _dtype(node)
    if name in _COMPLEX_IN_SCIPY_ONLY and dtype.startswith("complex"):
        return NotImplemented
    if dtype == "bool" and name in _NOT_ON_BOOL:
        return ir.elementwise(name, operands, "int8").astype(dtype)
    return ir.elementwise(name, operands, dtype)


@translates(*_ROUNDINGS)
def _rounding(op: ps.ScalarOp, node: Apply, x: Value) -> Value:
    return ir.elementwise(_name_in(_ROUNDINGS, op), [x]) if _is_inexact(x) else x


@translates(*_COMPARISONS)
def _comparison(op: ps.ScalarOp, node: Apply, a: Value, b: Value) -> Value:
    operands = [b, a] if isinstance(op, ps.GT | ps.GE) else [a, b]
    return ir.elementwise(_name_in(_COMPARISONS, op), operands)


@translates(ps.Identity, ps.Cast)
def _cast(op: ps.ScalarOp, node: Apply, x: Value) -> Value:
    return x.astype(_dtype(node))


@translates(ps.Second)
def _second(op: ps.Second, node: Apply, like: Value, x: Value) -> Value:
    return ir.broadcast_together([like, x], "second")[1]


@translates(ps.Switch)
def _switch(op: ps.Switch, node: Apply, condition: Value, a: Value, b: Value) -> Value:
    return ir.where(condition, a.astype(_dtype(node)), b.astype(_dtype(node)))


@translates(ps.Clip)
def _clip(op: ps.Clip, node: Apply, x: Value, low: Value, high: Value) -> Value:
    return ir.where(x < low, low, ir.where(x > high, high, x))


@translates(ps.Sqr)
def _square(op: ps.Sqr, node: Apply, x: Value) -> Value:
    return ir.elementwise("mul", [x, x], _dtype(node))


@translates(ps.Reciprocal)
def _reciprocal(op: ps.Reciprocal, node: Apply, x: Value) -> Value:
    return 1 / x.astype(_dtype(node))


@translates(MulWithoutZeros)
def _mul_without_zeros(op: MulWithoutZeros, node: Apply, a: Value, b: Value) -> Value:
    return ir.where(a, ir.where(b, a * b, a), b)


@translates(ps.IsNan)
def _is_nan(op: ps.IsNan, node: Apply, x: Value) -> Value:
    return ir.elementwise("ne", [x, x])


@translates(ps.IsInf)
def _is_inf(op: ps.IsInf, node: Apply, x: Value) -> Value:
    if _is_complex(x):
        return _is_inf(op, node, _real(op, node, x)) | _is_inf(op, node, _imag(op, node, x))
    if not _is_inexact(x):
        return ir.number("bool", 0)
    return ir.elementwise("eq", [ir.elementwise("abs", [x]), ir.number(x.dtype, math.inf)])


@translates(ps.Real)
def _real(op: ps.ScalarOp, node: Apply, x: Value) -> Value:
    return ir.elementwise("real", [x]) if _is_complex(x) else x


@translates(ps.Imag)
def _imag(op: ps.ScalarOp, node: Apply, x: Value) -> Value:
    return ir.elementwise("imag", [x]) if _is_complex(x) else ir.number(x.dtype, 0)


@translates(ps.Complex)
def _complex(op: ps.Complex, node: Apply, real: Value, imag: Value) -> Value:
    part = "float32" if _dtype(node) == "complex64" else "float64"
    return ir.elementwise("complex", [real.astype(part), imag.astype(part)])


@translates(ps.Conj)
def _conjugate(op: ps.Conj, node: Apply, x: Value) -> Value:
    if not _is_complex(x):
        return x
    return ir.elementwise("complex", [_real(op, node, x), -_imag(op, node, x)])


@translates(ps.Composite)
def _composite(op: ps.Composite, node: Apply, *operands: Value) -> Any:
    return translate_graph(op.fgraph, operands) if has_translation(op) else NotImplemented


@translates(ScalarLoop)
def _scalar_loop(op: ScalarLoop, node: Apply, steps: Value, *operands: Value) -> Any:
    if not has_translation(op):
        return NotImplemented
    count = op.nout - op.is_while
    steps = steps.astype("int64")
    if not op.is_while:
        valid = ir.reduce(steps >= 0, "and", range(steps.ndim))
        steps = ir.check(steps, valid, ValueError, "ScalarLoop: the number of steps is negative")
    typed = [x.astype(inner.dtype) for x, inner in zip(operands, op.fgraph.inputs, strict=True)]
    # The state is the loop's outputs, which for a while-loop end in its condition, then a counter.
    state = [*typed[:count], *[ir.number("bool", 0)] * op.is_while, steps]

    def step(state: list[Value], invariants: list[Value]) -> list[Value]:
        outputs = translate_graph(op.fgraph, [*state[:count], *invariants])
        left = state[-1] - 1
        return [*outputs, left, (left > 0) & ~outputs[-1] if op.is_while else left > 0]

    return ir.iterate(steps > 0, state, typed[count:], step)[:-1]
