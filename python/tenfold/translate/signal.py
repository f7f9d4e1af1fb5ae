"""Convolution and Fourier transforms."""

from typing import Any

from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.tensor.basic import get_vector_length
from pytensor.tensor.fft import IRFFTOp, RFFTOp
from pytensor.tensor.fourier import Fourier
from pytensor.tensor.signal.conv import Convolve1d, Convolve2d

from tenfold import _core as ir
from tenfold._core import Value
from tenfold.translate.registry import translates


@translates(Convolve1d, Convolve2d)
def _convolve(op: Convolve1d | Convolve2d, node: Apply, a: Value, b: Value, full: Value) -> Value:
    dtype = node.outputs[0].type.dtype
    return ir.convolve(a.astype(dtype), b.astype(dtype), op.ndim, full.astype("bool"))


def _lengths(variable: Variable, value: Value, rank: int) -> list[Value]:
    """Where their number is unknown, there must be one for each axis after the batch's."""
    try:
        count = get_vector_length(variable)
    except ValueError:
        count = rank - 1
    return ir.elements_of(value, count, "fft")


@translates(RFFTOp)
def _rfft(op: RFFTOp, node: Apply, x: Value, lengths: Value) -> Value:
    terms = ir.rfft(x, _lengths(node.inputs[1], lengths, x.ndim))
    parts = [ir.elementwise(part, [terms]) for part in ("real", "imag")]
    return ir.stack(parts, -1).astype(x.dtype)


@translates(IRFFTOp)
def _irfft(op: IRFFTOp, node: Apply, x: Value, lengths: Value) -> Value:
    parts = x.astype("float32" if x.dtype == "float32" else "float64")
    terms = ir.elementwise("complex", [ir.index(parts, (..., i)) for i in (0, 1)])
    return ir.backward_rfft(terms, _lengths(node.inputs[1], lengths, terms.ndim)).astype(x.dtype)


@translates(Fourier)
def _fourier(op: Fourier, node: Apply, x: Value, length: Value, axis: Value) -> Any:
    def along(position: int) -> Value:
        order = list(range(x.ndim))
        order[position], order[-1] = order[-1], order[position]
        rows = ir.dimshuffle(x.astype("complex128"), order)
        return ir.dimshuffle(ir.fft(rows, [length], False), order)

    if isinstance(node.inputs[2], Constant):
        return along(int(node.inputs[2].data))
    in_range = (axis >= -x.ndim) & (axis < x.ndim)
    axis = ir.check(axis, in_range, IndexError, "fft: the axis is out of range") % x.ndim
    result = [along(0)]
    for position in range(1, x.ndim):
        result = ir.branch(axis >= position, [along(position)], result)
    return result
