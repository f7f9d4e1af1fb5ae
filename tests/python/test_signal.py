import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import agree, all_raise, compile_everywhere, noise
from pytensor.tensor import fft
from pytensor.tensor.fourier import Fourier
from pytensor.tensor.signal import convolve1d, convolve2d
from pytensor.tensor.signal.conv import Convolve1d

# PyTensor's own transforms give NumPy lengths without axes.
pytestmark = pytest.mark.filterwarnings("ignore:`axes` should not be `None`")


@pytest.mark.parametrize("dtype", ["float64", "float32", "int32", "complex128"])
def test_convolution(dtype):
    a, b, full = pt.vector(dtype=dtype), pt.vector(dtype=dtype), pt.scalar(dtype="bool")
    outputs = [convolve1d(a, b, mode) for mode in ("full", "valid")] + [Convolve1d()(a, b, full)]
    lengths = ((9, 3), (3, 9), (1, 1), (200, 150), (6150, 9), (2500, 2100))
    calls = [[noise(n, dtype=dtype), noise(k, dtype=dtype, seed=1), n > k] for n, k in lengths]
    functions = agree([a, b, full], outputs, *calls)
    all_raise(functions, ValueError, "empty", np.zeros(0, dtype), np.ones(2, dtype), True)


def test_an_infinite_weight_stays_within_its_reach():
    a, b = pt.dvectors("a", "b")
    agree([a, b], convolve1d(a, b), [np.arange(1.0, 9), np.array([1, np.inf, 2])])


def test_convolution_of_batches_and_its_gradient():
    a, b = pt.dmatrix(), pt.dvector()
    cost = (convolve1d(a, b, "valid") ** 2).sum() + (convolve1d(a, b, "same") ** 2).sum()
    agree([a, b], [cost, *pytensor.grad(cost, [a, b])], [noise(3, 20), noise(4)])


def test_convolution_in_two_dimensions():
    a, b = pt.dmatrices("a", "b")
    outputs = [convolve2d(a, b, mode) for mode in ("full", "valid")]
    functions = agree([a, b], outputs, [noise(7, 80), noise(3, 2)], [noise(2, 3), noise(4, 3)])
    all_raise(functions, ValueError, "at least as large", noise(2, 5), noise(3, 3))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_real_transforms(dtype):
    x, lengths = pt.tensor3(dtype=dtype), pt.tensor(dtype="int64", shape=(2,))
    terms = fft.rfft(x)
    outputs = [terms, fft.rfft(x[:, 0], norm="ortho"), fft.irfft(terms, is_odd=True)]
    outputs += [fft.rfft_op(x, lengths), fft.irfft_op(terms, lengths)]
    calls = [
        [noise(2, 4, 6, dtype=dtype), [3, 9]],
        [noise(1, 11, 35, dtype=dtype), [12, 8]],
        [noise(3, 1, 1009, dtype=dtype), [1, 1]],
    ]
    functions = agree([x, lengths], outputs, *calls)
    all_raise(functions, ValueError, "data points", calls[0][0], [3, 0])


def test_gradient_of_transforms():
    x = pt.dmatrix()
    cost = (fft.irfft(fft.rfft(x) ** 2) ** 2).sum()
    agree([x], pytensor.grad(cost, x), [noise(2, 16)])


def test_complex_transform_along_any_axis():
    x, n, axis = pt.zmatrix(), pt.lscalar(), pt.lscalar()
    outputs = [Fourier()(x, n, axis), Fourier()(x.real, 5, 0)]
    data = noise(6, 13, dtype="complex128")
    agree([x, n, axis], outputs, [data, 4, 0], [data, 17, 1], [data, 13, -1])
    all_raise(compile_everywhere([x, n, axis], outputs), IndexError, "axis", data, 4, 2)
