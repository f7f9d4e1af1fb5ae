"""Stand-ins for rewrites of PyTensor's that give wrong results on some graphs."""

from typing import Any

from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import graph_replace
from pytensor.graph.rewriting.basic import graph_rewriter, node_rewriter
from pytensor.graph.traversal import ancestors
from pytensor.scan.op import Scan
from pytensor.scan.rewriting.trace import scan_reduce_trace_no_prealloc
from pytensor.tensor.basic import ExtractDiag
from pytensor.tensor.math import minimum, mul
from pytensor.tensor.rewriting.blas import specialize_matmul_to_batched_dot as _join_batches
from pytensor.tensor.rewriting.math import (
    local_batched_matmul_to_core_matmul_with_reshape as _stack_batches,
)
from pytensor.tensor.rewriting.subtensor_lift import extract_diag_lift_pass
from pytensor.tensor.shape import Reshape


@graph_rewriter
def lift_diagonals(fgraph: FunctionGraph) -> None:
    """PyTensor's pass walks any graph several times a round, and turns its ranges into slices.

    It also transposes any diagonal but that of the last two axes.
    """
    is_of_last_axes = [
        min(node.op.axis1, node.op.axis2) == node.inputs[0].ndim - 2
        for node in fgraph.apply_nodes
        if isinstance(node.op, ExtractDiag)
    ]
    if is_of_last_axes and all(is_of_last_axes):
        extract_diag_lift_pass.apply(fgraph)


@node_rewriter(_stack_batches.tracks())
def stack_products(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """PyTensor's rewrites merge axes with a length of -1, which an empty matrix leaves open."""
    results = _stack_batches.transform(fgraph, node) or _join_batches.transform(fgraph, node)
    if not results:
        return None
    explicit = {}
    for x in ancestors(results, node.inputs):
        if isinstance(x.owner_op, Reshape) and x not in node.inputs:
            source, shape = x.owner.inputs
            if source.ndim > x.ndim:
                lengths = list(shape.owner.inputs)
                axis = next(i for i, n in enumerate(lengths) if getattr(n, "data", 0) == -1)
                merged = tuple(source.shape)[axis : axis + 1 + source.ndim - x.ndim]
                lengths[axis] = mul(*merged)
                explicit[x] = source.reshape(lengths)
    return graph_replace(results, explicit) if explicit else results


@node_rewriter([Scan])
def shorten_traces(fgraph: FunctionGraph, node: Apply) -> dict[Any, Any] | None:
    """PyTensor's rewrite gives `trace[-k:]` all k rows, even if the Scan takes fewer steps."""
    replacements = scan_reduce_trace_no_prealloc.transform(fgraph, node)
    if not replacements:
        return None
    op, removed = node.op, replacements.pop("remove")
    used = list(replacements.values())
    # Each of these is an output of the new node, or an index into one.
    short = (used[0] if used[0].owner_op is op else used[0].owner.inputs[0]).owner
    if op.info.as_while:
        # A state's short buffer does not tell how many of its rows are steps.
        states = op.outer_mitsot_outs(short.outputs) + op.outer_sitsot_outs(short.outputs)
        sliced = [x for x in used if x.owner is not short and x.owner.inputs[0] in states]
        if any(x.ndim == x.owner.inputs[0].ndim for x in sliced):
            return None
    first = op.nit_sot_arg_offset
    inputs = list(short.inputs)
    for i in range(first, first + op.info.n_nit_sot):
        if inputs[i] is not node.inputs[i]:
            inputs[i] = minimum(inputs[i], node.inputs[i])
    if inputs != short.inputs:
        capped = dict(zip(short.outputs, op(*inputs, return_list=True), strict=True))
        used = graph_replace(used, capped, strict=False)
    return dict(zip(replacements, used, strict=True)) | {"remove": removed}
