import numpy as np
import pytensor
import pytensor.sparse as ps
import pytensor.tensor as pt
import pytest
import scipy.sparse
from harness import all_raise, compile_everywhere, noise, reference
from pytensor.tensor.random.type import random_generator_type
from pytensor.tensor.type_other import make_slice, slicetype
from pytensor.typed_list import TypedListType, length, make_list

VECTORS = TypedListType(pt.dvector)
RAGGED = [noise(3), noise(0), np.array([np.nan, 1]), noise(3), noise(1), noise(3, seed=1)]


def plain(value):
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, slice):
        return value
    array = value.toarray() if scipy.sparse.issparse(value) else np.asarray(value)
    return type(value).__name__, array.dtype.name, array.shape, array


def agree_on_lists(inputs, outputs, *calls):
    expect, functions = reference(inputs, outputs), compile_everywhere(inputs, outputs)
    for arguments in calls:
        for target, function in functions.items():
            np.testing.assert_equal(plain(function(*arguments)), plain(expect(*arguments)), target)
    return functions


def test_editing():
    items, x, i = VECTORS(), pt.dvector(), pt.lscalar()
    longer = items.append(x)
    outputs = [items, longer, items.extend(longer), items.insert(i, 2 * x), items.reverse()]
    # Both of these would like the room that is left at the end of one list.
    outputs += [longer.append(x + 1), longer.append(x + 2), make_list([x, -x]), length(longer)]
    calls = [[RAGGED, noise(2), i] for i in (0, 2, -1, 9, -9)]
    agree_on_lists([items, x, i], outputs, *calls, [[], noise(0), 0])


def test_indexing():
    items, i = VECTORS(), pt.lscalar()
    functions = agree_on_lists([items, i], [items[i], items[0] * 2], [RAGGED, 2], [RAGGED, -6])
    for outside in (6, -7):
        all_raise(functions, IndexError, "out of range", RAGGED, outside)
    all_raise(functions, IndexError, "out of range", [], 0)


def test_slicing():
    items, given, i = VECTORS(), slicetype(), pt.lscalar()
    made = make_slice(i, None, -2)
    outputs = [items[given], items[1:-1], items[made], items[make_slice(None, i)], made, given]
    slices = [slice(None), slice(None, None, -1), slice(-2, 99), slice(4, 0, -3), slice(3, 1)]
    calls = [[RAGGED, which, i] for i, which in enumerate(slices, -1)]
    functions = agree_on_lists([items, given, i], outputs, *calls, [[], slices[1], 0])
    all_raise(functions, ValueError, "zero", RAGGED, slice(None, None, 0), 0)


def test_searching():
    items, x = VECTORS(), pt.dvector()
    present = [[RAGGED, item] for item in RAGGED]
    absent = [[RAGGED, noise(3, seed=2)], [RAGGED, noise(1).repeat(3)], [[], noise(1)]]
    agree_on_lists([items, x], [items.count(x), items.remove(x)], *present, *absent)
    functions = agree_on_lists([items, x], [items.ind(x)], *present)
    all_raise(functions, ValueError, "not in the list", *absent[0])


def test_lists_of_lists():
    nested, items = TypedListType(VECTORS)(), VECTORS()
    outputs = [nested[1][0], nested.append(items), nested.count(items), nested.remove(items)]
    given = [RAGGED[:2], RAGGED[:1], [], RAGGED[:2], RAGGED[4:]]
    agree_on_lists([nested, items], outputs, [given, RAGGED[:2]], [given, []], [given, RAGGED])


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "complex128"])
def test_items_of_other_types(dtype):
    x = pt.tensor(dtype=dtype, shape=(2, None))
    items, scalar = TypedListType(x.type)(), pt.scalar(dtype=dtype)
    outputs = [items.append(x), items[-1], items.count(x), make_list([scalar]).count(scalar)]
    given = [noise(3, 2, dtype=dtype).T, noise(2, 8, dtype=dtype)[:, ::-2]]
    agree_on_lists([items, x, scalar], outputs, [given, given[0], noise(dtype=dtype)])


def test_lists_of_sparse_matrices():
    a = ps.csr_matrix()
    items = TypedListType(a.type)()
    given = [scipy.sparse.random(3, 4, 0.5, "csr", random_state=i % 2) for i in range(3)]
    outputs = [items.append(a * 2.0), items[1].toarray(), items.count(a), items.remove(a)]
    functions = agree_on_lists([items, a], outputs, [given, given[0]])
    assert (
        "python"
        not in compile_everywhere([items], items[1].toarray())["cpu"].vm.function.describe_graph()
    )
    assert functions["cpu"](given, given[0][:2])[2] == 0


def test_a_list_of_generators():
    generators = TypedListType(random_generator_type)()
    draw = pt.random.normal(rng=generators[1], size=2, return_next_rng=True)[1]
    for function in compile_everywhere([generators], draw).values():
        got = function([np.random.default_rng(seed) for seed in (1, 2)])
        np.testing.assert_array_equal(got, np.random.default_rng(2).normal(size=2))


@pytest.mark.filterwarnings("ignore:Output .* untraced")
def test_a_list_that_a_loop_grows():
    items, steps = VECTORS(), pt.lscalar()
    grown = pytensor.scan(
        lambda so_far: so_far.append(pt.concatenate([so_far[-1], so_far[0]])),
        outputs_info=items,
        n_steps=steps,
        return_updates=False,
    )
    for function in compile_everywhere([items, steps], grown).values():
        for count in (0, 1, 20):
            want = [np.tile([1.0, 2], n + 1) for n in range(count + 1)]
            np.testing.assert_equal(function([np.array([1.0, 2])], count), want)


def test_a_constant_list_is_the_same_at_every_call():
    x, chosen = pt.dvector(), pt.bscalar()
    fixed = VECTORS.make_constant(RAGGED[:2])
    longer = pytensor.typed_list.append(pytensor.typed_list.extend(fixed, fixed), x)
    outputs = [longer, pytensor.ifelse(chosen, longer[9], x)]
    agree_on_lists([x, chosen], outputs, [noise(2), 0], [noise(4), 0])


def test_outputs_alias_nothing(mode):
    items = VECTORS()
    function = pytensor.function([items], [items.extend(items), items[0]], mode=mode)
    given = [np.ones(2)]
    (first, second), item = function(given)
    first += 1
    item += 2
    np.testing.assert_equal([given[0], first, second, item], [[1, 1], [2, 2], [1, 1], [3, 3]])


def test_a_trusted_item_of_the_wrong_type_is_refused():
    items = VECTORS()
    functions = compile_everywhere([items], items[0], trust_input=True)
    all_raise(functions, TypeError, "float64 of rank 1", [np.ones(2, "float32")])
    all_raise(functions, TypeError, "float64 of rank 1", [np.ones((2, 2))])
    all_raise(functions, TypeError, "iterable", 3)
