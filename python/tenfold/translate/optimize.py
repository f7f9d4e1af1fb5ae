"""Minimisers and root finders. SciPy drives them, and calls a compiled objective."""

import copy

from pytensor.compile.inner_function import link_only_mode
from pytensor.graph.basic import Apply
from pytensor.tensor.optimize import ScipyWrapperOp

from tenfold._core import Value
from tenfold.translate.fallback import call_perform
from tenfold.translate.registry import translates


@translates(ScipyWrapperOp)
def solve_in_scipy(op: ScipyWrapperOp, node: Apply, *inputs: Value) -> list[Value]:
    # An Op keeps its objective once linked, and other back ends may share the original.
    own = copy.copy(op)
    own._fn_wrapped = None
    own._fn = own.compile_fn(link_only_mode("tenfold"))
    return call_perform(Apply(own, node.inputs, [x.type() for x in node.outputs]), inputs)
