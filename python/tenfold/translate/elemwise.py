"""Ops that apply another Op over axes: Elemwise, the reductions and Blockwise."""

from typing import Any

import pytensor.scalar.basic as ps
from pytensor.graph.basic import Apply
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.math import Argmax, MulWithoutZeros

from tenfold import _core as ir
from tenfold._core import Value
from tenfold.translate.graph import translate_node
from tenfold.translate.registry import translates, translation_of

_COMBINES = {
    ps.Add: "add",
    ps.Mul: "mul",
    ps.Maximum: "max",
    ps.Minimum: "min",
    ps.AND: "and",
    ps.OR: "or",
    ps.XOR: "xor",
    MulWithoutZeros: "mul",
}


def _has_only_perform(op_class: type[ps.ScalarOp]) -> bool:
    return op_class.impl is ps.ScalarOp.impl and op_class.perform is not ps.ScalarOp.perform


@translates(Elemwise)
def _elemwise(op: Elemwise, node: Apply, *inputs: Value) -> Any:
    translation = translation_of(type(op.scalar_op))
    name = type(op.scalar_op).__name__
    stretchable = [x.type.broadcastable for x in node.inputs]
    if translation is None and _has_only_perform(type(op.scalar_op)):
        # Elemwise's own `perform` needs an `impl`.
        core = op.make_scalar_node(*node.inputs)
        return ir.vectorize(lambda xs: translate_node(core, xs), inputs, stretchable, name)
    if translation is None:
        return NotImplemented
    aligned = ir.align(inputs, name, stretchable)
    outputs = translation(op.scalar_op, node, *aligned)
    if outputs is NotImplemented:
        return NotImplemented
    if not isinstance(outputs, list | tuple):
        outputs = [outputs]
    shape = ir.common_shape(aligned)
    return [
        ir.broadcast_to(value.astype(x.type.dtype), shape, name)
        for value, x in zip(outputs, node.outputs, strict=True)
    ]


@translates(CAReduce)
def _reduce(op: CAReduce, node: Apply, x: Value) -> Any:
    combine = _COMBINES.get(type(op.scalar_op))
    if combine is None:
        return NotImplemented
    axes = range(x.ndim) if op.axis is None else op.axis
    dtype = node.outputs[0].type.dtype
    # Only sums and products can round or overflow on the way.
    x = x.astype(op.acc_dtype or dtype if combine in ("add", "mul") else dtype)
    if isinstance(op.scalar_op, MulWithoutZeros):
        product = ir.reduce(ir.where(x, x, ir.number(x.dtype, 1)), "mul", axes)
        any_factor = ir.reduce(x.astype("bool"), "or", axes)
        return ir.where(any_factor, product, ir.number(x.dtype, 0)).astype(dtype)
    return ir.reduce(x, combine, axes, allow_empty=getattr(op, "initial", False)).astype(dtype)


@translates(Argmax)
def _argmax(op: Argmax, node: Apply, x: Value) -> Value:
    return ir.argmax(x, range(x.ndim) if op.axis is None else op.axis)


@translates(Blockwise)
def _blockwise(op: Blockwise, node: Apply, *inputs: Value) -> list[Value]:
    core = op._create_dummy_core_node(node.inputs)
    stretchable = [x.type.broadcastable[: op.batch_ndim(node)] for x in node.inputs]
    name = f"Blockwise({type(op.core_op).__name__})"
    return ir.vectorize(lambda members: translate_node(core, members), inputs, stretchable, name)
