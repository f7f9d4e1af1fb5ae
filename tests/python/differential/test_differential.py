"""Random PyTensor graphs on each back end, against PyTensor's Python mode.

TENFOLD_FUZZ_FIRST and TENFOLD_FUZZ_COUNT pick the seeds.
"""

import copy
import os
import warnings

import harness
import numpy as np
import pytensor
import pytest
from harness import ORACLE, assert_close, mode_of, reference
from pytensor.graph.basic import Constant
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors, graph_inputs
from random_graph import CALLS, MISTAKES, RandomGraph

# A result may be a sum of rounded terms that cancel, so it is as exact as its narrowest float.
TOLERANCES = {"float16": 4e-3, "float32": 2e-5, "complex64": 2e-5}


def disguised(array, random):
    """The same values, read-only, and perhaps transposed, reversed, unaligned or with gaps."""
    how = random.integers(10) if array.ndim > 0 else 9
    if how == 0:
        array = np.asfortranarray(array)
    elif how == 1:
        array = array[::-1].copy()[::-1]
    elif how == 2:
        array = np.repeat(array, 2, axis=-1)[..., ::2]
    elif how == 3:
        array = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    array = array.view()
    array.flags.writeable = False
    return array


def outcome(function, arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return error


def difference(got, wanted, tolerance):
    if isinstance(got, Exception):
        is_due = isinstance(got, MISTAKES) and isinstance(wanted, MISTAKES)
        return None if is_due else f"it raised {got!r}"
    if isinstance(wanted, Exception):
        # The check of an array that turns out to be empty need not run.
        return f"this error was lost: {wanted!r}" if got[-1].size > 0 else None
    try:
        for i, (x, y) in enumerate(zip(got, wanted, strict=True)):
            y = np.asarray(y).astype(x.dtype)
            scale = np.abs(y[np.isfinite(y)]).max(initial=1)
            assert_close(x, y, tolerance, tolerance * float(scale), f"output {i}")
    except AssertionError as error:
        return str(error)
    return None


def relinked(function, mode):
    """The graph as PyTensor rewrote it for `function`, under another linker."""
    maker = copy.copy(function.maker)
    maker.mode, maker.linker = mode, mode.linker.accept(maker.fgraph)
    return maker.create()


class Case:
    """Some outputs of a random graph, on some targets."""

    def __init__(self, seed, values, outputs, targets):
        self.seed, self.values, self.outputs, self.targets = seed, values, outputs, targets
        self.inputs = [x for x in graph_inputs(outputs) if not isinstance(x, Constant)]

    def fault(self):
        """The first target that differs from Python mode, and how."""
        modes = {target: mode_of(target) for target in self.targets}
        first = modes[self.targets[0]]
        # PyTensor's rewrites remove many of the Ops that a translation must get right.
        mode = first if self.seed % 2 else type(first)(first.linker, optimizer=None)
        rewritten = pytensor.function(self.inputs, self.outputs, mode=mode)
        functions = {target: relinked(rewritten, mode) for target, mode in modes.items()}
        oracle = reference(self.inputs, self.outputs)
        dtypes = {getattr(x, "dtype", None) for x in ancestors(self.outputs)}
        tolerance = max(TOLERANCES.get(dtype, 1e-12) for dtype in dtypes)
        for call in range(CALLS):
            arguments = [self.values[x][call] for x in self.inputs]
            wanted = outcome(oracle, copy.deepcopy(arguments))
            random = np.random.default_rng([self.seed, call])
            views = [disguised(argument, random) for argument in arguments]
            for target, function in functions.items():
                # Otherwise PyTensor refuses what is unaligned.
                function.trust_input = True
                got = outcome(function, views)
                if not isinstance(got, Exception):
                    assert [x.dtype for x in got] == [x.dtype for x in self.outputs]
                fault = difference(got, wanted, tolerance)
                if fault and self._may_be_rewritten(call, got, wanted):
                    literal = outcome(relinked(rewritten, ORACLE), copy.deepcopy(arguments))
                    fault = difference(got, literal, tolerance) and fault
                if fault:
                    shapes = {x.name: a.shape for x, a in zip(self.inputs, arguments, strict=True)}
                    return target, f"call {call} on {shapes}: {fault}"
        return None

    def _may_be_rewritten(self, call, got, wanted):
        """PyTensor's rewrites assume matching shapes, and no empty, infinite or wrapped value."""
        if isinstance(got, Exception) or isinstance(wanted, Exception):
            return not isinstance(got, Exception)
        arrays = [self.values[x][call] for x in ancestors(self.outputs) if x in self.values]
        return [x.size for x in got] == [np.size(x) for x in wanted] and any(
            x.size == 0 or x.dtype.kind == "u" or not (np.abs(x.astype(complex)) < 127).all()
            for x in arrays
        )

    def _with(self, outputs, values=None):
        return Case(self.seed, self.values | (values or {}), outputs, self.targets)

    def _smaller(self):
        """Each value on the way as the only output, and then as an input."""
        behind = set(ancestors(self.outputs))
        known = [x for x in self.values if x in behind and x.owner and x not in self.outputs]
        for x in known + (self.outputs if len(self.outputs) > 1 else []):
            yield self._with([x])
        for x in reversed(known):
            leaf = x.type(f"x{list(self.values).index(x)}")
            outputs = graph_replace(self.outputs, {x: leaf})
            # The copies of later values are not known, so the latest goes first.
            yield self._with(outputs, {leaf: self.values[x]})

    def shrunk(self):
        failing = next((case for case in self._smaller() if case.fault()), None)
        return failing.shrunk() if failing else self


def report(seed, targets):
    graph = RandomGraph(seed)
    case = Case(seed, graph.values, graph.outputs, targets)
    if not (fault := case.fault()):
        return None
    case.targets = [fault[0]]
    case = case.shrunk()
    text = pytensor.dprint(case.outputs, print_type=True, file="str")
    return "seed {}, {}, {}\n{}".format(seed, *case.fault(), text)


@pytest.fixture(autouse=True)
def python_mode():
    with (
        pytensor.config.change_flags(cxx="", mode=ORACLE, on_opt_error="ignore"),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        yield


# The last two start a C++ compiler for each graph.
@pytest.mark.parametrize(
    "targets, count",
    [("cpu cpu-128 cpu-256 mlx-eager mlx-as-gpu", 100), ("mlx", 3), ("cuda", 5)],
    ids=["many", "mlx", "cuda"],
)
def test_random_graphs(targets, count):
    targets = [name for name in targets.split() if harness.is_present(name.split("-")[0])]
    if not targets:
        pytest.skip("the back end is not available here")
    first = int(os.environ.get("TENFOLD_FUZZ_FIRST", 0))
    seeds = range(first, first + int(os.environ.get("TENFOLD_FUZZ_COUNT", count)))
    faults = [fault for seed in seeds if (fault := report(seed, targets))]
    assert not faults, "\n".join(faults)
