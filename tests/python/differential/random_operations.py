"""The operations of random graphs. Each gets the graph and a value, and may raise to decline."""

import operator

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.conditional.op import ifelse
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.raise_op import Assert
from pytensor.scan.utils import until

OPERATIONS = []


def operation(weight, is_exact=True):
    """An exact one makes integers of integers. The results of the others are rounded for use."""

    def register(function):
        function.is_exact = is_exact
        OPERATIONS.extend([function] * weight)
        return function

    return register


def tamed(x):
    if x.dtype.startswith("complex"):
        return pt.complex(tamed(pt.real(x)), tamed(pt.imag(x))).astype(x.dtype)
    return pt.clip(x, -9, 9).astype(x.dtype) if x.dtype.startswith("float") else x


def _real(g, x):
    return x if x.dtype in ("float32", "float64") else g.cast(x, g.one_of("float32", "float64"))


def _flag(g):
    return pt.eq(pt.gt(g.cast(g.value(), "int8"), 0).sum() % 2, 0)


# ---- Elementwise


@operation(8)
def arithmetic(g, x):
    function = g.one_of(pt.add, pt.add, pt.sub, pt.mul, pt.mul, pt.maximum, pt.minimum)
    return function(*g.one_of((x, g.partner(x)), (g.partner(x), x), (x, g.below(7) - 3)))


@operation(2)
def unary(g, x):
    if x.dtype.startswith("complex"):
        return g.one_of(pt.neg, pt.conj, pt.real, pt.imag, pt.sqr)(x)
    return g.one_of(pt.neg, pt.abs, pt.sign, pt.sqr, pt.invert, pt.isnan, pt.isinf)(x)


@operation(2)
def division(g, x):
    y = g.partner(x)
    if "float" in x.dtype + y.dtype or "uint64" in (x.dtype, y.dtype):
        x, y = tamed(_real(g, x)), tamed(_real(g, y))
        y = pt.switch(pt.eq(y, 0), 3, y)
    return g.one_of(pt.int_div, pt.mod)(x, y)


@operation(1)
def rounding(g, x):
    half = _real(g, x) / 2
    return g.one_of(pt.floor, pt.ceil, pt.trunc, pt.round, pt.round_half_away_from_zero)(half)


@operation(1)
def bitwise(g, x):
    dtype = x.dtype if "int" in x.dtype else "bool"
    return g.one_of(operator.and_, operator.or_, operator.xor)(
        g.cast(x, dtype), g.partner(x, dtype)
    )


@operation(3)
def choice(g, x):
    test = g.one_of(pt.lt, pt.le, pt.gt, pt.ge, pt.eq, pt.neq)(x, g.partner(x))
    return test if g.one_in(3) else pt.switch(test, g.partner(x), x)


@operation(2)
def cast(g, x):
    return g.cast(x, g.dtype())


@operation(3, is_exact=False)
def function(g, x):
    if x.dtype.startswith("complex"):
        return g.one_of(pt.exp, pt.sin, pt.abs, lambda z: 1 / (z + 0.5))(x)
    smooth = [pt.exp, pt.log, pt.log1p, pt.sqrt, pt.sin, pt.tanh, pt.sigmoid, pt.softplus, pt.erf]
    return g.one_of(*smooth, lambda y: y**3, lambda y: y / (g.partner(x) + 0.5))(_real(g, x))


# ---- Views and shapes


@operation(3)
def shuffle(g, x):
    order = [int(i) for i in g.random.permutation(x.ndim)]
    if g.one_in(2):
        order.insert(g.below(x.ndim + 1), "x")
    return x.dimshuffle(order)


@operation(2)
def reshape(g, x):
    return g.one_of(
        lambda: x.ravel(),
        lambda: x.reshape(x.shape[::-1], ndim=x.ndim),
        lambda: x.reshape((g.one_of(1, 2, x.shape[-1]), -1)),
        lambda: pt.specify_shape(x, g.computed(x)[0].shape),
        lambda: pt.broadcast_to(x, (g.one_of(2, g.value().shape[0]), *x.shape)),
    )()


