"""Checks, branches, loops, inner graphs, and the Ops that only mark a value."""

from collections.abc import Sequence
from itertools import islice

from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import DeepCopyOp, TypeCastingOp
from pytensor.conditional.op import IfElse, LazyIfElse
from pytensor.graph.basic import Apply
from pytensor.raise_op import CheckAndRaise
from pytensor.scan.op import Scan

from tenfold import _core as ir
from tenfold._core import Value
from tenfold.translate.fallback import call_perform
from tenfold.translate.graph import translate_graph
from tenfold.translate.parts import assemble_all, parts_of, split_all
from tenfold.translate.registry import boundary_of, translates


@translates(TypeCastingOp)
def _view(op: TypeCastingOp, node: Apply, x: Value) -> Value:
    return x


@translates(DeepCopyOp)
def _deep_copy(op: DeepCopyOp, node: Apply, x: Value) -> list[Value]:
    # Every output is new anyway, except an object that passes through untouched.
    if parts := parts_of(node.inputs[0].type):
        return [parts.assemble(parts.split(x))]
    if boundary_of(node.inputs[0].type).is_python_object:
        return call_perform(node, [x], report=False)
    return [x]


@translates(CheckAndRaise)
def _check(op: CheckAndRaise, node: Apply, x: Value, *conditions: Value) -> list[Value]:
    holds = ir.elementwise("and", [condition.astype("bool") for condition in conditions])
    checked = (ir.check(y, holds, op.exc_type, str(op.msg)) for y in split_all(node.outputs, [x]))
    return assemble_all(node.outputs, checked)


@translates(OpFromGraph)
def _inline(op: OpFromGraph, node: Apply, *inputs: Value) -> list[Value]:
    return translate_graph(op.fgraph, inputs)


def _branch(node: Apply, condition: Value, *sides: Sequence[Value]) -> list[Value]:
    if_true, if_false = (split_all(node.outputs, side) for side in sides)
    return assemble_all(node.outputs, ir.branch(condition, if_true, if_false))


@translates(IfElse)
def _if_else(op: IfElse, node: Apply, condition: Value, *sides: Value) -> list[Value]:
    return _branch(node, condition, sides[: op.n_outs], sides[op.n_outs :])


@translates(LazyIfElse)
def _lazy_if_else(op: LazyIfElse, node: Apply, condition: Value, *inputs: Value) -> list[Value]:
    if_true = translate_graph(op.true_branch.fgraph, inputs)
    return _branch(node, condition, if_true, translate_graph(op.false_branch.fgraph, inputs))


@translates(Scan)
def _scan(op: Scan, node: Apply, steps: Value, *inputs: Value) -> list[Value]:
    info = op.info
    rest = iter(inputs)
    sequences = list(islice(rest, info.n_seqs))
    rewritten = [
        (next(rest), reads, writes)
        for reads, writes in zip(info.mit_mot_in_slices, info.mit_mot_out_slices, strict=True)
    ]
    recurrent = [(next(rest), taps) for taps in info.mit_sot_in_slices + info.sit_sot_in_slices]
    untraced = list(islice(rest, info.n_untraced_sit_sot))
    mapped_lengths = list(islice(rest, info.n_nit_sot))
    invariants = list(rest)

    def body(varying: list[Value]) -> list[Value]:
        return translate_graph(op.fgraph, varying + invariants)

    return ir.scan(
        body, steps, sequences, rewritten, recurrent, mapped_lengths, untraced, info.as_while
    )
