"""Runs a PyTensor checkout's tests with Tenfold in place of Numba, JAX and MLX.

    python tests/upstream/pytensor_suites.py CHECKOUT [--backend mlx] [pytest's arguments]

This file is also the pytest plugin that does the work. The PyTensor under test is the installed
one. Functions that a test compiles in Python mode, as its reference, are left alone.
"""

import collections
import contextlib
import fnmatch
import functools
import gc
import inspect
import os
import signal
import sys
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
SUITES = ["tests/link/mlx", "tests/link/jax", "tests/link/numba", "tests/scan", "tests/tensor"]
# Arguments of the suites' comparison functions that ask about the replaced back end itself.
SWITCHED_OFF = ("must_be_device_array", "eval_obj_mode")
STRUCTURE_CHECKS = ("assert_fused", "assert_reduce_fused")
# Warnings about limits of the other back ends, which tests of values insist on along the way.
FOREIGN_WARNINGS = ("RandomType", "compiled\\ JAX", "MLX solve does not support", "object mode")

# What the running test has linked: for each function, the Ops that fell back.
links = []


def pytest_addoption(parser):
    group = parser.getgroup("tenfold")
    group.addoption("--backend", default="cpu", help="Tenfold's back end, or 'python' for none")
    group.addoption("--time-limit", type=int, default=60, help="seconds for each test")
    group.addoption("--keep-deselected", action="store_true", help="ignore deselected.toml")


@pytest.hookimpl(trylast=True)
def pytest_sessionstart(session):
    """Runs after the checkout's conftest.py has set PyTensor's flags."""
    os.environ["PYTENSOR_FLAGS"] = os.environ.get("PYTENSOR_FLAGS", "") + ",cxx="
    root = str(session.config.rootpath)
    path, sys.path = sys.path, [entry for entry in sys.path if entry not in ("", root)]
    try:
        _replace_linkers(session.config.getoption("backend"))
    finally:
        sys.path = path
    pytest.warns = functools.partial(_unless_foreign, pytest.warns)


def _unless_foreign(warns, *arguments, **keywords):
    """In Numba's suite, a bare UserWarning is the one about its object mode."""
    match = keywords.get("match")
    caller = sys._getframe(1).f_code.co_filename
    is_bare = arguments == (UserWarning,) and match is None
    if any(text in str(match) for text in FOREIGN_WARNINGS) or (is_bare and "link/numba" in caller):
        return contextlib.nullcontext()
    return warns(*arguments, **keywords)


def _replace_linkers(backend):
    from pytensor.compile.maker import FunctionMaker
    from pytensor.compile.mode import Mode, get_mode
    from pytensor.link.basic import JITLinker

    from tenfold import TenfoldLinker
    from tenfold.function import TenfoldMaker
    from tenfold.rewrites import own_query

    make, link = FunctionMaker.__init__, TenfoldLinker.make_thunk

    @functools.wraps(make)
    def make_with_tenfold(self, inputs, outputs, mode=None, *arguments, **keywords):
        given = get_mode(mode)
        if isinstance(given.linker, JITLinker):
            options = {}
            if backend == "mlx":
                options["use_compile"] = getattr(given.linker, "use_compile", True)
            # Python mode shows whether a failure is Tenfold's at all.
            linker = "vm" if backend == "python" else TenfoldLinker(backend, **options)
            mode = Mode(linker, own_query(given.provided_optimizer), db=given.optdb)
            if backend != "python" and type(self) is FunctionMaker:
                self.__class__ = TenfoldMaker
        make(self, inputs, outputs, mode, *arguments, **keywords)

    @functools.wraps(link)
    def counted_link(self, *arguments, **keywords):
        thunk = link(self, *arguments, **keywords)
        links.append([type(op).__name__ for op in thunk[0].fallbacks])
        return thunk

    FunctionMaker.__init__ = make_with_tenfold
    TenfoldLinker.make_thunk = counted_link


@functools.cache
def _exceptions():
    return tomllib.loads((HERE / "deselected.toml").read_text())


def _is_listed(name, entries):
    """An entry stands for a file, a class, a test or one case, and may hold `*`."""
    parts = name.split("[")[0].split("::")
    names = {name, *("::".join(parts[:count]) for count in range(1, len(parts) + 1))}
    return any(
        entry in names or ("*" in entry and fnmatch.fnmatchcase(name, entry.replace("[", "[[]")))
        for entry in entries
    )


def pytest_ignore_collect(collection_path, config):
    name = os.path.relpath(collection_path, config.rootpath)
    return name in _exceptions()["unimportable"]["files"] or None


