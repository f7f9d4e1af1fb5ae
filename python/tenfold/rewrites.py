"""Which of PyTensor's rewrites run before translation.

Results depend on its canonicalising, stabilising and specialising rewrites, so those stay.
"""

from pytensor.compile.rewriting import functional_rewrite_ofg_inner_graph, rewrite_ofg_inner_graph
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.scan.rewriting.inner_graph import (
    functional_rewrite_scan_inner_graph,
    rewrite_scan_inner_graph,
)
from pytensor.tensor.optimize import rewrite_optimize_inner_graph
from pytensor.tensor.rewriting.optimize import jit_rewrite_optimize_inner_graph

REQUIRED = ("minimum_compile",)

# The compiler fuses, plans memory and chooses BLAS routines by itself.
EXCLUDED = ("fusion", "inplace", "BlasOpt", "cxx_only", "scan_reduce_trace_prealloc")


def default_query() -> RewriteDatabaseQuery:
    # Without the second, a Scan stores every step even where only the last is used.
    return RewriteDatabaseQuery(include=["fast_run", "scan_reduce_trace_no_prealloc"])


def register_inner_graph_rewrites(linker: type) -> None:
    """Inner graphs are inlined, so they need no copies and no protection from in-place Ops."""
    rewrite_ofg_inner_graph.register(linker, functional_rewrite_ofg_inner_graph)
    rewrite_scan_inner_graph.register(linker, functional_rewrite_scan_inner_graph)
    rewrite_optimize_inner_graph.register(linker, jit_rewrite_optimize_inner_graph)
