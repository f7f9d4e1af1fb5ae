"""Which of PyTensor's rewrites run before translation.

Results depend on its canonicalising, stabilising and specialising rewrites, so those stay.
"""

from typing import Any

from pytensor.compile.mode import Mode, get_mode, optdb
from pytensor.compile.rewriting import functional_rewrite_ofg_inner_graph, rewrite_ofg_inner_graph
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import dfs_rewriter, node_rewriter
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.scan.rewriting.inner_graph import rewrite_scan_inner_graph
from pytensor.tensor.basic import AllocDiag, Choose
from pytensor.tensor.optimize import rewrite_optimize_inner_graph
from pytensor.tensor.rewriting.optimize import jit_rewrite_optimize_inner_graph
from pytensor.tensor.symbolic import FusibleSymbolicOp

from tenfold.mended_rewrites import lift_diagonals, shorten_traces, stack_products
from tenfold.translate.indexing import ChooseAmong

REQUIRED = ("minimum_compile", "tenfold")

EXCLUDED = (
    # The compiler fuses, plans memory and chooses BLAS routines by itself.
    "fusion",
    "inplace",
    "BlasOpt",
    "cxx_only",
    # See `shorten_traces`.
    "scan_reduce_trace_prealloc",
    # See `stack_products`.
    "specialize_matmul_to_batched_dot",
    "local_batched_matmul_to_core_matmul_with_reshape",
    # This hides an index that is out of range. The compiler does the same with a check.
    "local_adv_idx_to_slice",
    # See `lift_diagonals`.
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


optdb.register(
    "tenfold_shorten_traces",
    dfs_rewriter(shorten_traces, ignore_newtrees=True),
    use_db_name_as_tag=False,
    position=1.612,
)
optdb["canonicalize"].register(
    "tenfold_choose_among", _choose_among, "tenfold", use_db_name_as_tag=False
)
optdb["specialize"].register(
    "tenfold_stack_products", stack_products, "tenfold", use_db_name_as_tag=False
)
optdb["specialize"].register(
    "tenfold_lift_diagonals", lift_diagonals, "tenfold", "shape_unsafe", use_db_name_as_tag=False
)