def pytest_collection_modifyitems(config, items):
    if not config.getoption("keep_deselected"):
        entries = [name for group in _exceptions()["deselected"] for name in group["tests"]]
        dropped = {item for item in items if _is_listed(item.nodeid, entries)}
        config.hook.pytest_deselected(items=list(dropped))
        items[:] = [item for item in items if item not in dropped]
    for name, module in list(sys.modules.items()):
        if name.startswith("tests.link."):
            _loosen_helpers(module)
    # Thousands of tests end with a full collection, which would walk all the others each time.
    gc.freeze()


def _loosen_helpers(module):
    """Leaves a suite's checks of values, and drops those that ask about the replaced back end."""
    for name, function in vars(module).items():
        if name == "mlx_funcify":
            setattr(module, name, functools.partial(_as_function, function))
        if name in STRUCTURE_CHECKS:
            setattr(module, name, lambda *_: None)
        defaults = function.__kwdefaults__ if inspect.isfunction(function) else None
        for argument in set(SWITCHED_OFF) & set(defaults or ()):
            defaults[argument] = False


def _as_function(dispatch, op, node=None):
    """Tests of accuracy call MLX's version of a scalar Op. This compiles the Op for them."""
    import pytensor
    import pytensor.tensor as pt

    if not isinstance(op, pytensor.scalar.ScalarOp):
        return dispatch(op)

    def call(*arguments):
        # None stands for an operand that MLX would read from the node, where it is a constant.
        values = [node.inputs[i].eval() if x is None else x for i, x in enumerate(arguments)]
        values = [np.asarray(value) for value in values]
        inputs = [pt.as_tensor(value).type() for value in values]
        return pytensor.function(inputs, pt.elemwise.Elemwise(op)(*inputs), mode="MLX")(*values)

    return call


@pytest.fixture(autouse=True)
def _flat_seeds(request, monkeypatch):
    """The tests that are listed seed a generator with nested tuples, which NumPy now refuses."""
    if _is_listed(request.node.nodeid, _exceptions()["reseeded"]["tests"]):
        make = np.random.default_rng
        monkeypatch.setattr(
            np.random,
            "default_rng",
            lambda seed: make(np.hstack(seed) if isinstance(seed, tuple) else seed),
        )


@pytest.fixture(autouse=True)
def _any_wording(request, monkeypatch):
    """In the tests listed as reworded, only the class of an expected exception must match."""
    if _is_listed(request.node.nodeid, _exceptions()["reworded"]["tests"]):
        # On the class, since parameters of tests are made before this runs.
        monkeypatch.setattr(pytest.RaisesExc, "_check_match", lambda *_: True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    def stop(*_):
        pytest.fail("the test ran past --time-limit")

    # The summary counts the Ops that run in Python. SciPy gives the second warning inside two.
    warnings.filterwarnings("ignore", "Tenfold has no translation|Changing the sparsity")
    links.clear()
    signal.signal(signal.SIGALRM, stop)
    signal.alarm(item.config.getoption("time_limit"))
    try:
        return (yield)
    finally:
        signal.alarm(0)
        # On the report, so that the count also comes back from other processes.
        item.user_properties.append(("tenfold_links", list(links)))


def pytest_terminal_summary(terminalreporter):
    counts = collections.defaultdict(collections.Counter)
    fallbacks = collections.Counter()
    for outcome, reports in terminalreporter.stats.items():
        for report in reports if outcome not in ("", "warnings") else ():
            suite = next((name for name in SUITES if report.nodeid.startswith(name)), "other")
            counts[suite][outcome] += 1
            linked = dict(getattr(report, "user_properties", ())).get("tenfold_links", [])
            counts[suite]["functions linked by Tenfold"] += len(linked)
            fallbacks.update(name for names in linked for name in names)
    terminalreporter.section("Tenfold")
    for suite, tally in sorted(counts.items()):
        terminalreporter.line(f"{suite}: {_listed(sorted(tally.items()))}")
    terminalreporter.line(f"Ops that ran in Python: {_listed(fallbacks.most_common()) or 'none'}")


def _listed(counts):
    return ", ".join(f"{count} {name}" for name, count in counts)


def main(checkout, *arguments):
    os.chdir(checkout)
    if not Path("tests/link").is_dir():
        sys.exit(f"{checkout} is not a checkout of PyTensor: it has no tests/link")
    # Workers of pytest-xdist find the plugin through this.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE), os.getenv("PYTHONPATH")]))
    chosen = [] if any(x.startswith(("tests/", "@")) for x in arguments) else SUITES
    # What another back end is expected to fail at may well pass here.
    options = [
        "-p",
        Path(__file__).stem,
        "-o",
        "addopts=",
        "-o",
        "xfail_strict=false",
        "--rootdir",
        ".",
    ]
    return pytest.main([*options, *chosen, *arguments])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
