"""Loops, branches and checks, which the host drives between segments."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import all_raise, noise
from mlx_checks import EVERY_WAY, agree, eager
from pytensor.conditional.op import ifelse
from pytensor.raise_op import CheckAndRaise
from pytensor.scan.utils import until


def test_scan_with_taps_and_two_derivatives():
    a, n = pt.dscalar("a"), pt.lscalar("n")
    trace = pytensor.scan(
        lambda older, newer: a * newer - 0.25 * older,
        outputs_info=[{"initial": pt.stack([a, a * a]), "taps": [-2, -1]}],
        n_steps=n,
        return_updates=False,
    )
    slope = pt.grad(trace.sum(), a)
    # The host waits for MLX every 64 steps.
    calls = [[0.9, steps] for steps in (1, 64, 130)]
    agree([a, n], [trace, slope, pt.grad(slope, a)], *calls, rtol=1e-12)


def test_scan_stops_and_repeats_an_output():
    start = pt.fvector("start")

    def step(previous):
        grown = previous * np.float32(1.0625)
        return (grown, grown), until(grown.max() > 100)

    traces = pytensor.scan(step, outputs_info=[start, None], n_steps=90, return_updates=False)
    calls = [[np.float32(v)] for v in ([1, 0.5], [99, 1], [0, 0])]
    agree([start], traces, *calls, targets=EVERY_WAY)


def test_assertion_and_index_check_need_no_wait():
    x, i = pt.fvector("x"), pt.lvector("i")
    checked = CheckAndRaise(ValueError, "x must be positive")(x, (x > 0).all())
    functions = agree([x, i], checked[i] * 2, [np.float32([1, 2]), np.array([-1, 0, 1])])
    for function in functions.values():
        assert "wait for" not in function.vm.describe()
    all_raise(functions, ValueError, "x must be positive", np.float32([1, -2]), np.array([0, 0, 0]))
    all_raise(functions, IndexError, "index 9", np.float32([1, 2]), np.array([0, 9, 0]))
    all_raise(functions, IndexError, "out of bounds", np.float32([]), np.array([0]))


def test_assertion_in_a_loop_fails_the_call():
    x = pt.fvector("x")
    positive = CheckAndRaise(ValueError, "not positive")
    total = pytensor.scan(
        lambda term, total: total + positive(term, term > 0),
        sequences=[x],
        outputs_info=[pt.zeros((), "float32")],
        return_updates=False,
    )[-1]
    value = np.ones(100, "float32")
    functions = agree([x], total, [value], targets=["mlx-eager"])
    value[70] = -1
    all_raise(functions, ValueError, "not positive", value)


def test_untaken_side_does_not_run():
    x, i = pt.fvector("x"), pt.lscalar("i")
    calls = [[np.float32([1, 2]), 1], [np.float32([-1, -2]), 7]]
    agree(
        [x, i],
        ifelse(x.sum() > 0, x[i], x.min()),
        *calls,
        oracle=lambda x, i: [x[i] if x.sum() > 0 else x.min()],
    )


def test_shapes_that_depend_on_data():
    x = pt.fvector("x")
    calls = [[noise(n, dtype="float32")] for n in (6, 9, 1, 0)]
    agree([x], [x[x > 0] * 2 + 1, x[: (x > 0).sum()]], *calls)


def test_bad_matrices_give_nan_and_need_no_wait():
    a, b = pt.dmatrix("a"), pt.dvector("b")
    outputs = [pt.linalg.cholesky(a), pt.linalg.solve(a, b), pt.linalg.solve_triangular(a, b)]
    function = pytensor.function([a, b], outputs, mode=eager())
    for result in function(np.zeros((2, 2)), np.ones(2)):
        assert np.isnan(result).any()
    assert "wait for" not in function.vm.describe()


def test_error_on_mlx_thread_reaches_the_caller():
    pivots, b = pt.ivector("pivots"), pt.dvector("b")
    solution = pt.linalg.lu_solve((pt.eye(2), pivots), b)
    function = pytensor.function([pivots, b], solution, mode=eager())
    with pytest.raises(IndexError, match="pivot 7 is out of range"):
        function(np.int32([7, 1]), np.ones(2))
    assert "host call batched_call" in function.vm.describe()
    assert function(np.int32([1, 1]), np.array([1.0, 2.0])).tolist() == [2, 1]


def test_array_too_large_for_mlx_is_refused():
    n = pt.lscalar("n")
    function = pytensor.function([n], pt.arange(n).max(), mode=eager())
    with pytest.raises(MemoryError, match="at most 2147483647 elements"):
        function(2**31)
    assert function(5) == 4