@operation(2)
def rearrange(g, x):
    axis = g.axis(x)
    return g.one_of(
        lambda: pt.flip(x, axis),
        lambda: pt.roll(x, g.below(7) - 3, axis),
        lambda: pt.repeat(x, g.one_of(0, 2, 3, pt.arange(x.shape[axis]) % 3), axis),
        lambda: pt.tile(x, [g.one_of(1, 1, 2) for _ in range(x.ndim)]),
        lambda: x.diagonal(g.below(5) - 2, axis, g.axis(x)),
        lambda: g.one_of(pt.tril, pt.triu, pt.diag)(x, g.below(3) - 1),
        lambda: pt.diff(x, axis=axis),
    )()


@operation(3)
def join(g, x):
    axis = g.axis(x)
    if g.one_in(4):
        return pt.stack([g.filling(x), x], axis)
    part = x[(slice(None),) * (axis % x.ndim) + (_slice(g),)]
    whole = pt.concatenate(g.one_of([x, g.filling(part)], [g.filling(x), part, x]), axis)
    if g.one_in(4):
        first = whole.shape[axis] // 3
        return g.one_of(*pt.split(whole, [first, whole.shape[axis] - first], n_splits=2, axis=axis))
    return whole


@operation(1)
def pad(g, x):
    widths = [(g.below(3), g.below(3)) for _ in range(x.ndim)]
    return pt.pad(x, widths, g.one_of("constant", "constant", "edge", "wrap"))


@operation(1)
def from_lengths(g, x):
    n = x.shape[g.axis(x)]
    return g.one_of(
        lambda: x + n,
        lambda: x.shape,
        lambda: pt.arange(g.below(3), n, g.one_of(1, 2, 3), dtype=g.one_of("int64", "float64")),
        lambda: pt.eye(n % 9, 3, g.below(3) - 1, dtype=g.dtype()),
    )()


# ---- Indexing


def _slice(g):
    def bound():
        if g.one_in(6):
            return g.new_input("int64", [])
        return None if g.one_in(2) else g.below(7) - 3

    return slice(bound(), bound(), g.one_of(None, None, None, -1, 2, -2, 3))


def _index(g, x):
    if g.one_in(8):
        return pt.gt(g.cast(x[(slice(None),) + (0,) * g.below(x.ndim)], "int8"), 0)
    is_advanced, first, index = g.one_in(2), None, []
    for length in list(x.shape)[: 1 + g.below(x.ndim)]:
        if is_advanced and not g.one_in(3):
            positions = g.positions(length, g.one_of(1, 1, 2)) if first is None else first % length
            first = positions
            index.append(g.one_of(positions, positions, positions, pt.arange(length)))
        else:
            index.append(g.positions(length, 0) if g.one_in(4) else _slice(g))
    return tuple(index)


@operation(5)
def read(g, x):
    return x[_index(g, x)]


@operation(5)
def write(g, x):
    part = (pt.zeros_like(x) if g.one_in(4) else x)[_index(g, x)]
    if not g.is_affordable(part):
        return x
    return g.one_of(pt.set_subtensor, pt.inc_subtensor)(part, g.partner(part, x.dtype))


@operation(1)
def order(g, x):
    axis = g.axis(x)
    return g.one_of(
        lambda: pt.sort(x, axis),
        lambda: pt.argsort(x, axis, kind="stable"),
        lambda: pt.take_along_axis(x, pt.argmax(x, axis, keepdims=True), axis),
        lambda: g.one_of(*pt.nonzero(x)),
        lambda: pt.searchsorted(pt.sort(x.ravel()), g.filling(x), g.one_of("left", "right")),
    )()


# ---- Reductions and products


@operation(6)
def reduction(g, x):
    reduce = g.one_of(pt.sum, pt.sum, pt.sum, pt.max, pt.min, pt.all, pt.any, pt.argmax, pt.argmin)
    return reduce(x, g.axes(x), keepdims=g.one_in(3))


