"""The code cache, the command line, and pickled functions."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import special

import tenfold
from tenfold import _core


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TENFOLD_CACHE_DIR", str(tmp_path))
    _core.clear_cache()
    return tmp_path


def function_to_store():
    x, index = pt.dvector("x"), pt.lvector("index")
    weights = pytensor.shared(np.array([0.5, -1.0, 2.0]), "weights")
    calls = pytensor.shared(0, "calls")
    sums = pytensor.scan(lambda a, total: total / 2 + a, x, pt.zeros(()), return_updates=False)
    outputs = [pt.gammaln(x) * weights[index], sums, calls]
    mode = tenfold.mode(threads=1)
    return pytensor.function([x, index], outputs, updates={calls: calls + 1}, mode=mode)


def check_stored(function):
    x = np.array([0.5, 3.0, 8.0])
    for count in range(2):
        weighted, sums, calls = function(x, [2, 0, 2])
        np.testing.assert_allclose(weighted, special.gammaln(x) * [2, 0.5, 2], rtol=1e-14)
        assert (sums.tolist(), calls) == ([0.5, 3.25, 9.625], count)
    assert function.maker.linker.options == {"threads": 1}


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda f: f.copy()])
def test_a_copy_works(duplicate):
    check_stored(duplicate(function_to_store()))


def grouped_sums(index, weights):
    x = pt.tensor("x", shape=(5,))
    function = pytensor.function([x], pt.zeros(5)[index].inc(x[index] * weights), mode="TENFOLD")
    values = np.arange(1.0, 6.0)
    expected = np.bincount(index % 5, values[index] * weights, minlength=5)
    np.testing.assert_allclose(function(values), expected, rtol=1e-12)


def test_other_data_reuses_code_only_where_that_is_right(cache):
    rng = np.random.default_rng(0)
    index = rng.integers(5, size=300)
    grouped_sums(index, rng.random(300))
    misses = _core.cache_status().misses
    grouped_sums(rng.permutation(index), rng.random(300))
    assert _core.cache_status().misses == misses
    for other in (np.sort(index), np.sort(index)[::-1], index - 5, np.zeros_like(index), index):
        grouped_sums(other, rng.random(300))
    with pytest.raises(IndexError):
        grouped_sums(index + 1, rng.random(300))


def test_constants_that_differ_in_one_bit_share_no_code(cache):
    x = pt.dscalar("x")
    for factor in (0.1, np.nextafter(0.1, 1), 1e-320, 2e-320):
        assert pytensor.function([x], x * factor, mode="TENFOLD")(1.0) == factor


def test_a_second_process_compiles_nothing_and_the_commands_see_the_cache(cache):
    stored = pickle.dumps(function_to_store())
    check_stored(pickle.loads(stored))
    entries = _core.cache_status().entries
    script = """if True:
        import pickle, runpy, sys
        print(pickle.load(sys.stdin.buffer)([1.0, 2.0, 4.0], [0, 1, 2])[1])
        status = sys.modules["tenfold"]._core.cache_status()
        print(f"{status.disk_hits} hits and {status.misses} misses")
        for sys.argv[1:] in (["info"], ["cache", "clear"]):
            runpy.run_module("tenfold", run_name="__main__")
    """
    command = [sys.executable, "-c", script]
    output = subprocess.run(
        command, input=stored, stdout=subprocess.PIPE, check=True
    ).stdout.decode()
    assert output.startswith(f"{np.array([1, 2.5, 5.25])}\n{entries} hits and 0 misses\n")
    for fact in (pytensor.__version__, "cpu        available", f"{entries} entries", str(cache)):
        assert fact in output
    assert not [path for path in cache.rglob("*") if path.is_file()]
