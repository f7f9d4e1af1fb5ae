"""Sums of squares over fixed data run on a few rows, and give what all the rows would."""

import numpy as np
import pytensor.tensor as pt
import pytest
from harness import agree, noise

ROWS = 3001
X, Y = noise(ROWS, 5), noise(ROWS)
TARGETS = ["cpu"]


def is_condensed(functions):
    return f"< {ROWS}" not in functions["cpu"].vm.describe()


def regression(x, y):
    beta, intercept, scale = pt.vector(shape=x.shape[1:]), pt.scalar(), pt.scalar()
    z = (y - intercept - pt.dot(x, beta)) / scale
    density = pt.switch(scale >= 0, -0.5 * z**2 - pt.log(scale), -np.inf).sum()
    inputs = [beta, intercept, scale]
    return inputs, [density, *pt.grad(density, inputs)]


def point(beta=(0.1, -2, 0.3, 0, 5), intercept=0.7, scale=1.3):
    return [np.array(beta, float), np.array(intercept, float), np.array(scale, float)]


DESIGNS = {
    "plain": (X, Y),
    "collinear": (np.c_[X[:, :2], X[:, :2] @ [1, 1], np.ones(ROWS), np.zeros(ROWS)], Y),
    "of unlike scales": (X * [1e-6, 1, 1e6, 1e3, 1] + [0, 2000, 0, 0, 0], 1e3 * Y),
    "of whole numbers": (np.round(3 * X), np.round(5 * Y).astype("int32")),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_a_normal_regression(design):
    assert is_condensed(agree(*regression(*DESIGNS[design]), point(), point(scale=0.01)))


def test_values_that_are_not_finite_are_those_of_all_the_rows():
    calls = [point(scale=0), point(scale=-1), point(intercept=np.inf), point(intercept=np.nan)]
    inputs, (density, *_) = regression(X, Y)
    assert is_condensed(agree(inputs, density, *calls, point(), targets=TARGETS))


def test_a_difference_that_cancels_keeps_its_digits():
    inputs, outputs = regression(X, 1e12 + Y)
    assert is_condensed(agree(inputs, outputs, point([0] * 5, 1e12), targets=TARGETS))
    whole = np.round(3 * X)
    inputs, outputs = regression(whole, whole @ [1, 2, 3, 4, 5])
    functions = agree(inputs, outputs, point([1, 2, 3, 4, 5], 0, 1), atol=0, targets=TARGETS)
    assert is_condensed(functions)


@pytest.mark.parametrize("element", [np.nan, np.inf, 1e200])
def test_extreme_data_stays_as_it_is(element):
    inputs, (density, *_) = regression(X, np.r_[Y[:-1], element])
    assert not is_condensed(agree(inputs, density, point(scale=1e190), targets=TARGETS))


def test_several_responses_with_a_covariance():
    weights, factor = pt.matrix(shape=(5, 3)), pt.matrix(shape=(3, 3))
    residuals = noise(ROWS, 3) - X @ weights - weights[0]
    whitened = pt.linalg.solve_triangular(factor, residuals.T, lower=True)
    density = ((whitened**2).sum(0) + 3).sum() + residuals[:, 1].mean()
    outputs = [density, *pt.grad(density, [weights, factor]), residuals.T @ residuals]
    agree([weights, factor], outputs, [noise(5, 3), np.eye(3) + np.tri(3)])
    assert is_condensed(
        agree([weights, factor], (whitened**2).sum(), [noise(5, 3), np.eye(3) + np.tri(3)])
    )


@pytest.mark.parametrize(
    "other",
    [
        lambda r: (r**3).sum(),
        lambda r: abs(r).sum(),
        lambda r: r.max(),
        lambda r: r,
        lambda r: r[7],
        lambda r: (r[1:] * r[:-1]).sum(),
        lambda r: (r * r[::-1]).sum(),
        lambda r: (r / (2 + Y**2)).sum() * (r * r * Y).sum(),
        lambda r: (r * pt.arange(ROWS)).sum(),
    ],
)
def test_any_other_use_of_the_rows_keeps_them(other):
    beta = pt.vector(shape=(5,))
    residuals = Y - X @ beta
    agree([beta], [(residuals**2).sum(), other(residuals)], [noise(5)], targets=TARGETS)


def test_rows_that_are_cut_from_an_input_of_any_length_are_kept():
    means, mask = pt.vector(), pt.vector(dtype="bool")
    y, every_other = noise(3 * ROWS), np.arange(6 * ROWS) % 2 == 0
    calls = [[noise(3 * ROWS + extra)] for extra in (1, 2, 0)]
    agree([means], ((y - means[: y.size]) ** 2).sum(), *calls, targets=TARGETS)
    agree(
        [means, mask],
        ((y - means[mask]) ** 2).sum(),
        [noise(6 * ROWS), every_other],
        targets=TARGETS,
    )


@pytest.mark.parametrize(
    "test", [lambda n, exact: n.astype("int64"), pt.eq, lambda n, exact: n - exact >= 0]
)
def test_a_count_that_is_rounded_or_compared_stays_exact(test):
    weights, marks = pt.vector(shape=(5,)), (X > 0).astype(float)
    tested = test((marks @ weights).sum(), marks.sum())
    assert not is_condensed(agree([weights], tested, [np.ones(5)], targets=TARGETS))


def hierarchy(group, other):
    intercepts, slopes = (
        pt.vector(shape=(int(group.max()) + 2,)),
        pt.matrix(shape=(int(other.max()) + 1, 2)),
    )
    scale = pt.exp(intercepts)[group]
    z = (Y - intercepts[group] - (slopes[other] * X[:, :2]).sum(1)) / scale
    density = pt.switch((scale > 0).all(), -0.5 * z**2 - pt.log(scale), -np.inf).sum()
    inputs = [intercepts, slopes]
    return inputs, [density, *pt.grad(density, inputs)]


@pytest.mark.parametrize(
    ("groups", "others", "condenses"),
    [(2, 2, True), (40, 3, True), (400, 1, True), (50, 50, False)],
)
def test_each_group_has_rows_of_its_own(groups, others, condenses):
    rng = np.random.default_rng(0)
    # Some groups have many rows, some have fewer than columns, and some have none.
    group = (groups * rng.random(ROWS) ** (1 + groups / 10)).astype(int)
    inputs, outputs = hierarchy(group, rng.integers(others, size=ROWS))
    calls = [[noise(*x.type.shape, seed=seed) for x in inputs] for seed in (0, 1)]
    calls[1][0][0] = -np.inf
    assert is_condensed(agree(inputs, outputs, calls[0])) == condenses
    agree(inputs, outputs[0], *calls, targets=TARGETS)


@pytest.mark.parametrize("ratio", [1e4, 1e8, 1e12])
def test_small_rows_keep_their_digits_beside_huge_ones(ratio):
    group = np.arange(ROWS) % 4
    dummies, y = np.eye(4)[group][:, :3], np.where(group == 1, ratio, 1) * Y
    beta = pt.vector(shape=(3,))
    gradient = pt.grad(((y - dummies @ beta) ** 2).sum(), beta)
    assert is_condensed(agree([beta], gradient, [np.ones(3)], rtol=1e-11, atol=0, targets=TARGETS))


def test_totals_of_whole_numbers_stay_whole():
    weights, group = pt.vector(shape=(7,)), np.arange(5 * ROWS) ** 2 % 7
    picked = weights[group] + group % 3
    agree([weights], [picked.sum(), weights[group].inc(picked)], [np.arange(7.0)], rtol=0, atol=0)
