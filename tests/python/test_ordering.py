import numpy as np
import pytensor.tensor as pt
import pytest
from harness import agree, all_raise, noise

DTYPES = ["float64", "float32", "float16", "int64", "uint64", "int32", "int8", "bool", "complex128"]


def awkward(*shape, dtype, seed=0):
    """With repeats, and with the extremes of the dtype."""
    x = noise(*shape, dtype=dtype, seed=seed)
    kind = np.dtype(dtype).kind
    if kind in "fc":
        x = x.round(1)
        extremes = [np.nan, np.inf, -0.0, -np.nan, 0.0, -np.inf]
    else:
        extremes = [np.iinfo(dtype).max, np.iinfo(dtype).min] if kind in "iu" else []
    places = x.reshape(-1)[::3][: len(extremes)]
    places[:] = np.array(extremes[: len(places)], dtype)
    return x


@pytest.mark.parametrize("dtype", DTYPES)
def test_sorting_and_searching(dtype):
    x, values = pt.matrix(dtype=dtype), pt.matrix(dtype=dtype)
    outputs = [pt.sort(x, axis) for axis in (0, 1)]
    outputs += [pt.argsort(x, axis, kind="stable") for axis in (0, 1, None)]
    flat = x.ravel()
    outputs += [pt.searchsorted(pt.sort(flat), values, side) for side in ("left", "right")]
    outputs += [pt.searchsorted(flat, values[0, 0], sorter=pt.argsort(flat)), *pt.nonzero(x)]
    wanted = awkward(3, 7, dtype=dtype, seed=1)
    shapes = ((4, 300), (1, 1), (0, 3))
    agree([x, values], outputs, *([awkward(*s, dtype=dtype), wanted] for s in shapes), atol=0)


@pytest.mark.parametrize("dtype", ["float64", "int16"])
def test_unique(dtype):
    x = pt.tensor3(dtype=dtype)
    everything = {"return_index": True, "return_inverse": True, "return_counts": True}
    outputs = [pt.unique(x), *pt.unique(x, **everything)]
    small = (abs(x) > 1).astype(dtype)
    for axis in (0, 1, 2):
        outputs += pt.unique(small, axis=axis, **everything)
    agree([x], outputs, [awkward(30, 2, 2, dtype=dtype)], [awkward(1, 1, 1, dtype=dtype)])
    v = pt.vector(dtype=dtype)
    agree([v], pt.unique(v, **everything), [np.zeros(0, dtype)])


def test_nonzero_of_many_axes():
    x = pt.tensor3(dtype="bool")
    calls = [
        [noise(3, 1, 700, dtype="bool")],
        [np.zeros((2, 3, 4), bool)],
        [np.ones((2, 3, 4), bool)],
    ]
    agree([x], list(pt.nonzero(x)), *calls)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "complex128"])
def test_running_totals(dtype):
    x = pt.tensor3(dtype=dtype)
    outputs = [total(x, axis) for total in (pt.cumsum, pt.cumprod) for axis in (0, 1, 2)]
    agree([x], outputs, *([noise(*s, dtype=dtype)] for s in ((3, 3, 9), (1, 5, 1), (2, 0, 3))))


def test_a_bad_sorter_is_refused():
    x, order = pt.dvector(), pt.lvector()
    functions = agree([x, order], pt.searchsorted(x, 0.5, sorter=order), [[1.0, 0.0], [1, 0]])
    all_raise(functions, IndexError, "out of", [1.0, 0.0], [1, 7])
    all_raise(functions, ValueError, "lengths 1 and 2", [1.0, 0.0], [1])
