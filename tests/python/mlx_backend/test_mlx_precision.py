"""What becomes of float64 on a GPU, tested on a CPU stream that is held to a GPU's limits."""

import warnings

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import assert_close, noise, reference
from mlx_checks import eager

import tenfold

VALUE = np.array([1 + 2.0**-40, -0.7, 3.25])


def on_gpu(inputs, outputs, **options):
    return pytensor.function(inputs, outputs, mode=eager(device="cpu-as-gpu", **options))


def warnings_of(function, *calls):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for argument in calls:
            function(argument)
    return [str(warning.message) for warning in caught]


def test_float64_moves_to_the_cpu_stream():
    x = pt.dvector("x")
    function = on_gpu([x], [pt.exp(x), pt.tanh(x.astype("float32"))])
    (warning,) = warnings_of(function, VALUE, VALUE, VALUE[:2], VALUE[::-1])
    assert "runs on the CPU" in warning and "auto_cast_unsupported=True" in warning
    assert_close(function(VALUE)[0], np.exp(VALUE), rtol=1e-15)
    (tanh,) = [line for line in function.vm.describe().splitlines() if "tanh" in line]
    assert "cpu stream" not in tanh


@pytest.mark.parametrize("use_compile", [False, True])
def test_the_gpu_does_not_wait_for_float64(use_compile):
    def step(single, double):
        return single * 2 % 7, double + 1

    x, y = pt.fvector("x"), pt.dvector("y")
    traces = pytensor.scan(step, None, [x, y], n_steps=130, return_updates=False)
    mode = tenfold.mode("mlx", device="cpu-as-gpu", use_compile=use_compile, warn=str)
    call = [np.float32([1, 2, 3]), VALUE]
    for outputs in ([-x, -y], [x.shape, y.shape[0] / 2], traces):
        function, oracle = (
            pytensor.function([x, y], outputs, mode, on_unused_input="ignore"),
            reference([x, y], outputs),
        )
        for length in (3, 2):
            arguments = [argument[:length] for argument in call]
            for got, want in zip(function(*arguments), oracle(*arguments), strict=True):
                assert_close(got, want)


def test_true_narrows():
    x = pt.dvector("x")
    total = pytensor.scan(
        lambda term, total: total + term, [x], [pt.zeros((), "float64")], return_updates=False
    )
    factor = pt.linalg.cholesky(pt.diag(x * x))
    function = on_gpu([x], [x - 1, total, factor], auto_cast_unsupported=True)
    (warning,) = warnings_of(function, VALUE, VALUE)
    assert "narrowed to float32" in warning
    single = VALUE.astype("float32")
    wanted = [single - 1, single.cumsum(), np.diag(np.abs(single))]
    for got, want in zip(function(VALUE), wanted, strict=True):
        assert_close(got, want.astype("float64"), rtol=1e-7, atol=0)


def test_false_raises():
    x = pt.dvector("x")
    with pytest.raises(TypeError, match="no float64"):
        on_gpu([x], x + 1, auto_cast_unsupported=False)(VALUE)


def test_float32_totals_stay_on_the_gpu():
    x = pt.fmatrix("x")
    outputs = [x.sum(), x.prod(axis=0), x.T.sum(axis=1), x.mean(), x.var(axis=1), pt.gammaln(x)]
    value = noise(4, 5, dtype="float32")
    function = on_gpu([x], outputs, auto_cast_unsupported=False)
    wanted = pytensor.function([x], outputs, mode="TENFOLD")(value)
    for got, want in zip(function(value), wanted, strict=True):
        assert_close(got, want)
    assert "cpu stream" not in function.vm.describe()


@pytest.mark.parametrize("choice", [None, True, False])
def test_cpu_keeps_float64(choice):
    x = pt.dvector("x")
    function = pytensor.function([x], x - 1, mode=eager(device="cpu", auto_cast_unsupported=choice))
    assert warnings_of(function, VALUE) == []
    np.testing.assert_array_equal(function(VALUE), VALUE - 1)
