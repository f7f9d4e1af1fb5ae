"""Ops that run in Python, and translations that a library registers."""

import warnings

import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
import pytest
from harness import agree, agree_on, all_raise, noise
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.c.type import generic
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.optimize import minimize
from pytensor.typed_list import TypedListType

import tenfold


class Python(Op):
    """Applies a function to a vector."""

    def __init__(self, function, shape=(None,)):
        self.function, self.shape = function, shape

    def make_node(self, x):
        return Apply(self, [x], [pt.tensor(dtype=x.dtype, shape=self.shape)])

    def perform(self, node, inputs, outputs):
        outputs[0][0] = self.function(inputs[0])


class Cube(ps.UnaryScalarOp):
    def impl(self, x):
        return x**3


def test_one_warning_names_the_op_and_points_at_the_caller():
    x, op = pt.vector("x"), Python(np.sort)
    with pytest.warns(tenfold.FallbackWarning, match="Python") as caught:
        function = pytensor.function([x], op(op(x) * -1), mode="TENFOLD")
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(function([1.0, 3.0, 2.0]), [-3, -2, -1])


def test_results_of_any_length_and_layout():
    op = Python(lambda x: np.unique(x.round())[::-2])
    agree_on(lambda x: pt.exp(op(x * 3)), [noise(20)], [noise(3)], [noise(0)], fallbacks=1)


def test_an_op_may_write_to_or_keep_its_input():
    kept = []

    def spoil(x):
        kept.append(x)
        x *= 2
        return x

    agree_on(
        lambda x: [Python(spoil)(x), x + 1],
        [np.ones(3)],
        oracle=lambda x: [x * 2, x + 1],
        fallbacks=1,
    )
    np.testing.assert_array_equal(kept, np.full((len(kept), 3), 2))


def test_inside_scan_and_blockwise():
    op = Python(np.sort)

    def build(x):
        trace = pytensor.scan(lambda row, level: op(row - level), x, x[0], return_updates=False)
        return [trace, Blockwise(op, signature="(n)->(n)")(x)]

    agree_on(build, [noise(3, 4)], fallbacks=1)


def test_a_scalar_op():
    agree_on(lambda x: Elemwise(Cube())(x) + 1, [noise(2, 3)], fallbacks=1)


def test_a_scalar_op_that_has_only_perform():
    class Hypot(ps.BinaryScalarOp):
        def perform(self, node, inputs, outputs):
            outputs[0][0] = np.hypot(*inputs)

    build, calls = Elemwise(Hypot()), ([noise(2, 3), noise(1, 3)], [noise(0, 2), noise(1, 2)])
    agree_on(build, *calls, oracle=lambda a, b: [np.hypot(a, b)], fallbacks=1)


def test_an_exception_passes_through():
    def positive(x):
        if (x < 0).any():
            raise LookupError("negative")
        return x

    functions = agree_on(lambda x: Python(positive)(x * 2), [np.ones(2)], fallbacks=1)
    all_raise(functions, LookupError, "negative", -np.ones(2))
    assert all(function([2.0]) == [4] for function in functions.values())


@pytest.mark.parametrize(
    "wrong", [np.ones((2, 2)), np.ones(3), None], ids=["rank", "length", "unset"]
)
def test_a_result_of_the_wrong_type(wrong):
    op = Python(lambda x: wrong if x[0] else x, shape=(2,))
    functions = agree_on(lambda x: op(x) + 1, [np.zeros(2)], fallbacks=1)
    all_raise(functions, TypeError, "Python.* output", np.ones(2))


def test_an_op_may_call_the_function_that_calls_it():
    def countdown(x):
        return function(x - 1) if x[0] > 0 else x

    x = pt.vector("x")
    with pytest.warns(tenfold.FallbackWarning):
        function = pytensor.function([x], Python(countdown)(x) + x, mode="TENFOLD")
    assert function([4.0]) == 10


def test_python_objects_pass_through(mode):
    items, x = TypedListType(generic)(), generic("x")
    with pytest.warns(tenfold.FallbackWarning):
        function = pytensor.function([items, x], [items.append(x), items], mode=mode)
    given = [np.ones(2)]
    longer, same = function(given, [6])
    np.testing.assert_equal([longer, same, given], [[[1, 1], [6]], [[1, 1]], [[1, 1]]])
    assert same is not given


def test_a_minimiser_calls_a_compiled_objective():
    x, centre = pt.vector("x"), pt.vector("centre")
    solution, _ = minimize(((x - centre) ** 2).sum(), x)
    agree(
        [x, centre],
        solution * 2,
        [np.zeros(3), noise(3)],
        oracle=lambda x, c: [c * 2],
        rtol=1e-6,
        fallbacks=1,
    )


def test_a_subclass_that_computes_otherwise_is_not_translated():
    class Exclusive(CumOp):
        def perform(self, node, inputs, outputs):
            outputs[0][0] = np.cumsum(inputs[0]) - inputs[0]

    agree_on(Exclusive(axis=0), [noise(4)], fallbacks=1)


def test_registered_translations():
    class Centre(Python):
        pass

    class NativeCube(Cube):
        pass

    @tenfold.translates(Centre)
    def centre(op, node, x):
        return x - tenfold.ir.reduce(x, "add", [0]) / x.shape[0]

    @tenfold.translates(NativeCube)
    def cube(op, node, x):
        return x**3

    op = Centre(lambda x: x - x.mean())
    batched = Blockwise(op, signature="(n)->(n)")
    agree_on(lambda x: [Elemwise(NativeCube())(op(x[0])), batched(x)], [noise(2, 5)])


@pytest.mark.parametrize(
    "result, match",
    [
        (lambda x: x > 0, "must give float64"),
        (lambda x: [x, x], "has 1 outputs"),
        (str, "must give values"),
    ],
)
def test_a_wrong_translation_is_refused(result, match):
    class Faulty(Python):
        pass

    tenfold.translates(Faulty)(lambda op, node, x: result(x))
    x = pt.vector("x")
    with pytest.raises(TypeError, match=f"Faulty {match}"):
        pytensor.function([x], Faulty(None)(x), mode="TENFOLD")
