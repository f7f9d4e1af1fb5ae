import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import agree, all_raise, compile_everywhere, noise
from pytensor.scan.utils import until


def scan(*arguments, **keywords):
    return pytensor.scan(*arguments, return_updates=False, **keywords)


def test_recurrence_and_its_gradient():
    x, decay, start = pt.matrix("x"), pt.scalar("decay"), pt.vector("start")
    trace = scan(lambda row, level: pt.tanh(decay * level + row), x, start)
    gradients = pt.grad((trace**2).sum(), [x, decay, start])
    calls = [[noise(n, k), 0.7, noise(k)] for n, k in [(5, 3), (1, 3), (9, 2)]]
    agree([x, decay, start], [trace, *gradients], *calls)


@pytest.mark.parametrize("taps", [[-2, -1], [-3, -1], [-2]])
def test_taps_and_their_gradient(taps):
    x, start = pt.vector("x"), pt.vector("start")

    def step(earlier, later, *past):
        return earlier * later + sum((i + 1) * pt.sin(p) for i, p in enumerate(past)) / 4

    trace = scan(step, {"input": x, "taps": [-1, 1]}, {"initial": start, "taps": taps})
    gradients = pt.grad(trace[-1] + (trace**2).sum(), [x, start])
    agree([x, start], [trace, *gradients], *[[noise(n), noise(-taps[0])] for n in (8, 3)])


def test_second_derivative():
    x, a = pt.vector("x"), pt.scalar("a")
    trace = scan(lambda row, level: pt.sin(a * level) + row, x, pt.zeros(()))
    agree([x, a], pt.grad(pt.grad(trace.sum(), a), [a, x]), [noise(6), 0.4], [noise(2), 0.9])


def test_truncated_gradient():
    x, a = pt.vector("x"), pt.scalar("a")
    trace = scan(lambda row, level: a * level + row**2, x, pt.ones(()), truncate_gradient=3)
    agree([x, a], pt.grad(trace[-1], [a, x]), [noise(7), 0.4], [noise(2), 0.9])


@pytest.mark.parametrize("last", [-1, -3, slice(-4, None), slice(-2, -1)], ids=str)
def test_only_the_last_steps(last):
    steps, start = pt.lscalar("steps"), pt.matrix("start")
    fibonacci, mapped = scan(
        lambda a, b: (a + b, a * b),
        None,
        [{"initial": start, "taps": [-2, -1]}, None],
        n_steps=steps,
    )
    calls = [[n, noise(2, 3)] for n in (4, 5, 6, 11)]
    agree([steps, start], [fibonacci[last], mapped[last]], *calls)


def test_steps_that_are_not_used_take_no_memory():
    steps, start = pt.lscalar("steps"), pt.scalar("start")
    level, double = scan(
        lambda a: ([a + 1, 2 * a], until(a > 5)), None, [start, None], n_steps=steps
    )
    # No memory could hold a row for each step that is allowed.
    for function in compile_everywhere([steps, start], [level[-1], level[-3], double[-2]]).values():
        assert function(2**50, 1.0) == [7, 5, 10]


def test_zero_steps():
    steps, start = pt.lscalar("steps"), pt.vector("start")
    trace = scan(lambda level: level * 2, None, start, n_steps=steps)
    functions = agree([steps, start], trace, [0, noise(3)], [2, noise(3)], [0, noise(2)])
    all_raise(functions, (IndexError, ValueError), "negative", -2, noise(3))


def test_while_loop_and_its_gradient():
    start, rate = pt.scalar("start"), pt.scalar("rate")
    trace, squares = scan(
        lambda x: ([x * rate, x * x], until(x * rate > 50)), None, [start, None], n_steps=12
    )
    outputs = [trace, squares, *pt.grad(trace[-1] + squares.sum(), [start, rate])]
    agree([start, rate], outputs, [1.0, 3.0], [30.0, 3.0], [1.0, 1.1])


def test_nested_loops_and_their_gradient():
    x = pt.matrix("x")

    def outer(row, total):
        return scan(lambda element, level: level * 0.5 + element * total, row, pt.ones(()))[-1]

    trace = scan(outer, x, pt.ones(()))
    agree([x], [trace, pt.grad(trace.sum(), x)], [noise(3, 4)], [noise(2, 2)])


def test_backwards_map_with_an_index():
    x, i = pt.matrix("x"), pt.lvector("i")
    rows = scan(lambda k: x[k] * k, i, go_backwards=True)
    functions = agree([x, i], rows, [noise(4, 2), [3, 0, -1]])
    all_raise(functions, IndexError, "out of bounds", noise(4, 2), [1, 4])


def test_rows_whose_length_the_step_computes():
    x = pt.matrix("x")
    rows = scan(lambda row: row[row > 0], x)
    functions = agree([x], rows, [np.array([[1.0, -1, 2], [-3, 4, 5]])])
    all_raise(functions, ValueError, "shape", np.array([[1.0, -1, 2], [-3, -4, 5]]))


def test_a_sequence_that_is_too_short():
    x, steps = pt.vector("x"), pt.lscalar("steps")
    trace = scan(lambda row, level: row * level, x, pt.ones(()), n_steps=steps)
    all_raise(agree([x, steps], trace, [noise(4), 3]), ValueError, "Scan|shape", noise(4), 6)


@pytest.mark.filterwarnings("ignore:The `mode` argument")
def test_a_compiled_step_in_a_python_loop():
    x = pt.vector("x")
    traces = scan(
        lambda row, level: (level + row, level * 2), x, [pt.ones(()), None], mode="TENFOLD"
    )
    agree([x], traces, [noise(4)])
