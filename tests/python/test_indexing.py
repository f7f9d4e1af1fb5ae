"""Every form of indexing, read and written, against NumPy's own."""

import itertools

import numpy as np
import pytensor.tensor as pt
import pytest
from harness import agree, agree_on, all_raise, noise

I = np.array([2, 0, -1, 2])  # noqa: E741
J = np.array([[1], [-3], [1]])
ROWS = np.array([True, False, True])
CELLS = noise(3, 4) > 0
ALL = slice(None)

# An array or an integer in a case becomes an input of the function.
CASES = {
    "integer": (1,),
    "integers": (-1, 2, 0),
    "slices": (slice(1, None), slice(None, -1), slice(-4, 9, 2)),
    "reversed": (slice(None, None, -1), 1, slice(3, 0, -2)),
    "empty": (slice(2, 1),),
    "new_axes": (None, 0, ..., None),
    "array": (I,),
    "matrix_of_indices": (J,),
    "last_axis": (..., I),
    "sliced_then_array": (slice(1, None), I, slice(None, None, -2)),
    "adjacent": (ALL, I, J),
    "apart": (I, ALL, J),
    "integer_apart": (0, ALL, I),
    "integer_adjacent": (ALL, 1, I),
    "apart_by_new_axis": (I, None, I),
    "narrow": (I.astype("int8"), np.abs(I).astype("uint16")),
    "no_indices": (I[:0],),
    "mask": (ROWS,),
    "matrix_mask": (CELLS,),
    "inner_mask": (ALL, noise(4, 5) > 0),
    "mask_and_array": (ROWS, ALL, I[:2]),
}


def written(x, index, y, add):
    x = x.copy()
    np.add.at(x, index, y) if add else x.__setitem__(index, y)
    return x


@pytest.mark.parametrize("index", CASES.values(), ids=CASES)
def test_read_set_and_increment(index):
    x = noise(3, 4, 5)
    given = [i for i in index if isinstance(i, int | np.ndarray)]

    def build(x, y, *variables):
        rest = iter(variables)
        part = x[tuple(next(rest) if isinstance(i, int | np.ndarray) else i for i in index)]
        # PyTensor leaves new axes in what it has written to.
        writes = [out.reshape(x.shape) for out in (part.set(y), part.inc(y), part.set(1.5))]
        return [part, *writes, pt.grad((part * y).sum(), x)]

    def in_numpy(x, y, *_):
        writes = [(x, y, False), (x, y, True), (x, 1.5, False), (np.zeros_like(x), y, True)]
        return [x[index], *(written(base, index, values, add) for base, values, add in writes)]

    agree_on(build, [x, noise(*x[index].shape, seed=1), *given], oracle=in_numpy)


@pytest.mark.parametrize("step", [None, 2, -1, -3, "variable"])
def test_run_time_slices(step):
    def parts(x, a, b, c):
        c = c if step == "variable" else step
        return [slice(a, b, c), slice(a, None, c), slice(None, b, c)]

    def build(x, *bounds):
        return [out for s in parts(x, *bounds) for out in (x[s], x[s].inc(x[s] * 2))]

    def in_numpy(x, *bounds):
        return [out for s in parts(x, *bounds) for out in (x[s], written(x, s, x[s] * 2, True))]

    bounds = [-(2**63), -6, -2, 0, 3, 5, 2**63 - 1]
    steps = [1, -2, 2**63 - 1, -(2**63)] if step == "variable" else [1]
    calls = itertools.product([noise(5), noise(0)], bounds, bounds, steps)
    agree_on(build, *map(list, calls), oracle=in_numpy)


def test_run_time_steps_beside_an_index_array():
    def build(x, step, i):
        part = x[::step, i, ::-step]
        return [part, part.set(part * 2), part.inc(1.0)]

    agree_on(build, [noise(5, 3, 4), 2, I], [noise(5, 3, 4), -1, I[:2]])


def test_a_step_of_zero():
    functions = agree_on(lambda x, step: x[::step], [noise(4), 2])
    all_raise(functions, ValueError, "step cannot be zero", noise(4), 0)


@pytest.mark.parametrize("shape", [(), (3,)], ids=["integer", "array"])
@pytest.mark.parametrize("use", ["read", "set", "inc", "sum"])
def test_out_of_range(use, shape):
    def build(x, i):
        part = x[:, i]
        return {
            "read": part,
            "set": part.set(1.0),
            "inc": part.inc(1.0),
            "sum": pt.exp(part).sum(),
        }[use]

    functions = agree_on(build, [noise(2, 3), np.full(shape, -3)])
    for bad in (3, -4, 2**62, -(2**63)):
        i = np.zeros(shape, "int64")
        i.flat[-1] = bad
        all_raise(functions, IndexError, f"index {bad} .* axis 1 with size 3", noise(2, 3), i)
    all_raise(functions, IndexError, "size 0", noise(2, 0), np.zeros(shape, "int64"))
    all_raise(functions, IndexError, "size 1", noise(2, 1), np.ones(shape, "int64"))


