"""Complex numbers, against NumPy."""

import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
import pytest
from harness import agree, compile_everywhere, noise
from pytensor.conditional.op import ifelse
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor.elemwise import Elemwise

DTYPES = ["complex64", "complex128"]
FUNCTIONS = [
    "abs",
    "sign",
    "sqrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "arcsin",
    "arccos",
    "arctan",
    "arcsinh",
    "arccosh",
    "arctanh",
    "reciprocal",
    "square",
    "conj",
    "angle",
]


def grid(parts, dtype):
    """Each pair of parts, with both signs."""
    parts = np.concatenate([parts, np.negative(parts)])
    z = np.empty((len(parts), len(parts)), dtype)
    z.real, z.imag = parts[:, None], parts
    return z.ravel()


def assert_near(got, want, ulps, label):
    """Relative to each element's own modulus, wherever that is finite."""
    info, finite = np.finfo(got.dtype), np.isfinite(want)
    np.testing.assert_allclose(
        got[finite], want[finite], rtol=ulps * info.eps, atol=info.tiny, err_msg=label
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_hold_on_branch_cuts_and_at_extremes(dtype):
    info, z = np.finfo(dtype), pt.vector("z", dtype=dtype)
    moderate = grid([0, 1e-12, 1e-3, 0.5, 0.6, 0.8, 1, 1.001, 3, 30], dtype)
    extreme = grid([0, info.tiny, 1e-30, 1, 1e30, info.max / 8], dtype)
    ranging = {"abs", "sign", "sqrt", "log", "reciprocal", "tan", "tanh"}
    functions = compile_everywhere([z], [getattr(pt, name)(z) for name in FUNCTIONS])
    for target, function in functions.items():
        for values in moderate, extreme:
            for name, got in zip(FUNCTIONS, function(values), strict=True):
                if values is moderate or name in ranging or name.startswith("arc"):
                    with np.errstate(all="ignore"):
                        want = getattr(np, name)(values.astype("complex128")).astype(got.dtype)
                    assert_near(got, want, 40 if name == "exp2" else 8, f"{target}: {name}")


def test_infinities_and_nan():
    z = pt.zvector("z")
    values = grid([0, 2, np.inf, np.nan], "complex128")
    agree([z], [abs(z), pt.log(z), pt.isnan(z), pt.isinf(z), pt.real(pt.sqrt(z))], [values])


@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic_comparisons_and_casts(dtype):
    a, b = pt.matrix("a", dtype=dtype), pt.vector("b", dtype=dtype)
    x = pt.vector("x", dtype=np.finfo(dtype).dtype.name)
    outputs = [a + b, a - x, a * b, a / b, x / b, a**b, a**3, b**-2, a * 2j, pt.log1p(a)]
    outputs += [pt.eq(a, b), pt.neq(a, b), pt.switch(x > 0, a, b), pt.complex(x, 2 * x)]
    outputs += [a.astype("complex128"), x.astype("complex64"), pt.real(a), pt.imag(a)]
    first = noise(3, 5, dtype=dtype)
    second = np.concatenate([first[0, :2], noise(3, dtype=dtype)])
    agree([a, b, x], outputs, [first, second, noise(5, dtype=x.dtype)])


def test_whole_powers_are_exact():
    a, b = pt.zvector("a"), pt.zvector("b")
    agree([a, b], a**b, [[1j, 1 + 1j, 0, 0, 2j, 0], [2, 9, 0, 2, -2, -1]], rtol=0, atol=0)


@pytest.mark.parametrize("computed", [False, True])
def test_views_indexing_and_reductions(computed):
    a, i = pt.zmatrix("a"), pt.lvector("i")
    z = a * a if computed else a
    outputs = [z.T, z[::-1, 1:], z.ravel(), z[i], pt.concatenate([z, pt.conj(z)], axis=1)]
    outputs += [z[i].inc(1j), z[1:].set(z[0]), z + pt.constant(noise(4, dtype="complex128"))]
    outputs += [z.sum(), z.sum(0), z.mean(1), z.prod(), z.prod(1), z[:0].prod(0), z.cumsum(1)]
    outputs += [z.max(0), z.argmax(1), pt.zeros_like(z)]
    calls = [[noise(rows, 4, dtype="complex128"), [1, 0, 1]] for rows in (3, 2, 5)]
    agree([a, i], outputs, *calls)


def test_library_operations():
    a, b, x = pt.zmatrix("a"), pt.zvector("b"), pt.dmatrix("x")
    outputs = [a @ a.T, a @ b, pt.linalg.solve(a, b) * 2, pt.linalg.det(a), pt.linalg.inv(a)]
    outputs.append(abs(pt.linalg.eig(x)[0]).sum())
    arguments = [noise(4, 4, dtype="complex128"), noise(4, dtype="complex128"), noise(3, 3)]
    agree([a, b, x], outputs, arguments, rtol=1e-12)


def test_loops_and_branches():
    z, start, flag = pt.zvector("z"), pt.zscalar("start"), pt.bscalar("flag")
    trace = pytensor.scan(lambda c, s: s * s / 4 + c, z, start, return_updates=False)
    state, step = ps.complex128("state"), ps.complex128("step")
    repeated = Elemwise(ScalarLoop([state], [state * step + 1], [step]))(3, z, z)
    outputs = [trace, ifelse(flag, z * start, z[1:]), repeated]
    values = noise(5, dtype="complex128")
    agree([z, start, flag], outputs, [values, 0.5j, 1], [values[:3], 1 - 1j, 0])


def test_special_functions_run_in_scipy():
    z = pt.zvector("z")
    agree([z], [pt.erf(z) * z, pt.gamma(z)], [noise(4, dtype="complex128")], fallbacks=2)
