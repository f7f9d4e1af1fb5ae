"""What is handed to MLX, and that it gives the CPU's values wherever MLX's own differ."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import scipy.signal
import scipy.special
from harness import noise
from mlx_checks import EVERY_WAY, agree, instructions, release

import tenfold

EAGER_WAYS = ["mlx-eager", "mlx-as-gpu"]
SPECIAL = [0.0, -0.0, 1.5, -2.5, 1e-40, 3e9, -3e9, 1e19, -1e30, np.inf, -np.inf, np.nan]


def as_on_the_cpu(inputs, outputs):
    """An oracle for what NumPy leaves undefined."""
    return pytensor.function(inputs, outputs, mode="TENFOLD")


def test_shape_values_are_typed():
    a = pt.fvector("a")
    total = pt.cast(a.shape[0], "float32") + pt.cast(2, "float32")
    chain = pt.gammaln(pt.gammaln(a.shape[0].astype("float32") + 1.5) + a)
    calls = [[np.abs(noise(n, dtype="float32"))] for n in (3, 5)]
    agree([a], [total, a.shape, a.shape[0], chain], *calls)


def test_gradient_that_sums_over_a_shape():
    alpha, val = pt.fscalar("alpha"), pt.fvector("val")
    cost = ((alpha - 1) * pt.log(val) - alpha * val).sum()
    agree([alpha, val], pt.grad(cost, [alpha, val]), [np.float32(2.5), np.float32([0.5, 1, 4])])


@pytest.mark.parametrize(
    ("build", "wanted"),
    [
        (lambda x: x.astype("float64"), ["cast"]),
        (lambda x: x[None, :, None, :, :], ["view expand_dims"]),
        (lambda x: x.transpose(2, 0, 1)[None, 1:], ["view transpose expand_dims slice"]),
        (lambda x: x.argmax(axis=1), ["argmax"]),
        (lambda x: x.argmax(axis=1, keepdims=True), ["argmax"]),
        (lambda x: x.argmax(axis=(0, 2)), ["view transpose", "reshape", "argmax"]),
        (lambda x: x.argmax(axis=(1, 2), keepdims=True), ["reshape", "argmax"]),
    ],
)
def test_dispatch_is_direct(build, wanted):
    x = pt.itensor3("x")
    for function in agree([x], build(x), [noise(3, 4, 5, dtype="int32")]).values():
        kinds = [
            sorted(word.split("(")[0] for word in line.split() if word[0].isalpha())
            for line in instructions(function)
        ]
        assert kinds == [sorted(line.split()) for line in wanted]


def test_use_compile_fuses_values_with_several_readers():
    x = pt.fvector("x")
    shared = x * x + 1
    for _ in range(12):
        shared = pt.sqrt(shared) + x * x
    functions = agree([x], [shared * 2, shared / x], [noise(9, dtype="float32")])
    assert "segment, compiled" in functions["mlx"].vm.describe()
    assert [line.split()[0] for line in instructions(functions["mlx"])] == ["kernel"]
    assert "compiled" not in functions["mlx-eager"].vm.describe()
    assert "kernel" not in functions["mlx-eager"].vm.describe()


def test_kernel_fits_the_buffers_of_a_gpu():
    inputs = pt.fvectors(30)
    total = inputs[0]
    for x in inputs[1:]:
        total = pt.maximum(total, x)
    arguments = [noise(4, dtype="float32", seed=i) for i in range(30)]
    function = pytensor.function(inputs, total, mode=tenfold.mode("mlx", device="cpu-as-gpu"))
    np.testing.assert_array_equal(function(*arguments), np.max(arguments, axis=0))
    kernels = [line for line in function.vm.describe().splitlines() if "= kernel" in line]
    assert len(kernels) == 2
    assert all(line.count("%") <= 24 for line in kernels)


@pytest.mark.parametrize(
    "index",
    [np.s_[::-1], np.s_[:, ::-1], np.s_[::-2], np.s_[::-1, ::-1], np.s_[::2, 1:]],
    ids=["first", "second", "non-unit", "both", "forwards"],
)
def test_negative_steps_are_copied_before_0_32(index):
    x = pt.fmatrix("x")
    for function in agree([x], 2 * x[index], [noise(5, 4, dtype="float32")]).values():
        (view,) = [line for line in instructions(function) if "slice" in line]
        assert view.endswith("copy") == ("-" in view and release(function) < (0, 32, 0))
        assert ("-" in view) == ("-" in str(index))


def test_gradient_through_a_negative_step_increment():
    x, y = pt.fmatrices("x", "y")
    cost = (x[::-2].inc(2 * y) ** 2).sum()
    agree(
        [x, y], pt.grad(cost, [x, y]), [noise(5, 4, dtype="float32"), noise(3, 4, dtype="float32")]
    )


def test_reversed_input_is_read_rightly():
    x = pt.fmatrix("x")
    agree([x], 2 * x, [noise(5, 4, dtype="float32")[::-1]])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_constants_are_exact_in_kernels(dtype):
    limits = np.finfo(dtype)
    numbers = [1 / 3, np.pi, limits.max, limits.smallest_subnormal, 1 + limits.eps, -0.0]
    numbers = np.array([*numbers, np.inf, -np.inf, np.nan], dtype)
    x = pt.vector("x", dtype=dtype)
    outputs = [pt.where(x > 0.25, pt.constant(number), x) for number in numbers]
    results = pytensor.function([x], outputs, mode="TENFOLD_MLX")(np.ones(2, dtype))
    got = np.array(results)[:, 0]
    assert got[:-1].tobytes() == numbers[:-1].tobytes()
    assert np.isnan(got[-1])


def test_kernels_with_like_digits_are_told_apart():
    x = pt.fvector("x")
    for a, b in [(2, 15), (21, 5)]:
        agree([x], pt.minimum(x * a, b), [np.float32([0.125, 1, 9])], targets=["mlx"])


@pytest.mark.parametrize("dtype", ["int8", "int64", "uint32"])
def test_integer_division_is_total(dtype):
    limits = np.iinfo(dtype)
    values = np.array([limits.min, limits.max, -7, 7, -1, 0, 2, 70]).astype(dtype)
    a, b = pt.vector("a", dtype=dtype), pt.vector("b", dtype=dtype)
    pairs = [np.repeat(values, values.size), np.tile(values, values.size)]
    agree([a, b], [a // b, a % b], pairs, oracle=lambda a, b: [a // b, a % b])


def test_casts_of_special_values():
    x = pt.fvector("x")
    outputs = [x.astype(dtype) for dtype in ("int8", "int32", "int64", "uint64", "bool", "float16")]
    agree(
        [x], outputs, [np.float32(SPECIAL)], oracle=as_on_the_cpu([x], outputs), targets=EAGER_WAYS
    )


def test_nan_wins_where_numpy_says_so():
    x = pt.fmatrix("x")
    value = noise(4, 5, dtype="float32")
    value[1, 2] = value[1, 4] = value[3, 0] = np.nan
    outputs = [
        x.argmax(0),
        x.argmax(1),
        x.argmin(1),
        x.max(0),
        x.min(1),
        pt.sort(x),
        pt.argsort(x, kind="stable"),
    ]
    agree([x], outputs, [value], targets=EVERY_WAY)


@pytest.mark.parametrize(("dtype", "rtol"), [("float64", 2e-15), ("float32", 5e-7)])
def test_functions_keep_their_precision(dtype, rtol):
    x = pt.vector("x", dtype=dtype)
    oracles = {
        pt.exp: np.exp,
        pt.sin: np.sin,
        pt.cos: np.cos,
        pt.erf: scipy.special.erf,
        pt.sigmoid: scipy.special.expit,
        pt.softplus: lambda x: np.logaddexp(0, x),
        pt.gammaln: scipy.special.gammaln,
    }
    value = np.array([-80.25, -0.7, 1e-5, 0.3, 12.5, 88.5], dtype)
    wanted = [oracle(value.astype("float64")).astype(dtype) for oracle in oracles.values()]
    agree([x], [f(x) for f in oracles], [value], oracle=lambda _: wanted, rtol=rtol, atol=0)


def test_long_float32_sum_keeps_its_precision():
    x = pt.fvector("x")
    value = np.full(10**6, 0.1, "float32")
    agree([x], x.sum(acc_dtype="float32"), [value], targets=["mlx-eager"], rtol=2e-6)


def test_running_total_over_one_element():
    x = pt.lvector("x")
    agree([x], pt.cumsum(x // 3), *([np.int64(v)] for v in ([4, 5], [7])), targets=["mlx-eager"])


@pytest.mark.parametrize("mode", ["valid", "full"])
def test_convolution_runs_in_mlx(mode):
    x, kernel = pt.fmatrices("x", "kernel")
    outputs = [
        pt.signal.convolve1d(x, kernel, mode=mode),
        pt.signal.convolve2d(x, kernel, mode=mode),
    ]

    def oracle(x, kernel):
        rows = np.array([np.convolve(*pair, mode) for pair in zip(x, kernel, strict=True)])
        return [rows, scipy.signal.convolve2d(x, kernel, mode)]

    sizes = [(9, 4), (5, 5), (6, 1)] + ([(2, 7)] if mode == "full" else [])
    calls = [[noise(3, n, dtype="float32"), noise(3, k, dtype="float32", seed=1)] for n, k in sizes]
    functions = agree([x, kernel], outputs, *calls, oracle=oracle, targets=EAGER_WAYS)
    assert instructions(functions["mlx-eager"]).count("correlate") >= 2


@pytest.mark.parametrize("shape", [(300, 3), (40, 20), (3, 300)])
def test_thin_products(shape):
    matrix = noise(*shape, dtype="float32")
    a, v = pt.fmatrix("a"), pt.fvector("v")
    agree([a, v], [a @ v + 1, pt.constant(matrix) @ v], [matrix, noise(shape[1], dtype="float32")])