@pytest.mark.parametrize(
    "i", [[0, 4], [4, 3, 2], [1, 4, 2], [-5, -3], [-1, 0, 1, 2, 3, 4], [4, 4], [4]], ids=str
)
def test_constant_indices(i):
    def build(x):
        part = x[:, np.array(i)]
        return [part, part.inc(part), x[None][0, :, np.array(i)]]

    functions = agree_on(build, [noise(2, 5)], [noise(3, 6)])
    all_raise(functions, IndexError, "index (4|-5) ", noise(2, 4))


def test_a_range_as_an_index():
    def build(x, n):
        return [
            x[pt.arange(n)],
            x[pt.arange(n) + 1].set(0.0),
            x[pt.arange(n) - 1],
            x[pt.arange(1, n)],
        ]

    functions = agree_on(build, [noise(5), 4], [noise(0), 0], [noise(2), 1])
    all_raise(functions, IndexError, "index 5 ", noise(5), 5)


def test_a_mask_of_the_wrong_length():
    for build in (lambda x, mask: x[mask], lambda x, mask: x[mask].set(0.0)):
        functions = agree_on(build, [noise(3), ROWS])
        all_raise(functions, IndexError, "boolean index", noise(4), ROWS)


def test_repeated_indices():
    def build(x, i, y):
        return [x[i].set(y), x[i].inc(y), x[i].inc(y, ignore_duplicates=True)]

    i = noise(70, dtype="int64") % 3
    agree_on(build, [noise(4), i, noise(70)], [noise(4), np.sort(i), noise(70)], widths=True)


def test_what_broadcasts_at_run_time():
    x, y, i, j = pt.matrix(), pt.vector(), pt.lvector(), pt.lvector()
    calls = [[noise(3, 4), noise(n), I[:a], I[:b]] for n, a, b in [(1, 1, 3), (4, 3, 1), (4, 2, 2)]]
    functions = agree([x, y, i, j], [x[i, j], x[1:].set(y)], *calls)
    all_raise(functions, ValueError, "shape mismatch", noise(3, 4), noise(4), I[:2], I[:3])
    all_raise(functions, ValueError, "shape mismatch", noise(3, 4), noise(3), I[:2], I[:2])
    functions = agree([x, y, i], x[i].inc(y), [noise(3, 4), noise(4), I])
    all_raise(functions, ValueError, "Runtime broadcasting", noise(3, 4), noise(1), I)


@pytest.mark.parametrize("order", ["C", "F"])
def test_ravel_and_unravel(order):
    def build(flat, shape):
        coordinates = pt.unravel_index(flat, pt.specify_shape(shape, 3), order=order)
        shifted = [c * 2 - 1 for c in coordinates]
        others = [pt.ravel_multi_index(shifted, shape, mode, order) for mode in ("wrap", "clip")]
        return [*coordinates, pt.ravel_multi_index(coordinates, shape, order=order), *others]

    functions = agree_on(build, [np.arange(24).reshape(4, 6), np.array([2, 3, 4])])
    all_raise(functions, ValueError, "index 24", np.full((2, 2), 24), np.array([2, 3, 4]))


def test_choose():
    def build(selector, choices):
        outputs = [pt.choose(selector * 3, choices, mode=mode) for mode in ("wrap", "clip")]
        return [
            *outputs,
            pt.choose(selector, choices),
            pt.choose(selector, [choices[1], choices[0]]),
        ]

    functions = agree_on(build, [np.array([[0, 1, 1], [1, 0, 1]]), noise(2, 3)])
    all_raise(functions, ValueError, "choose", np.full((2, 3), 2), noise(2, 3))


def test_listed_choices_broadcast_at_run_time():
    selector, a, b = pt.lmatrix(), pt.matrix(), pt.matrix()
    agree(
        [selector, a, b],
        pt.choose(selector, [a, b]),
        [np.array([[0], [1]]), noise(1, 3), noise(2, 1)],
    )


def test_permutations_and_take_along_axis():
    def build(x, order):
        permuted = [pt.permute_row_elements(x, order, inverse) for inverse in (False, True)]
        return [*permuted, pt.inverse_permutation(order), pt.take_along_axis(x, order, axis=1)]

    agree_on(build, [noise(2, 4), np.array([[2, 0, 3, 1], [3, 2, 0, 1]])])


def test_filled_diagonals():
    def build(x, cube, offset):
        return [
            pt.fill_diagonal(x, 7.0),
            pt.fill_diagonal(cube, 7.0),
            pt.fill_diagonal_offset(x, 7.0, offset),
        ]

    agree_on(build, [noise(5, 3), noise(3, 3, 3), -1], [noise(2, 4), noise(2, 2, 2), 2])
