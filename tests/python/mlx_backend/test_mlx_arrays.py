"""MLX's arrays as inputs and outputs."""

import gc
import pickle

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import noise
from mlx_checks import eager

mx = pytest.importorskip("mlx.core")


@pytest.mark.parametrize("trust_input", [False, True])
def test_inputs_may_be_mlx_arrays(trust_input):
    x = pt.fmatrix("x")
    function = pytensor.function([x], x + 1, mode=eager(), trust_input=trust_input)
    value = noise(3, 4, dtype="float32")
    for view in (lambda a: a, lambda a: a.T, lambda a: (a * 2)[::-1, ::2], lambda a: a[:0]):
        given = view(mx.array(value))
        result = function(given)
        assert isinstance(result, np.ndarray)
        np.testing.assert_array_equal(result, view(value) + 1)
        np.testing.assert_array_equal(given, view(value))


@pytest.mark.parametrize("dtype", ["bool", "int64", "float16", "float64", "complex64"])
def test_outputs_are_mlx_arrays_of_their_own(dtype):
    x = pt.matrix("x", dtype=dtype)
    doubled = x + x
    function = pytensor.function(
        [x], [x, x.T, doubled, doubled, x[0, 0]], mode=eager(outputs="mlx")
    )
    function = pickle.loads(pickle.dumps(function))
    value = noise(2, 3, dtype=dtype)
    wanted = [value.copy(), value.T.copy(), value + value, value + value, value[0, 0]]
    results = function(value)
    value[:] = 0
    del function
    gc.collect()
    assert all(isinstance(result, mx.array) for result in results)
    assert not np.shares_memory(np.asarray(results[2]), np.asarray(results[3]))
    for result, want in zip(results, wanted, strict=True):
        np.testing.assert_array_equal(
            np.asarray(mx.contiguous(result, stream=mx.cpu)), want, strict=True
        )


def test_shared_variables_hold_numpy_arrays():
    x, total = pt.fvector("x"), pytensor.shared(np.zeros(2, "float32"))
    step = pytensor.function(
        [x], total + x, updates={total: total + x}, mode=eager(outputs="mlx"), trust_input=True
    )
    step(mx.ones(2))
    assert step(mx.ones(2)).tolist() == [2, 2]
    assert isinstance(total.get_value(borrow=True), np.ndarray)


def test_complex128_output_narrows_only_on_request():
    x = pt.zvector("x")
    with pytest.raises(TypeError, match="no complex128"):
        pytensor.function([x], x * x, mode=eager(outputs="mlx"))
    square = pytensor.function([x], x * x, mode=eager(outputs="mlx", auto_cast_unsupported=True))
    assert square(np.array([1 + 2j])).tolist() == [-3 + 4j]
