"""What a compiled function promises, whatever it computes."""

import copy
import gc
import pickle
import re
import sys
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import agree, agree_on, all_raise, noise
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.conditional.op import ifelse
from pytensor.raise_op import CheckAndRaise

import tenfold
from scripts import op_table


def unaligned(x):
    memory = np.zeros(x.nbytes + 1, "uint8")[1:].view(x.dtype).reshape(x.shape)
    memory[...] = x
    return memory


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize("side", [3, 40])
def test_inputs_of_any_layout(mode, side):
    x = pt.matrix("x")
    function = pytensor.function([x], [x * 2, x.sum(0), x], mode=mode, trust_input=True)
    dense = noise(side, side).round(2) * 64 // 1
    forms = [dense.T, dense[::-1], dense[:, ::2], np.broadcast_to(dense[0], dense.shape)]
    for value in [dense, *forms, unaligned(dense), read_only(dense), dense.astype(">f8")]:
        for got, want in zip(function(value), [value * 2, value.sum(0), value], strict=True):
            np.testing.assert_array_equal(got, want)


def test_outputs_alias_nothing():
    def build(x):
        table = pt.constant(noise(4))
        return [x, x, x[::-1], x.reshape((-1, 1)), x + 1, x + 1, table, table, pt.zeros(3)]

    for function in agree_on(build, [noise(4)]).values():
        first = function(noise(4))
        kept = copy.deepcopy(first)
        for output in function(noise(4, seed=1)):
            output[...] = 9
        np.testing.assert_equal(first, kept)
        np.testing.assert_equal(function(noise(4)), kept)


def test_scalar_types_in_and_out(mode):
    a = pytensor.scalar.float32("a")
    result = pytensor.function([a], a * a, mode=mode)(1.5)
    assert type(result) is np.float32 and result == 2.25


def test_shared_variables_are_read_at_each_call(mode):
    total, step = pytensor.shared(np.zeros(2)), pt.scalar("step")
    function = pytensor.function([step], total.sum(), updates={total: total + step}, mode=mode)
    assert [function(1.0), function(2.0)] == [0, 2]
    total.set_value(np.ones(5))
    assert function(1.0) == 5
    np.testing.assert_array_equal(total.get_value(), np.full(5, 2.0), strict=True)


@pytest.mark.parametrize("mode", ["TENFOLD", Mode("tenfold")], ids=["own", "plain"])
def test_every_way_of_calling(mode):
    x, y, count = pt.vector("x", shape=(2,)), pt.scalar("y"), pytensor.shared(0)
    function = pytensor.function([x, y], [x.sum() + y], updates={count: count + 1}, mode=mode)
    ones = np.ones(2)
    assert function(ones, 1.0) == function([1, 1], 1) == function(ones.astype("int8"), 1.0) == [3]
    assert function(ones, y=1.0) == function(y=1.0, x=ones) == [3]
    for wrong in (np.ones(3), np.ones((2, 1)), ones * 1j):
        with pytest.raises(TypeError):
            function(wrong, 1.0)
    assert count.get_value() == 5
    strict = pytensor.function([pytensor.In(y, strict=True)], y + 1, mode=mode)
    with pytest.raises(TypeError, match="expected an ndarray"):
        strict(1.0)
    assert pytensor.function([], [], updates={count: count * 2}, mode=mode)() == []
    assert count.get_value() == 10


def test_updates_read_the_old_values(mode):
    a, b = pytensor.shared(np.array([1.0])), pytensor.shared(np.array([2.0]))
    pytensor.function([], [], updates={a: b, b: a + b}, mode=mode)()
    assert (a.get_value(), b.get_value()) == (2, 3)


def test_a_failed_call_changes_nothing(mode):
    counts, i = pytensor.shared(np.zeros(3)), pt.lvector("i")
    function = pytensor.function([i], [], updates={counts: counts[i].inc(1)}, mode=mode)
    with pytest.raises(IndexError):
        function([0, 1, 3])
    function([2, 2, 0])
    np.testing.assert_array_equal(counts.get_value(), [1, 0, 2])


