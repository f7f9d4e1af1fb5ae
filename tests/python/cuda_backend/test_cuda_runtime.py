"""Errors, state, threads, processes and device arrays."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from cuda_setup import HAS_GPU
from harness import assert_close, needs_cuda, needs_gpu, noise

import tenfold

pytestmark = needs_cuda


def compiled(inputs, outputs, **keywords):
    return pytensor.function(inputs, outputs, mode="TENFOLD_CUDA", **keywords)


@pytest.fixture(scope="module")
def picked_sum():
    x, index = pt.vector("x"), pt.lvector("index")
    return compiled([x, index], pt.exp(x[index]).sum())


def test_bad_index_raises_and_leaves_the_function_usable(picked_sum):
    x, index = noise(20), noise(50_000, dtype="int64")
    bad = np.append(index[1:], 10**12)
    for _ in range(3):
        assert_close(picked_sum(x, index), np.exp(x[index]).sum())
        with pytest.raises(IndexError, match=str(10**12)):
            picked_sum(x, bad)


def test_threads_have_their_own_workspaces(picked_sum):
    index = noise(50_000, dtype="int64")
    points = [noise(20, seed=seed) for seed in range(24)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: picked_sum.vm.function(x, index)[0], points))
    assert_close(np.array(results), [np.exp(x[index]).sum() for x in points])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_use_after_fork_names_spawn(picked_sum):
    arguments = noise(20), noise(50_000, dtype="int64")
    picked_sum(*arguments)
    if (child := os.fork()) == 0:
        try:
            picked_sum(*arguments)
        except NotImplementedError as error:
            os._exit(0 if "spawn" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("size", [5, 40_000, 200_000])
def test_shared_state_is_never_stale(size):
    state = pytensor.shared(np.ones(size))
    step = compiled([], state.sum(), updates={state: state + 1})
    assert [step() / size for _ in range(3)] == [1, 2, 3]
    state.get_value(borrow=True)[:] = 10
    assert step() == 10 * size
    np.testing.assert_array_equal(state.get_value(), np.full(size, 11.0))


def test_out_of_memory_raises_and_leaves_the_function_usable():
    n = pt.lscalar("n")
    function = compiled([n], pt.sort(pt.cos(pt.arange(n)))[0])
    with pytest.raises(MemoryError, match="CUDA device"):
        function(2**38)
    assert_close(function(100), np.cos(np.arange(100)).min())


def test_device_arrays_pass_in_and_out():
    x, total = pt.matrix("x"), pytensor.shared(0.0)
    stays = tenfold.mode("cuda", outputs="cuda")
    double = pytensor.function([x], 2 * x, mode=stays, updates={total: total + x.sum()})
    fetch = compiled([x], x.T + 1)
    for shape in [(3, 4), (500, 400), (0, 2)]:
        values = noise(*shape)
        total.set_value(0.0)
        result = double(double(values))
        assert result.__dlpack_device__() == (2, 0)
        assert_close(fetch(result), 4 * values.T + 1)
        assert_close(total.get_value(), 3 * values.sum(), rtol=1e-11)
    with pytest.raises(TypeError, match="float32"):
        compiled([y := pt.fmatrix("y")], y + 1)(result)


@needs_gpu
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_other_libraries_arrays(library):
    module = pytest.importorskip(library)
    values = noise(300, 200)
    array = module.asarray(values, **({"device": "cuda"} if library == "torch" else {}))
    x = pt.matrix("x")
    function = pytensor.function([x], x + 1, mode=tenfold.mode("cuda", outputs="cuda"))
    for view in (lambda a: a, lambda a: a.T, lambda a: a[1::2, 5:]):
        result = module.from_dlpack(function(view(array * 2)))
        assert result.tolist() == (view(values * 2) + 1).tolist()


def test_long_loop_can_be_interrupted():
    x, n = pt.scalar("x"), pt.lscalar("n")
    states = pytensor.scan(pt.cos, outputs_info=x, n_steps=n, return_updates=False)
    function = compiled([x, n], states[-1])
    function(1.0, 2)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            function(1.0, 10**9)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert_close(function(1.0, 2), np.cos(np.cos(1.0)))


def test_missing_device_is_named():
    x = pt.scalar("x")
    with pytest.raises(ValueError, match="no CUDA device 99"):
        pytensor.function([x], x + 1, mode=tenfold.mode("cuda", device=99))(1.0)


def test_missing_driver_is_named():
    program = (
        "import pytensor, pytensor.tensor as pt, tenfold; x = pt.scalar();"
        "pytensor.function([x], x + 1, mode='TENFOLD_CUDA')(1.0)"
    )
    hidden = os.environ | {"TENFOLD_CUDA_STAND_IN": "", "CUDA_VISIBLE_DEVICES": ""}
    run = subprocess.run(
        [sys.executable, "-c", program], env=hidden, capture_output=True, text=True
    )
    assert "no CUDA device or driver was found" in run.stderr


def test_explain_shows_what_runs_on_the_cpu():
    x = pt.vector("x")
    shown = str(tenfold.explain(compiled([x], pt.sort(2 * x) + 1), noise(9)))
    assert "GPU kernel 0" in shown
    assert "on the CPU" in shown


def test_seeded_sampling_repeats():
    pm = pytest.importorskip("pymc")
    pytest.importorskip("nutpie")
    rows = 20_000 if HAS_GPU else 40
    group = noise(rows, dtype="uint8")
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("effect", 0, 10, shape=10)[group], observed=group + noise(rows))
    options = {"tune": 60, "chains": 2, "random_seed": 1, "backend": "cuda", "quiet": True}
    first, second = (tenfold.sample(model, 40, **options).posterior["effect"] for _ in range(2))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first.mean(["chain", "draw"]), np.arange(10), atol=15 / rows**0.5)
