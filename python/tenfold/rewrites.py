"""Which of PyTensor's rewrites run before translation.

Results depend on its canonicalising, stabilising and specialising rewrites, so those stay.
"""

from typing import Any

from pytensor.compile.mode import Mode, get_mode, optdb
from pytensor.compile.rewriting import functional_rewrite_ofg_inner_graph, rewrite_ofg_inner_graph
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import graph_replace
from pytensor.graph.rewriting.basic import dfs_rewriter, graph_rewriter, node_rewriter
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.graph.traversal import ancestors
from pytensor.scan.op import Scan
from pytensor.scan.rewriting.inner_graph import rewrite_scan_inner_graph
from pytensor.scan.rewriting.trace import scan_reduce_trace_no_prealloc
from pytensor.tensor.basic import AllocDiag, Choose, ExtractDiag
from pytensor.tensor.math import minimum, mul
from pytensor.tensor.optimize import rewrite_optimize_inner_graph
from pytensor.tensor.rewriting.blas import specialize_matmul_to_batched_dot as _join_batches
from pytensor.tensor.rewriting.math import (
    local_batched_matmul_to_core_matmul_with_reshape as _stack_batches,
)
from pytensor.tensor.rewriting.optimize import jit_rewrite_optimize_inner_graph
from pytensor.tensor.rewriting.subtensor_lift import extract_diag_lift_pass
from pytensor.tensor.shape import Reshape
from pytensor.tensor.symbolic import FusibleSymbolicOp

from tenfold.translate.indexing import ChooseAmong

REQUIRED = ("minimum_compile", "tenfold")

EXCLUDED = (
    # The compiler fuses, plans memory and chooses BLAS routines by itself.
    "fusion",
    "inplace",
    "BlasOpt",
    "cxx_only",
    # See `_shorten_traces`.
    "scan_reduce_trace_prealloc",
    # See `_stack_products`.
    "specialize_matmul_to_batched_dot",
    "local_batched_matmul_to_core_matmul_with_reshape",
    # This hides an index that is out of range. The compiler does the same with a check.
    "local_adv_idx_to_slice",
    # See `_lift_diagonals`.
    "extract_diag_lift_pass",
)

# These bring in Ops that only the back end of that name runs.
_BACKEND_TAGS = {"numba", "jax", "mlx", "pytorch", "py_only"}


def own_query(optimizer: Any) -> Any:
    """The rewrites that another back end's mode asks for, as Tenfold would run them."""
    if not isinstance(optimizer, RewriteDatabaseQuery):
        return optimizer
    query = optimizer.including()
    query.include = type(query.include)(tag for tag in query.include if tag not in _BACKEND_TAGS)
    # Without this, a Scan stores every step even where only the last is used.
    return query.including("tenfold_shorten_traces") if "fast_run" in query.include else query


def default_query() -> RewriteDatabaseQuery:
    return own_query(RewriteDatabaseQuery(include=["fast_run"]))


def register_inner_graph_rewrites(linker: type) -> None:
    """Inner graphs are inlined, so they need no copies and no protection from in-place Ops."""
    rewrite_ofg_inner_graph.register(linker, _rewrite_inlined)
    rewrite_scan_inner_graph.register(linker, _rewrite_step)
    rewrite_optimize_inner_graph.register(linker, jit_rewrite_optimize_inner_graph)


def _rewrite_inlined(
    linker: Any, op: Any, node: Apply, inner: FunctionGraph, *, mode: Mode
) -> None:
    # PyTensor writes these graphs in their final form, and a run of the rewrites has a fixed cost.
    is_final = isinstance(op, FusibleSymbolicOp | AllocDiag)
    if not (is_final and type(op).__module__.startswith("pytensor.")):
        functional_rewrite_ofg_inner_graph(linker, op, node, inner, mode=mode)


def _rewrite_step(linker: Any, op: Any, node: Apply, inner: FunctionGraph, *, mode: Mode) -> None:
    if op.mode is not None:
        mode = Mode(linker, own_query(get_mode(op.mode).provided_optimizer))
    mode.optimizer.rewrite(inner)


@node_rewriter([Choose])
def _choose_among(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """Choices that are given one by one arrive as a list, from which only Python can choose."""
    selector, choices = node.inputs
    if choices.owner is None or type(choices.owner.op).__name__ != "MakeList":
        return None
    return [ChooseAmong(node.op.mode)(selector, *choices.owner.inputs)]


@graph_rewriter
def _lift_diagonals(fgraph: FunctionGraph) -> None:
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
def _stack_products(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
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
def _shorten_traces(fgraph: FunctionGraph, node: Apply) -> dict[Any, Any] | None:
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


optdb.register(
    "tenfold_shorten_traces",
    dfs_rewriter(_shorten_traces, ignore_newtrees=True),
    use_db_name_as_tag=False,
    position=1.612,
)
optdb["canonicalize"].register(
    "tenfold_choose_among", _choose_among, "tenfold", use_db_name_as_tag=False
)
optdb["specialize"].register(
    "tenfold_stack_products", _stack_products, "tenfold", use_db_name_as_tag=False
)
optdb["specialize"].register(
    "tenfold_lift_diagonals", _lift_diagonals, "tenfold", "shape_unsafe", use_db_name_as_tag=False
)
