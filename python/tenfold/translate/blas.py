"""Matrix products. The BLAS Ops come only from users, since their rewrites do not run."""

from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.tensor.blas import BatchedDot, Dot22, Dot22Scalar, Gemm, Gemv
from pytensor.tensor.math import Dot

from tenfold import _core as ir
from tenfold._core import Value
from tenfold.translate.registry import translates


@translates(Dot, Dot22, BatchedDot)
def _dot(op: Op, node: Apply, a: Value, b: Value) -> Value:
    dtype = node.outputs[0].type.dtype
    return ir.matmul(a.astype(dtype), b.astype(dtype))


@translates(Dot22Scalar)
def _scaled_dot(op: Dot22Scalar, node: Apply, a: Value, b: Value, alpha: Value) -> Value:
    return alpha * ir.matmul(a, b)


@translates(Gemm, Gemv)
def _accumulated_dot(
    op: Op, node: Apply, base: Value, alpha: Value, a: Value, b: Value, beta: Value
) -> Value:
    product = alpha * ir.matmul(a, b)
    if isinstance(op, Gemm):
        base, product = ir.broadcast_together_at_run_time([base, product], "Gemm")
    # As in BLAS, a factor of zero hides whatever the base holds.
    return ir.where(beta, beta * base + product, product).astype(node.outputs[0].type.dtype)