@operation(1)
def running(g, x):
    if g.one_in(2):
        return pt.cumsum(x, g.axis(x))
    factors = pt.sign(x) if x.dtype.startswith("float") else g.cast(x, "int16")
    return g.one_of(pt.prod, pt.cumprod)(factors, g.axis(x))


@operation(1, is_exact=False)
def statistic(g, x):
    return g.one_of(pt.mean, pt.var, pt.special.softmax, pt.logsumexp)(_real(g, x), axis=g.axis(x))


@operation(3)
def product(g, x):
    columns = g.one_of([], [g.some_lengths()])
    y = g.new_input(g.one_of(x.dtype, x.dtype, g.dtype()), [g.lengths(x)[-1], *columns])
    x, y = tamed(x), tamed(y)
    if x.dtype != y.dtype:
        x, y = g.cast(g.cast(x, "float32"), x.dtype), g.cast(g.cast(y, "float32"), y.dtype)
    return g.one_of(
        lambda: x @ y,
        lambda: pt.dot(x, y),
        lambda: pt.tensordot(y, x, [[0], [x.ndim - 1]]),
        lambda: pt.einsum("...i,...i->...", x, g.filling(x)),
    )()


# ---- Control and transformations


@operation(1)
def assertion(g, x):
    return Assert("random")(x, _flag(g) if g.one_in(3) else pt.ge(x.size, 0))


@operation(1)
def guarded(g, x):
    return pt.switch(pt.all(pt.gt(g.partner(x), -g.below(7))), _real(g, x), -np.inf)


@operation(2)
def branch(g, x):
    sides = []
    for _ in range(2):
        with g.inside():
            sides.append(g.filling(x))
    return ifelse(_flag(g), *sides)


@operation(3)
def loop(g, x):
    sequences = [x] if x.ndim > 0 and not g.is_large and g.one_in(2) else []
    start, taps = g.value(), g.one_of([-1], [-1], [-2, -1], [-3, -1])
    history = pt.stack([g.filling(start) for _ in range(-taps[0])])
    state = start if taps == [-1] else {"initial": history, "taps": taps}

    def step(*variables):
        examples = [sequence.sum(0).astype(sequence.dtype) for sequence in sequences]
        with g.inside(zip(variables, examples + [start] * len(taps), strict=True)):
            last = variables[-1]
            after = tamed(
                g.one_of(pt.add, pt.sub)(variables[-len(taps)], g.partner(last, last.dtype))
            )
            results = [pt.specify_shape(after.astype(last.dtype), last.type.shape), g.value()]
            return (results, until(_flag(g))) if g.one_in(5) else results

    traces = pytensor.scan(
        step,
        sequences,
        [state, None],
        n_steps=None if sequences else g.one_of(1, 2, 5, g.new_input("int8", []) % 4 + 1),
        go_backwards=bool(sequences) and g.one_in(4),
        return_updates=False,
    )
    # With no step, Python mode cannot tell the shape of an output that is no state.
    has_steps = not sequences or 0 not in g.lengths(x)[0]
    return traces[g.below(2) * has_steps][g.one_of(-1, slice(None), slice(-2, None))]


def _origin(g, x):
    """A real value on which `x` depends, or `x` itself."""
    known = [y for y in ancestors([x]) if y in g.values and y.dtype in ("float32", "float64")]
    return g.one_of(*(y for y in known if y.owner is None or g.one_in(3)))


@operation(7, is_exact=False)
def gradient(g, x):
    if g.depth > 0:
        raise NotImplementedError
    weighted = x * tamed(g.partner(x, x.dtype))
    return pytensor.grad(g.one_of(weighted, weighted * x).sum(), _origin(g, x))


@operation(2)
def batch(g, x):
    if g.depth > 0:
        raise NotImplementedError
    origin = _origin(g, x)
    return vectorize_graph(x, {origin: pt.stack([origin, tamed(g.filling(origin))])})


@operation(1)
def subgraph(g, x):
    y = g.partner(x)
    a, b = x.type(), y.type()
    return OpFromGraph([a, b], [a * b - a], inline=g.one_in(2))(x, y)
