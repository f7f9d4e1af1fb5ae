"""Ops that make, rearrange and multiply tensors, and Blockwise over them."""

import numpy as np
import pytensor.tensor as pt
import pytest
from harness import agree, agree_on, all_raise, noise
from pytensor.compile.builders import OpFromGraph
from pytensor.tensor.blas import Dot22, Gemm, Gemv
from pytensor.tensor.blockwise import Blockwise

VIEWS = {
    "transpose": lambda x: [x.transpose(2, 0, 1), x.dimshuffle(1, "x", 0, 2) + 1],
    "shape": lambda x: [x.shape, x.shape[1] / 2, x.size, pt.ones(x.shape[::-1])],
    "reshape": lambda x: [x.reshape((-1, x.shape[0])), x.T.reshape(x.shape), x[:, ::-1].ravel()],
    "join_dims": lambda x: [pt.join_dims(x, 1), pt.split_dims(x, (1, x.shape[1]), 1)],
    "join": lambda x: [pt.join(1, x, x[:, 1:] * 2, x[:, :0], x > 0), pt.stack([x, -x], 2)],
    "split": lambda x: pt.split(x, [1, 0, x.shape[2] - 1], n_splits=3, axis=-1),
    "tile": lambda x: [pt.tile(x, (2, 1, 2)), pt.repeat(x, 2, 1), pt.roll(x, 2, 2), pt.flip(x)],
    "diagonal": lambda x: [x.diagonal(*at) for at in [(0, 0, 1), (1, 2, 0), (-1, 1, 2), (9, 0, 2)]],
    "square": lambda x: [pt.diag(x[0, 0], -1), pt.tril(x, 1), pt.triu(x), pt.trace(x), pt.diff(x)],
    "einsum": lambda x: [pt.einsum("ijk,ljk->il", x, x), pt.einsum("ijk,ijl,ijm->klm", x, x, x)],
}  # fmt: skip


@pytest.mark.parametrize("build", VIEWS.values(), ids=VIEWS)
def test_rearranging_and_its_gradient(build):
    def with_gradient(x):
        outputs = build(x)
        cost = sum(pt.sin(out).sum() for out in outputs if out.dtype == "float64") + x.sum()
        return [*outputs, pt.grad(cost, x)]

    agree_on(with_gradient, [noise(2, 3, 4)], [noise(3, 2, 5)])


@pytest.mark.parametrize(
    "kind", ["constant", "edge", "linear_ramp", "mean", "wrap", "reflect", "symmetric"]
)
def test_pad(kind):
    def in_numpy(x):
        return [np.pad(x, ((1, 2), (5, 0)), mode=kind)]

    agree_on(lambda x: pt.pad(x, ((1, 2), (5, 0)), mode=kind), [noise(3, 4)], oracle=in_numpy)


def test_reshape_refuses():
    functions = agree_on(
        lambda x, a, b: x.reshape((a, b)), [noise(6), 2, 3], [noise(6), -1, 2], [noise(0), 0, 4]
    )
    for length, a, b in [(6, 4, 2), (6, -1, 4), (6, -1, -1), (0, -1, 0), (0, 2**32, 2**32)]:
        all_raise(functions, ValueError, f"reshape array of size {length}", noise(length), a, b)


def test_specify_shape_refuses():
    functions = agree_on(lambda x, n: pt.specify_shape(x, (n, 3)) * 2, [noise(2, 3), 2])
    all_raise(functions, AssertionError, "dim 0 .* 2, expected 5", noise(2, 3), 5)
    all_raise(functions, AssertionError, "dim 1 .* 4, expected 3", noise(2, 4), 2)


def test_join_and_split_refuse():
    functions = agree_on(lambda a, b: pt.join(0, a, b), [noise(2, 3), noise(0, 3)])
    all_raise(functions, ValueError, "join: shape mismatch", noise(2, 3), noise(2, 4))
    functions = agree_on(
        lambda x, sizes: pt.split(x, sizes, n_splits=2), [noise(5), np.array([2, 3])]
    )
    for sizes, match in [([2, 2], "sum to 4"), ([6, -1], "negative"), ([1, 1, 3], "Split")]:
        all_raise(functions, ValueError, match, noise(5), np.array(sizes))


def test_alloc():
    x, n = pt.vector(), pt.lscalar()
    functions = agree(
        [x, n], [pt.alloc(x, n, 3), pt.zeros((n, 2), "int8")], [noise(3), 2], [noise(3), 0]
    )
    all_raise(functions, ValueError, "negative dimensions", noise(3), -1)
    all_raise(functions, ValueError, "Runtime broadcasting", noise(1), 2)