class OutOfBounds(ArithmeticError):
    pass


def test_an_assertion_raises_its_own_exception():
    check = CheckAndRaise(OutOfBounds, "100% {bad} 'λ'")
    functions = agree_on(lambda x: pt.log(check(x, (x > 0).all(), x.size < 4)), [np.ones(3)])
    all_raise(functions, OutOfBounds, r"^100% \{bad\} 'λ'$", -np.ones(3))
    all_raise(functions, OutOfBounds, "bad", np.ones(4))


def test_only_the_chosen_branch_runs():
    def build(x, y, i):
        return ifelse(i < x.size, x[i] * x, ifelse(pt.eq(x.size, y.size), x + y, y))

    agree_on(build, [noise(3), noise(2), 1], [noise(3), noise(2), 7], [noise(2), noise(2), 2])


def test_inner_graphs_and_their_gradient():
    a, b = pt.vector(), pt.scalar()
    inner = OpFromGraph([a, b], [pt.log1p(pt.exp(a)) * b, a])
    outer = OpFromGraph([a, b], [inner(inner(a, b)[0], b)[0]])
    agree([a, b], [outer(a, b), *pt.grad(outer(a, b).sum(), [a, b])], [noise(4), 0.5])


def test_stabilising_rewrites_run(mode):
    x = pt.vector("x")
    log_sigmoid = pt.log(pt.sigmoid(x))
    outputs = [pt.log(1 + pt.exp(x)), log_sigmoid, pt.grad(log_sigmoid.sum(), x)]
    results = pytensor.function([x], outputs, mode=mode)([-800.0, 800.0])
    np.testing.assert_array_equal(results, [[0, 800], [-800, 0], [1, 0]])


def test_many_shapes_compile_few_variants():
    x = pt.matrix("x")
    function = pytensor.function([x], x.sum(0), mode="TENFOLD")
    for n in range(12):
        np.testing.assert_allclose(function(np.ones((n, n % 3))), np.full(n % 3, n))
    assert function.vm.function.variant_count <= 3


def test_pickle_and_copy(mode):
    x, scale = pt.vector("x"), pytensor.shared(2.0)
    function = pytensor.function([x], x * scale, updates={scale: scale + 1}, mode=mode)
    assert function([1.0]) == 2
    for clone in (pickle.loads(pickle.dumps(function)), copy.deepcopy(function)):
        assert [clone([1.0]), clone([1.0])] == [3, 4]
        assert repr(clone.maker.linker) == repr(mode.linker)
    assert function.copy(swap={scale: pytensor.shared(10.0)})([1.0]) == 10
    assert function.copy(share_memory=True, delete_updates=True)([1.0]) == 3
    assert scale.get_value() == 3


def test_a_linker_from_a_later_release_is_refused():
    state = tenfold.TenfoldLinker().__getstate__() | {"format": 99}
    with pytest.raises(ValueError, match="later release"):
        tenfold.TenfoldLinker().__setstate__(state)


def test_modes_keep_their_options():
    derived = (
        tenfold.mode("cpu", vector_bits=128, threads=2).excluding("stabilize").including("merge")
    )
    assert derived.linker.options == {"vector_bits": 128, "threads": 2}
    x = pt.scalar("x")
    assert pytensor.function([x], x + 1, mode=Mode("tenfold", optimizer=None))(1.0) == 2


@pytest.mark.parametrize(
    "backend, options, error, match",
    [
        ("tpu", {}, ValueError, "backend must be one of"),
        ("cpu", {"thread": 2}, TypeError, "no option 'thread'"),
        ("cpu", {"reproducible": True}, TypeError, "no option"),
        ("cpu", {"threads": -1}, ValueError, "threads must be"),
        ("cpu", {"vector_bits": 100}, ValueError, "128, 256 or 512"),
        ("mlx", {"device": 0}, ValueError, "device must be"),
    ],
)
def test_bad_options(backend, options, error, match):
    with pytest.raises(error, match=match):
        tenfold.mode(backend, **options)


