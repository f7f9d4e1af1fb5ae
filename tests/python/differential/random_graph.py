"""Random PyTensor graphs, with their arguments for a few calls.

Python mode computes each value as it is built, so an operation needs no rule for its shapes or
dtypes: one that PyTensor refuses is left out. The floats that operations use are small integers,
NaN or infinite. Their sums are exact in any order, so no rounding can tip a comparison.
"""

import contextlib

import numpy as np
import pytensor.tensor as pt
from harness import reference
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors
from random_operations import OPERATIONS, tamed

CALLS = 3
LENGTHS = [0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 7, 8, 9, 15, 16, 17, 33]
INTEGERS = ["bool", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]
FLOATS = ["float64"] * 10 + ["float32"] * 5 + ["float16"]
# What a user's mistake raises when the function runs.
MISTAKES = (IndexError, ValueError, AssertionError)


class RandomGraph:
    """`outputs` are in the order in which they were built. The last may fail in some calls."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.values = {}  # Of each known variable, in each call.
        self.pool = []  # What operations may use.
        self.depth = 0
        # NumPy's complex arithmetic has its own ideas about infinity.
        self.has_complex = self.one_in(12)
        self.is_large = self.one_in(40)
        lengths = [self.some_lengths(long=self.is_large and i == 0) for i in range(3)]
        for _ in range(3):
            axes = [lengths[i] for i in self.random.permutation(3) if not self.one_in(3)]
            self.pool.append(self.new_input(self.dtype(), axes))
        self._inexact, self._failing = [], []
        self.grow(1 + self.below(12))
        chosen = {self.pool[-1], *(self.value() for _ in range(self.below(4))), *self._inexact[-2:]}
        self.outputs = [x for x in self.values if x in chosen]
        self.outputs += self._failing[:1] if self.one_in(3) else []

    # ---- Choices

    def below(self, n):
        return int(self.random.integers(n))

    def one_in(self, n):
        return self.below(n) == 0

    def one_of(self, *items):
        return items[self.below(len(items))]

    def dtype(self):
        if self.has_complex and self.one_in(2):
            return self.one_of("complex64", "complex128")
        return self.one_of(*(INTEGERS if self.one_in(3) else FLOATS))

    def axis(self, x):
        return self.below(2 * x.ndim) - x.ndim

    def axes(self, x):
        return self.one_of(None, self.axis(x), [i for i in range(x.ndim) if self.one_in(2)])

    def value(self):
        return self.one_of(*self.pool[-self.one_of(1, 1, 3, len(self.pool)) :])

    def partner(self, x, dtype=None):
        """A value that broadcasts to the shape of `x`."""
        for _ in range(4):
            y = self.value()
            if y.ndim <= x.ndim and all(
                static == 1 or lengths == wanted
                for static, lengths, wanted in zip(
                    y.type.shape[::-1], self.lengths(y)[::-1], self.lengths(x)[::-1], strict=False
                )
            ):
                return self.cast(y, dtype or y.dtype)
        dtype = dtype or self.one_of(x.dtype, self.dtype())
        if self.one_in(3):
            return pt.constant(self.array(dtype, ()))
        lengths = [(1,) * CALLS if self.one_in(4) else n for n in self.lengths(x)]
        return self.new_input(dtype, lengths[self.below(x.ndim + 1) * self.below(2) :])

    def filling(self, x):
        """A value with the dtype and the shape of `x`."""
        return pt.broadcast_to(self.partner(x, x.dtype), x.shape)

    def positions(self, length, rank):
        """Indices of both signs, which are in range but for a rare mistake."""
        lengths = [self.some_lengths() for _ in range(rank)]
        indices = self.new_input(self.one_of("int64", "int64", "int32", "int8", "uint8"), lengths)
        if self.one_in(12):
            return indices
        return indices % (2 * length) - length if self.one_in(2) else indices % length

    def cast(self, x, dtype):
        """Leaves out the floats that an integer cannot hold, whose casts are undefined."""
        if x.dtype.startswith("complex") and not dtype.startswith("complex"):
            x = pt.real(x)
        if x.dtype.startswith("float") and "int" in dtype:
            x = pt.switch(pt.isnan(x), 0, pt.clip(x, 0 if dtype[0] == "u" else -9, 9))
        return x if x.dtype == dtype else tamed(x.astype(dtype))

    # ---- Leaves

    def some_lengths(self, long=False):
        """Those of one axis, in each call."""
        choices = range(30_000, 31_000) if long else [1, 2, 3] if self.is_large else LENGTHS
        first = self.one_of(*choices)
        return (first, *(first if self.one_in(2) else self.one_of(*choices) for _ in range(2)))

    def array(self, dtype, shape):
        kind = np.dtype(dtype).kind
        numbers = self.random.integers(0 if kind in "bu" else -5, 2 if kind == "b" else 6, shape)
        if kind == "c":
            numbers = numbers + 1j * self.random.integers(-5, 6, shape)
        array = np.array(numbers, dtype)
        if kind in "iuf" and not self.has_complex and self.one_in(5):
            limits = np.iinfo(dtype) if kind != "f" else None
            extremes = [limits.min, limits.max] if limits else [np.nan, np.inf, -np.inf]
            chosen = self.random.choice(np.array(extremes, dtype), shape)
            np.copyto(array, chosen, where=self.random.random(shape) < 0.1)
        return array

    def new_input(self, dtype, lengths):
        """A variable, or at times a constant, with these lengths for each axis in each call."""
        fixed = [n[0] if len(set(n)) == 1 else None for n in lengths]
        arrays = [self.array(dtype, [n[call] for n in lengths]) for call in range(CALLS)]
        if None not in fixed and self.one_in(5):
            x = pt.constant(arrays[0])
            arrays = [arrays[0]] * CALLS
        else:
            shape = [n if n == 1 or self.one_in(3) else None for n in fixed]
            x = pt.tensor(f"x{len(self.values)}", dtype=dtype, shape=shape)
        self.values[x] = arrays
        return x

    # ---- Growing

    def lengths(self, x):
        return list(zip(*(array.shape for array in self.computed(x)), strict=True))

    def computed(self, x):
        """Its value in each call."""
        if x not in self.values:
            behind = ancestors([x], blockers=self.values)
            known = [y for y in behind if y in self.values and not isinstance(y, Constant)]
            function = reference(known, x)
            calls = [[self.values[y][call] for y in known] for call in range(CALLS)]
            arrays = [np.asarray(function(*call)) for call in calls]
            if any(array.dtype != x.dtype for array in arrays):
                raise TypeError("Python mode breaks the type, as it does for a cumsum of bools")
            self.values[x] = arrays
        return self.values[x]

    def is_affordable(self, x):
        most = 300_000 if self.is_large else 6_000
        return x.ndim <= 4 and max(array.size for array in self.computed(x)) <= most

    def grow(self, steps):
        for _ in range(steps):
            operation = self.one_of(*OPERATIONS)
            try:
                x = operation(self, self.value())
            except Exception:
                continue
            try:
                self._add(x, is_exact=operation.is_exact)
            except MISTAKES:
                self._failing += [x] if self.depth == 0 else []
            except Exception:
                continue

    def _add(self, x, is_exact):
        if not self.is_affordable(x):
            return
        if not is_exact and x.dtype.startswith(("float", "complex")):
            self._inexact += [x] if self.depth == 0 else []
            if x.dtype not in ("float32", "float64"):
                return
            # No simple fraction lies where this rounds the other way.
            x = pt.floor(x + np.array(1 / np.pi, x.dtype))
        x = tamed(x)
        self.computed(x)
        self.pool.append(x)

    @contextlib.contextmanager
    def inside(self, variables=()):
        """A loop's body or a branch's side, with variables and values that stand for them."""
        if self.depth == 2:
            raise NotImplementedError
        outer = list(self.pool)
        for variable, example in variables:
            self.values[variable] = self.computed(example)
            self.pool.append(variable)
        self.depth += 1
        try:
            self.grow(1 + self.below(3))
            yield
        finally:
            self.depth -= 1
            self.pool = outer