def test_arange():
    calls = [[0, 5, 1], [7, -3, -4], [2, 2, 1], [3, 1, 2], [2**62, -(2**63), 1]]
    functions = agree_on(pt.arange, *calls, oracle=lambda *r: [np.array(range(*r), "int64")])
    all_raise(functions, ValueError, "step is zero", 0, 5, 0)
    agree_on(
        lambda *r: [pt.arange(*r), pt.arange(*r, dtype="float32")],
        [0.1, 2.0, 0.3],
        [1.0, -1.0, -0.5],
    )


def test_eye_and_bartlett():
    def build(n, m, k):
        return [pt.eye(n, m, k), pt.eye(n, dtype="int8"), pt.tri(n, m, k), pt.bartlett(n)]

    agree_on(build, [4, 3, -1], [1, 5, 2], [0, 2, 0], [7, 7, 9])


def test_repeat_by_a_vector():
    calls = [
        [noise(2, 4), np.array(counts)] for counts in ([2, 0, 1, 3], [0, 0, 0, 0], [0, 0, 2, 0])
    ]
    functions = agree_on(lambda x, counts: pt.repeat(x, counts, axis=1), *calls)
    for function in functions.values():
        x, counts = noise(2, 300), np.arange(300) ** 2 % 23
        np.testing.assert_array_equal(function(x, counts)[0], np.repeat(x, counts, axis=1))
    all_raise(functions, ValueError, "negative", noise(2, 4), np.array([1, -1, 1, 1]))
    all_raise(functions, ValueError, "too large", noise(2, 4), np.full(4, 2**62))


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
@pytest.mark.parametrize("m, k, n", [(3, 4, 2), (40, 33, 37), (2, 0, 3)])
def test_products(m, k, n, dtype):
    def build(a, b, u):
        return [a @ b, a @ u, u @ b, u @ u, b.T @ a.T, pt.outer(u, u)]

    agree_on(build, [noise(m, k, dtype=dtype), noise(k, n, dtype=dtype), noise(k, dtype=dtype)])


def test_batched_products():
    call = [noise(2, 1, 3, 4), noise(1, 5, 4, 2), noise(4, 3)]
    agree_on(lambda a, b, c: [a @ b, a @ c, c.T @ b], call)
    agree_on(lambda a, b: pt.tensordot(a, b, [[0, 2], [1, 0]]), [noise(2, 3, 4), noise(4, 2, 5)])


def test_products_refuse():
    functions = agree_on(lambda a, b: a @ b, [noise(2, 3), noise(3, 2)])
    all_raise(functions, ValueError, "matmul: shape mismatch", noise(2, 3), noise(4, 2))


def test_blas_ops():
    def build(c, a, b, beta):
        return [
            Gemm(False)(c, 0.5, a, b, beta),
            Gemv(False)(c[:, 0], 0.5, a, b[:, 0], beta),
            Dot22()(a, b),
        ]

    agree_on(build, *[[noise(2, 4), noise(2, 3), noise(3, 4), beta] for beta in (2.0, 0.0)])


def test_blockwise_over_an_inner_graph():
    x, i = pt.vector(), pt.lscalar()
    core = OpFromGraph([x, i], [pt.cumsum(x) * x[i], x[:i].sum()])
    op = Blockwise(core, signature="(n),()->(n),()")
    functions = agree_on(
        op, [noise(2, 1, 4), np.array([[0, 3, -1]])], [noise(3, 1, 2), np.array([[1, 0]])]
    )
    all_raise(functions, IndexError, "index 4", noise(2, 1, 4), np.array([[0, 4, 1]]))


def test_blockwise_does_not_broadcast_at_run_time():
    functions = agree_on(pt.matmul, [noise(2, 3, 3), noise(2, 3, 3)])
    all_raise(functions, ValueError, "Runtime broadcasting", noise(1, 3, 3), noise(2, 3, 3))
    all_raise(functions, ValueError, "Runtime broadcasting", noise(2, 3, 3), noise(1, 3, 3))


def test_named_dimensions():
    import pytensor.xtensor as px

    x = px.xtensor("x", dims=("row", "column"))
    agree([x], (x * x.sum("row")).transpose("column", "row").values, [noise(2, 3)],
          oracle=lambda x: [(x * x.sum(0)).T])  # fmt: skip
