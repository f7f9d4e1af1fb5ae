import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from harness import agree, all_raise, compile_everywhere
from pytensor.raise_op import Assert
from pytensor.tensor.optimize import minimize_scalar, root_scalar

BRACKETING = ["bisect", "brentq", "brenth", "ridder", "toms748"]

# SciPy warns of each failure that these tests provoke.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def flat(pairs):
    return [pt.as_tensor(x) for pair in pairs for x in pair]


def test_roots_in_a_bracket():
    x, c, bracket = pt.dscalar(), pt.dscalar(), pt.dvector()
    equation = pt.log(x) + x**2 - c
    roots = [root_scalar(equation, x, method=method, bracket=bracket) for method in BRACKETING]
    brackets = ([0.1, 9.0], [1.0, 2.0], [5.0, 9.0], [-1.0, 9.0])
    calls = [[0.0, 3.0, brackets[0]], *([0.0, 1.0, bracket] for bracket in brackets)]
    agree([x, c, bracket], flat(roots), *calls, rtol=1e-11)


def test_roots_from_a_starting_point():
    x, c = pt.dscalar(), pt.dscalar()
    equation = x**2 - c
    roots = [
        root_scalar(equation, x, method="secant"),
        root_scalar(equation, x, method="newton", jac=True),
        root_scalar(equation, x, method="halley", jac=True, hess=True),
        root_scalar(equation, x, method="newton", jac=True, optimizer_kwargs={"maxiter": 2}),
    ]
    agree([x, c], flat(roots), [1.0, 2.0], [-30.0, 5.0], [2.0, 4.0], rtol=1e-12)
    agree([x, c], flat(roots[1:]), [0.0, 2.0])


def test_minima_are_in_the_same_valley_as_scipy_finds():
    x, c, points = pt.dscalar(), pt.dscalar(), pt.dvector()
    objective = pt.sin(3 * x) + (x - c) ** 2 / 20
    minima = [minimize_scalar(objective, x, method=method) for method in ("brent", "golden")]
    minima += [minimize_scalar(objective, x, method=m, bracket=points) for m in ("brent", "golden")]
    minima.append(minimize_scalar(objective, x, method="bounded", bounds=points))
    few = {"options": {"maxiter": 3}}
    minima.append(minimize_scalar(objective, x, method="brent", optimizer_kwargs=few))
    minima.append(minimize_scalar(objective, x, "bounded", bounds=points, optimizer_kwargs=few))
    centres = (-200.0, -7.0, 0.3, 11.0, 900.0)
    calls = [[0.0, c, points] for c in centres for points in ([-4.0, 6.0], [2.5, 2.6])]
    calls += [[0.0, 0.0, points] for points in ([-1.0, -0.5, 0.2], [0.0, 0.1, 0.2], [3.0, 1.0])]
    # A minimum is flat, so rounding in the objective moves it by its square root.
    agree([x, c, points], flat(minima), *calls, [0.0, np.nan, [0.0, 1.0]], rtol=1e-6)


def test_the_lowest_settings_that_scipy_takes():
    x, c = pt.dscalar(), pt.dscalar()
    objective, interval = pt.cosh(x - c), (-1.0, 3.0)
    exact, none = {"options": {"xtol": 0, "maxiter": 30}}, {"options": {"maxiter": 0}}
    results = [
        minimize_scalar(objective, x, method, optimizer_kwargs=settings)
        for method in ("brent", "golden")
        for settings in (exact, none)
    ]
    results.append(minimize_scalar(objective, x, "bounded", bounds=interval, optimizer_kwargs=none))
    for method, settings in (("brentq", {"maxiter": 0}), ("toms748", {"rtol": 2.3e-16})):
        results.append(root_scalar(x - c, x, method, bracket=interval, optimizer_kwargs=settings))
    agree([x, c], flat(results), [0.0, 0.7], rtol=1e-6)


def test_gradient_of_a_root_for_each_of_a_batch():
    x, c, targets = pt.dscalar(), pt.dscalar(), pt.dvector()
    root, _ = root_scalar(x**3 - c, x, method="newton", jac=True)
    roots = pytensor.graph.vectorize_graph(root, {x: pt.constant(np.float64(1)), c: targets})
    outputs = [roots, pytensor.grad(roots.sum(), targets)]
    agree(
        [targets], outputs, [np.arange(1.0, 5)], oracle=lambda t: [np.cbrt(t), np.cbrt(t) / t / 3]
    )


def test_single_precision_converges():
    x, c = pt.fscalar(), pt.fscalar()
    root = root_scalar(x**2 - c, x, method="newton", jac=True)
    agree([x, c], flat([root]), [np.float32(1), np.float32(9.5)])


def test_an_error_in_the_objective_reaches_the_caller():
    x, c = pt.dscalar(), pt.dscalar()
    equation = Assert("too far")(x - c, x < 2)
    for method in ("brentq", "toms748"):
        root, _ = root_scalar(equation, x, method=method, bracket=(0.0, 3.0))
        all_raise(compile_everywhere([x, c], root), AssertionError, "too far", 0.0, 1.0)
