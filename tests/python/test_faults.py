"""Accidents: each gives a clear error or the right result, and the function works afterwards."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import agree, agree_on, all_raise, noise
from pytensor.compile.mode import Mode
from pytensor.scan.utils import until

import tenfold


@pytest.mark.parametrize(
    "arguments, error, match",
    [
        (
            (noise(2, dtype="float32"), 1.0),
            TypeError,
            r'"x".* must be float64\[2\], but got float32',
        ),
        ((noise(2, 1), 1.0), TypeError, r'"x".* but got float64 of shape \(2, 1\)'),
        ((1.0, 1.0), TypeError, r'"x".* of shape \(\)'),
        ((noise(3), 1.0), ValueError, r'"x".* of shape \(3'),
        ((np.array(["a", "b"]), 1.0), TypeError, '"x".* dtype <U1'),
        ((np.array([None, 1]), 1.0), TypeError, '"x".* dtype object'),
        ((noise(2), 1j), TypeError, '"a"'),
        ((noise(2), "one"), (TypeError, ValueError), '"a"'),
        ((noise(2),), TypeError, '"a".* is missing'),
        ((noise(2), 1.0, 1.0), TypeError, "takes 2, but got 3"),
    ],
)
def test_wrong_trusted_inputs(arguments, error, match):
    x, a = pt.vector("x", shape=(2,)), pt.scalar("a")
    function = pytensor.function([x, a], x * a, mode="TENFOLD", trust_input=True)
    for _ in range(2):
        with pytest.raises(error, match=match):
            function(*arguments)
        np.testing.assert_array_equal(function(np.ones(2), 3.0), [3, 3])


@pytest.mark.parametrize("trusted", [False, True])
def test_an_extra_argument_does_not_reach_a_shared_variable(trusted):
    x, scale = pt.scalar("x"), pytensor.shared(2.0)
    function = pytensor.function([x], x * scale, mode="TENFOLD", trust_input=trusted)
    with pytest.raises(TypeError, match="takes 1, but got 2"):
        function(1.0, 5.0)
    assert function(1.0) == 2


@pytest.mark.parametrize("mode", ["TENFOLD", Mode("tenfold")], ids=["own", "plain"])
def test_a_failed_call_leaves_no_argument_behind(mode):
    x, i = pt.vector("x"), pt.lscalar("i")
    function = pytensor.function([i, x], x[i], mode=mode, trust_input=True)
    with pytest.raises(IndexError):
        function(5, noise(2))
    with pytest.raises(TypeError, match="missing"):
        function(0)


def test_trusted_scalars_and_lists_are_converted():
    a, n, x = pt.fscalar("a"), pt.iscalar("n"), pt.vector("x")
    function = pytensor.function([a, n, x], a * n * x, mode="TENFOLD", trust_input=True)
    for call in [(1.5, 2, [1, 2]), (np.float32(3), np.int8(1), (1.0, 2.0)), (3, True, [1, 2])]:
        np.testing.assert_array_equal(function(*call), [3, 6])
    for call in [(1.5, 2.5, [1]), (1.5, 2**40, [1])]:
        with pytest.raises((TypeError, OverflowError), match='"n"'):
            function(*call)


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_integer_division_never_traps(dtype):
    low = np.iinfo(dtype).min
    agree_on(
        lambda a, b: [a // b, a % b], [np.array([5, 0, low], dtype), np.array([0, 0, -1], dtype)]
    )


@pytest.mark.parametrize("length", [2**16, 2**40])
def test_sizes_beyond_memory(length):
    n = pt.lscalar("n")
    for output in (pt.ones((n, n, n)), pt.cumsum(pt.alloc(n, n, n, n), axis=0)):
        all_raise(agree([n], output, [3]), MemoryError, None, length)


@pytest.mark.parametrize("name", ['"; x', "a\nb", "<b>{}%s\\", "\0", "λ\udc80"])
def test_any_name(name):
    x = pt.vector(name)
    for function in agree([x], pt.exp(x), [noise(3)]).values():
        assert function.vm.describe()


def test_ctrl_c_stops_a_long_scan(mode):
    steps = pt.lscalar("steps")
    last = pytensor.scan(
        lambda x: (pt.sin(x) + 1, until(x > 9)),
        None,
        pt.zeros(()),
        n_steps=steps,
        return_updates=False,
    )[-1]
    function = pytensor.function([steps], last, mode=mode)
    for _ in range(5):
        assert function(1) == 1
    # The timer is a Python thread, so this also shows that the call lets other threads run.
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        function(2**60)
    assert function(1) == 1


def test_eight_threads_on_one_function():
    x = pt.matrix("x")
    function = pytensor.function([x], [pt.tanh(x @ x.T).sum()], mode="TENFOLD")

    def work(seed):
        for side in [3, 90, 5 + seed] * 10:
            value = noise(side, 40, seed=seed)
            np.testing.assert_allclose(
                function(value), [np.tanh(value @ value.T).sum()], rtol=1e-10
            )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_after_threaded_work():
    x = pt.vector("x")
    function = pytensor.function([x], pt.exp(x).sum(), mode=tenfold.mode(threads=2))
    values = noise(2_000_000)
    total = function(values)

    def child():
        sys.exit(
            int(
                function(values) != total
                or not np.isclose(function(values[:3]), np.exp(values[:3]).sum())
            )
        )

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


@pytest.mark.parametrize("depth", [3_000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_a_deep_graph(depth):
    x = y = pt.vector("x")
    for _ in range(depth // 2):
        y = pt.abs(x - y)
    function = pytensor.function([x], y + x, mode=Mode("tenfold", optimizer=None))
    np.testing.assert_array_equal(function([1.0, 2.0]), [2, 4])


@pytest.mark.slow
def test_more_than_2_to_the_31_elements():
    x = pt.bvector("x")
    values = np.zeros(2**31 + 5, "int8")
    values[-2] = 3
    function = pytensor.function([x], [x.sum(), x.argmax(), x[-2], x[[2**31 + 3]]], mode="TENFOLD")
    assert function(values) == [3, 2**31 + 3, 3, 3]


SCRIPT = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
import pytensor, pytensor.tensor as pt
x = pt.matrix()
function = pytensor.function([x], pt.exp(x @ x).sum(), mode="TENFOLD")
assert function([[0.0] * 70] * 70) == 4900
assert ("numba" in sys.modules) == ("numba" in sys.argv)
"""


@pytest.mark.parametrize(
    "order", ["tenfold", "tenfold numba jax mlx.core", "numba jax mlx.core tenfold"]
)
def test_import_order(order):
    if not all(find_spec(name.split(".")[0]) for name in order.split()):
        pytest.skip("a peer is not installed")
    subprocess.run([sys.executable, "-c", SCRIPT, *order.split()], check=True)


def test_many_indices_into_an_empty_array():
    x, i = pt.vector("x"), pt.lvector("i")
    for function in agree([x, i], x[i].inc(1.0), [noise(3), np.zeros(500, "int64")]).values():
        fresh = pytensor.function([x, i], x[i].inc(1.0), mode=function.maker.mode)
        with pytest.raises(IndexError):
            fresh(noise(0), np.zeros(500, "int64"))