def test_prepare_fixes_inputs(mode):
    x, i = pt.vector("x"), pt.lvector("i")
    function = pytensor.function([x, i], x[i].sum(), mode=mode).vm.function
    positions = np.array([0, 2, 2])
    prepared = function.prepare({1: positions})
    positions[:] = 99
    assert prepared(np.array([1.0, 2.0, 4.0])) == [9]
    with pytest.raises(IndexError, match="no input 2"):
        function.prepare({2: positions})
    with pytest.raises(TypeError, match="takes 1 inputs, but got 2"):
        prepared(noise(3), positions)


def test_describe_shows_what_runs():
    x = pt.vector("x")
    function = pytensor.function([x], pt.tanh(x), mode=tenfold.mode("evaluator"))
    assert "tanh" in function.vm.describe() and "[17]" not in function.vm.describe()
    function(noise(17))
    assert "[17]" in function.vm.describe()


def test_calls_keep_nothing():
    x, a = pt.vector("x"), pt.scalar("a")
    function = pytensor.function([x, a], [x[2] * a, x + a], mode="TENFOLD", trust_input=True)
    good, bad = noise(3), noise(2)

    def work():
        for _ in range(500):
            function(good, 1)
            with pytest.raises(IndexError):
                function(bad, np.float64(2))
        gc.collect()
        # Only what these calls allocate, since other threads of the test runner allocate too.
        ours = [tracemalloc.Filter(True, __file__, all_frames=True)]
        held = sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces(ours).traces)
        return held, sys.getrefcount(good), sys.getrefcount(bad)

    tracemalloc.start(4)
    try:
        before, after = work(), work()
    finally:
        tracemalloc.stop()
    assert after[0] - before[0] < 4000 and after[1:] == before[1:]


def test_a_large_constant_and_its_transpose():
    for design in (noise(9000, 8), np.asfortranarray(noise(9000, 8))):
        b = pt.vector("b")
        loss = pt.tanh(design @ b).sum()
        agree([b], [loss, pytensor.grad(loss, b)], [noise(8)])


def test_a_dropped_function_frees_its_data():
    x, data = pt.vector("x"), pt.constant(noise(70_000))
    state = pytensor.shared(noise(3))
    function = pytensor.function([x], (x * data).sum() + state, mode="TENFOLD")
    function(noise(70_000))
    watched = [weakref.ref(data.data), weakref.ref(state.get_value(borrow=True))]
    del function, data, state
    gc.collect()
    assert [reference() for reference in watched] == [None, None]


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("stored/*.pickle")), ids=lambda p: p.stem
)
def test_functions_stored_by_each_release(path):
    """Each holds a halving recurrence, its gradient and a count of calls, after one call."""
    function = pickle.loads(path.read_bytes())
    np.testing.assert_equal(function([4.0, 2.0, 1.0]), [3, [0.25, 0.5, 1], 1])
    assert function.maker.linker.options == {"threads": 2}


def test_the_table_of_ops_is_current():
    """Rerun scripts/op_table.py if this fails."""
    page = (Path(__file__).parents[2] / "docs/ops.md").read_text()
    rows = re.findall(r"^\| (native|through Python) \|.*\| (`.*) \|$", page, re.MULTILINE)
    listed = {(name, place) for place, names in rows for name in re.findall(r"`(\w+)`", names)}
    place = {False: op_table.NATIVE, True: op_table.PYTHON}
    assert listed == {
        (c.__name__, place[op_table.runs_in_python(c)]) for c in op_table.op_classes()
    }


def test_no_op_that_numba_compiles_runs_in_python():
    classes = op_table.op_classes()
    compiled = [c for c in classes if op_table.compiled_by_numba(c)]
    assert len(classes) > len(compiled) > 200
    assert [c for c in compiled if op_table.runs_in_python(c)] == []
    assert op_table.beside_numba(classes) in op_table.PAGE.read_text()
