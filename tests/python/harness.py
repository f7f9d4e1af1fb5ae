"""Compares every back end that is present with PyTensor's Python mode.

PyTensor rewrites a case once, and each back end links the result.
"""

import copy
import functools
import os
import warnings

import cuda_setup
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import Mode
from pytensor.link.vm import VMLinker

import tenfold

# With no rewrites, so that a fault in one of them shows as a difference.
ORACLE = Mode(VMLinker(use_cloop=False, c_thunks=False), optimizer=None)
# For graphs whose values depend on PyTensor's stabilising rewrites.
STABILISED_ORACLE = Mode(VMLinker(use_cloop=False, c_thunks=False), optimizer="fast_compile")

TOLERANCES = {"float16": 2e-3, "float32": 2e-6, "complex64": 2e-6}
DOUBLE_TOLERANCE = 1e-13

TARGETS = {
    "cpu": ("cpu", {}),
    "evaluator": ("evaluator", {}),
    "mlx-eager": ("mlx", {"use_compile": False}),
    "mlx-as-gpu": ("mlx", {"use_compile": False, "device": "cpu-as-gpu", "warn": str}),
    "cuda": ("cuda", {}),
}
# MLX starts g++ for each fused kernel, so this runs in mlx_backend/ and in its slow sweep.
MLX_TARGETS = {"mlx": ("mlx", {})}
TARGETS |= {name: MLX_TARGETS[name] for name in os.environ.get("TENFOLD_TEST_TARGETS", "").split()}
NARROW_TARGETS = {
    "cpu-128": ("cpu", {"vector_bits": 128, "threads": 3}),
    "cpu-256": ("cpu", {"vector_bits": 256, "threads": 1}),
}


@functools.cache
def is_present(backend):
    x = pt.vector("x", dtype="float32")
    try:
        pytensor.function([x], x + x, mode=tenfold.mode(backend))(np.ones(2, "float32"))
    except (NotImplementedError, ImportError):
        # These are always there, so their absence must fail the tests.
        if backend in ("cpu", "evaluator") or (backend == "cuda" and cuda_setup.IS_EXPECTED):
            raise
        return False
    return True


needs_cuda = pytest.mark.skipif(
    not cuda_setup.IS_EXPECTED, reason="no GPU, and no stand-in is built"
)
needs_gpu = pytest.mark.skipif(not cuda_setup.HAS_GPU, reason="it needs a real GPU")


def mode_of(target):
    backend, options = (TARGETS | NARROW_TARGETS | MLX_TARGETS)[target]
    return tenfold.mode(backend, **options)


def present_targets(widths=False):
    targets = TARGETS | NARROW_TARGETS if widths else TARGETS
    left_out = () if cuda_setup.joins_current_test() else ("cuda",)
    return [
        name for name, (kind, _) in targets.items() if name not in left_out and is_present(kind)
    ]


def compile_everywhere(inputs, outputs, *, widths=False, targets=None, fallbacks=0, **keywords):
    """A function for each target, by name. Exactly `fallbacks` Ops must run in Python."""
    first, *others = targets or present_targets(widths)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tenfold.FallbackWarning)
        keywords.setdefault("on_unused_input", "ignore")
        functions = {first: pytensor.function(inputs, outputs, mode=mode_of(first), **keywords)}
        for target in others:
            maker = copy.copy(functions[first].maker)
            maker.mode = mode_of(target)
            maker.linker = maker.mode.linker.accept(maker.fgraph)
            functions[target] = maker.create()
    ran_in_python = functions[first].vm.fallbacks
    assert len(ran_in_python) == fallbacks, f"these ran in Python: {ran_in_python}"
    return functions


def reference(inputs, outputs, oracle=ORACLE):
    """The oracle's function."""
    with pytensor.config.change_flags(cxx="", mode=oracle):
        return pytensor.function(inputs, outputs, mode=oracle, on_unused_input="ignore")


def assert_close(got, want, rtol=None, atol=None, label=""):
    """Same dtype, shape and values. By default an error counts against the largest element."""
    assert isinstance(got, np.ndarray | np.generic), f"{label}: got a {type(got)}"
    want = np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (
        f"{label}: got {got.dtype}{got.shape}, wanted {want.dtype}{want.shape}"
    )
    if want.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want, err_msg=label)
        return
    if rtol is None:
        rtol = TOLERANCES.get(want.dtype.name, DOUBLE_TOLERANCE)
    if atol is None:
        atol = rtol * float(np.abs(want[np.isfinite(want)]).max(initial=0))
    np.testing.assert_allclose(got, want, rtol=rtol, atol=atol, err_msg=label)


def agree(inputs, outputs, *calls, rtol=None, atol=None, oracle=ORACLE, **keywords):
    """Checks each call, a list of arguments, on one function per target, and returns those.

    `oracle` is a mode, or a Python function from the arguments to the list of outputs. With
    `widths=True`, narrower CPU vectors are checked too. See `compile_everywhere` for the rest.
    """
    assert calls, "there is no call to check"
    outputs = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    expect = reference(inputs, outputs, oracle) if isinstance(oracle, Mode) else oracle
    functions = compile_everywhere(inputs, outputs, **keywords)
    for number, arguments in enumerate(calls):
        with pytensor.config.change_flags(cxx=""), np.errstate(all="ignore"):
            wanted = expect(*copy.deepcopy(arguments))
        before = copy.deepcopy(arguments)
        for target, function in functions.items():
            results = function(*arguments)
            for i, (got, want) in enumerate(zip(results, wanted, strict=True)):
                assert_close(got, want, rtol, atol, f"{target}, call {number}, output {i}")
            _assert_independent(results, arguments, before, target)
    return functions


def agree_on(build, *calls, **keywords):
    """`agree` for the graph that `build` makes of variables that fit the first call's arguments.

    Their lengths are unknown, except that a length of 1 in every call may broadcast.
    """
    inputs = []
    for values in zip(*calls, strict=True):
        shapes = zip(*map(np.shape, values), strict=True)
        shape = [1 if set(lengths) == {1} else None for lengths in shapes]
        inputs.append(pt.tensor(dtype=np.asarray(values[0]).dtype.name, shape=shape))
    return agree(inputs, build(*inputs), *calls, **keywords)


def all_raise(functions, exception, match, *arguments):
    """Checks that the call fails on every target, with a message that matches."""
    for target, function in functions.items():
        with pytest.raises(exception, match=match):
            function(*arguments)
            pytest.fail(f"{target} raised nothing")


def _assert_independent(results, arguments, before, target):
    arrays = [x for x in arguments if isinstance(x, np.ndarray)]
    for result in results:
        if isinstance(result, np.ndarray):
            assert result.flags.writeable, f"{target}: an output is read-only"
            assert not any(np.may_share_memory(result, x) for x in arrays), f"{target}: aliasing"
            arrays.append(result)
    for argument, original in zip(arguments, before, strict=True):
        if isinstance(argument, np.ndarray):
            np.testing.assert_array_equal(argument, original, err_msg=f"{target} wrote an input")


def noise(*shape, dtype="float64", seed=0):
    """Seeded values of any dtype. Integers are small, and of both signs if they can be."""
    rng = np.random.default_rng([seed, *shape])
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return rng.integers(-9 if kind == "i" else 0, 2 if kind == "b" else 10, shape).astype(dtype)
    values = rng.normal(size=shape)
    return np.asarray(values + 1j * rng.normal(size=shape) if kind == "c" else values, dtype)
