"""Ops that make tensors, read their shapes or rearrange them."""

from typing import Any

from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.tensor import basic, extra_ops
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from tenfold import _core as ir
from tenfold._core import Value
from tenfold.translate.registry import translates


@translates(basic.TensorFromScalar, basic.ScalarFromTensor, extra_ops.CpuContiguous)
def _unchanged(op: Op, node: Apply, x: Value) -> Value:
    return x


@translates(Shape)
def _shape(op: Shape, node: Apply, x: Value) -> Any:
    return NotImplemented if x.dtype == "object" else ir.shape_vector(x)


@translates(Shape_i)
def _shape_i(op: Shape_i, node: Apply, x: Value) -> Any:
    return NotImplemented if x.dtype == "object" else x.shape[op.i]


@translates(SpecifyShape)
def _specify_shape(op: SpecifyShape, node: Apply, x: Value, *lengths: Value | None) -> Any:
    return NotImplemented if x.dtype == "object" else ir.specify_shape(x, lengths)


@translates(Reshape)
def _reshape(op: Reshape, node: Apply, x: Value, lengths: Value) -> Value:
    return ir.reshape(x, ir.elements_of(lengths, op.ndim, "Reshape"))


@translates(JoinDims)
def _join_dims(op: JoinDims, node: Apply, x: Value) -> Value:
    first, end = op.start_axis, op.start_axis + op.n_axes
    joined = ir.elementwise("mul", [1, *x.shape[first:end]])
    return ir.reshape(x, [*x.shape[:first], joined, *x.shape[end:]])


@translates(SplitDims)
def _split_dims(op: SplitDims, node: Apply, x: Value, lengths: Value) -> Value:
    parts = ir.elements_of(lengths, node.outputs[0].type.ndim - x.ndim + 1, "SplitDims")
    return ir.reshape(x, [*x.shape[: op.axis], *parts, *x.shape[op.axis + 1 :]])


@translates(DimShuffle)
def _dimshuffle(op: DimShuffle, node: Apply, x: Value) -> Value:
    return ir.dimshuffle(x, [-1 if axis == "x" else axis for axis in op.new_order])


@translates(basic.Alloc)
def _alloc(op: basic.Alloc, node: Apply, x: Value, *lengths: Value) -> Value:
    result = ir.alloc(x, lengths)
    # A length that the compiler knows to be 1 still may not stretch unless its type says so.
    stretchable = [[False] * result.ndim, node.inputs[0].type.broadcastable]
    return ir.broadcast_to(ir.align([result, x], "Alloc", stretchable)[1], result.shape, "Alloc")


@translates(basic.AllocEmpty)
def _alloc_empty(op: basic.AllocEmpty, node: Apply, *lengths: Value) -> Value:
    return ir.alloc(ir.number(op.dtype, 0), lengths)


@translates(basic.ARange)
def _arange(op: basic.ARange, node: Apply, start: Value, stop: Value, step: Value) -> Value:
    return ir.arange(start, stop, step, op.dtype)


@translates(basic.Eye)
def _eye(op: basic.Eye, node: Apply, rows: Value, columns: Value, offset: Value) -> Value:
    return ir.eye(rows, columns, offset, op.dtype)


@translates(basic.MakeVector)
def _make_vector(op: basic.MakeVector, node: Apply, *elements: Value) -> Value:
    if not elements:
        return ir.alloc(ir.number(op.dtype, 0), [0])
    return ir.stack([x.astype(op.dtype) for x in elements], 0)


@translates(basic.Join)
def _join(op: basic.Join, node: Apply, *pieces: Value) -> Value:
    return ir.concatenate([x.astype(node.outputs[0].type.dtype) for x in pieces], op.axis)


@translates(basic.Split)
def _split(op: basic.Split, node: Apply, x: Value, lengths: Value) -> list[Value]:
    return ir.split(x, ir.elements_of(lengths, op.len_splits, "Split"), op.axis)


@translates(extra_ops.Repeat)
def _repeat(op: extra_ops.Repeat, node: Apply, x: Value, counts: Value) -> Value:
    return ir.repeat(x, counts, op.axis)


@translates(extra_ops.CumOp)
def _accumulate(op: extra_ops.CumOp, node: Apply, x: Value) -> Value:
    return ir.accumulate(x.astype(node.outputs[0].type.dtype), op.mode, op.axis)


@translates(basic.ExtractDiag)
def _diagonal(op: basic.ExtractDiag, node: Apply, x: Value) -> Value:
    return ir.diagonal(x, op.offset, op.axis1, op.axis2)


@translates(extra_ops.Bartlett)
def _bartlett(op: extra_ops.Bartlett, node: Apply, length: Value) -> Value:
    return ir.bartlett(length)
