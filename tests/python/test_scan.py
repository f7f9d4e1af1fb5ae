import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import agree, all_raise, compile_everywhere, noise
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.replace import graph_replace
from pytensor.scan.utils import until
from pytensor.tensor.blockwise import Blockwise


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


@pytest.mark.parametrize("stops", [False, True])
def test_more_last_steps_than_were_taken(stops):
    steps, start = pt.lscalar("steps"), pt.scalar("start")

    def step(count):
        return ([count + 1, -count], until(count + 1 >= steps)) if stops else [count + 1, -count]

    traces = scan(step, None, [start, None], n_steps=9 if stops else steps)
    for trace in traces:
        agree([steps, start], trace[-3:], *[[n, 0.0] for n in (1, 2, 3, 7)])


def test_one_scan_op_applied_to_its_own_result():
    start = pt.scalar("start")
    once = scan(lambda level: level * 2 + 1, None, start, n_steps=4)[-1]
    with pytensor.config.change_flags(on_opt_error="raise"):
        agree([start], graph_replace(once, {start: once + start}), [1.0])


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
    all_raise(functions, ValueError, "shape", np.array([[1.0, -1, 2], [3, 4, 5]]))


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


def grow(state):
    return pt.concatenate([state, 2 * state[-1:]])


def test_an_untraced_state_may_grow():
    x, steps = pt.vector("x"), pt.lscalar("steps")
    states, copies, totals = scan(
        lambda state, copy: (grow(state), 2 * state, state.sum()), None, [x, x, None], n_steps=steps
    )

    def expected(x, steps):
        trace = [np.append(x, x[-1] * 2 ** np.arange(1, n + 1)) for n in range(steps + 1)]
        return [trace[-1], 2 * trace[-2], np.array([state.sum() for state in trace[:-1]])]

    calls = [[noise(3), 4], [noise(3), 1], [noise(1), 6]]
    agree([x, steps], [states[-1], copies[-1], totals], *calls, oracle=expected)


def test_the_data_may_decide_the_shape_of_a_state():
    x, limits = pt.vector("x"), pt.vector("limits")
    left = scan(lambda limit, state: (state[state > limit], until(limit > 90)), limits, x)[-1]
    values = np.arange(5.0)
    calls = [[values, np.array(c)] for c in ([-2.0, -1], [-1.0, -1, 2, 0], [3.0], [1.0, 99, 0])]
    agree([x, limits], left, *calls, oracle=lambda x, limits: [x[x > limits.max()]])


def test_a_growing_state_beside_draws_in_a_nested_loop():
    x, rng = pt.matrix("x"), pytensor.shared(np.random.default_rng(1))

    def step(state, rng):
        rng, draw = pt.random.normal(rng=rng, size=1, return_next_rng=True)
        return pt.concatenate([state, draw]), rng

    rows = scan(lambda row: scan(step, None, [row, rng], n_steps=2)[0][-1], x)
    draws = np.tile(np.random.default_rng(1).normal(size=2), (3, 1))
    agree([x], rows, [noise(3, 4)], oracle=lambda x: [np.hstack([x, draws])])


def test_a_state_that_keeps_its_shape_stays_a_tensor():
    x, weights = pt.vector("x"), pt.matrix("weights")

    def step(state):
        return scan(lambda level: pt.tanh(weights @ level), None, state, n_steps=2)[-1]

    last = scan(step, None, x, n_steps=3)[-1]
    functions = agree([x, weights], last, [noise(3), noise(3, 3)], [noise(4), noise(4, 4)])
    assert "list" not in functions["cpu"].vm.describe()


def test_a_batch_of_loops_whose_states_may_change_shape():
    x, weights, batch = pt.vector("x"), pt.matrix("weights"), pt.matrix("batch")
    kept = scan(lambda state: pt.tanh(weights @ state), None, x, n_steps=3)[-1]
    shrunk = scan(lambda state: state[state > 0] - 0.5, None, x, n_steps=2)[-1]
    core = OpFromGraph([x, weights], [kept, shrunk.sum()])
    outputs = Blockwise(core, signature="(n),(n,n)->(n),()")(batch, weights)

    def expected(batch, w):
        sums = np.where(batch > 0.5, batch - 1, 0).sum(axis=1)
        return [np.tanh(np.tanh(np.tanh(batch @ w.T) @ w.T) @ w.T), sums]

    agree([batch, weights], outputs, [noise(4, 5), noise(5, 5)], oracle=expected)


def test_a_row_of_length_one_stretches_to_its_trace():
    x, starts = pt.vector("x"), pt.lvector("starts")
    largest = scan(lambda state: 2 * state[state >= state.max()], None, x, n_steps=3)
    tapped = {"initial": pt.stack([x, x]), "taps": [-2, -1]}
    sums = scan(lambda a, b: (a + b)[a >= a.max()], None, tapped, n_steps=3)
    tails = scan(lambda start: x[start:], starts)
    functions = agree([x, starts], [largest, sums, tails, tails[-1]], [noise(3), [0, 2, 0, 2]])
    all_raise(functions, ValueError, "shape", noise(3), [0, 1])


def test_a_traced_state_may_not_grow():
    x = pt.vector("x")
    functions = compile_everywhere([x], scan(grow, None, x, n_steps=3))
    all_raise(functions, ValueError, "shape", noise(3))
