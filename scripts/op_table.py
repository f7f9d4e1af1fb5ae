"""Writes docs/ops.md: where each of PyTensor's Ops runs on each back end.

The registry of translations says which Ops run in Python. For the others, this compiles an example
of the Op alone for each device, and reads from the description whether the host takes part. It
needs a build with the MLX module, and a GPU or the tests' stand-in for one. Run it as
`python -m scripts.op_table`.
"""

import importlib
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
import scipy.sparse
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.op import Op
from pytensor.graph.traversal import toposort

import tenfold
from scripts.op_examples import tensor_examples
from tenfold.translate.optimize import solve_in_scipy
from tenfold.translate.registry import TRANSLATIONS, load_deferred, translation_of

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/ops.md"
NATIVE, HOST, PYTHON = "native", "on the CPU", "through Python"

# Each row of the table is in the first family that its module starts with.
FAMILIES = {
    "scalar": "Scalar",
    "tensor.linalg": "Linear algebra",
    "tensor.random": "Random",
    "tensor": "Tensor",
    "sparse": "Sparse",
    "typed_list": "Typed lists",
    "": "Control and other",
}
# Ops that only another back end's rewrites make, and Ops that PyTensor lowers before any back end.
FOREIGN = re.compile(
    r"link\.|xtensor|.*rewriting|.*blas_c|compile\.debug|graph\.|.*(WithCoreShape|JAX)"
)
ABSTRACT = re.compile(
    r"_|.*(Base|Related|WrapperOp|SymbolicOp|CAReduce(?<!^CAReduce))|Scipy|Abstract|Finalized|Fusible"
    r"|(Unary|Binary)?(Scalar|Bit)Op$|.*LogicalComparison|ScalarInnerGraphOp|RandomVariable$|RNGConsumerOp|Stack$"
)
# How each back end's description shows work on the host. Checks and loop counters are not work.
DEVICES = {
    "MLX": (
        {"backend": "mlx", "device": "cpu-as-gpu", "use_compile": False, "warn": str},
        re.compile(r"on the cpu stream|= host |on the host: .* = call"),
    ),
    "CUDA": ({"backend": "cuda", "warn": str}, re.compile(r'call "(?!GPU kernel|cuBLAS|cuSOLVER)')),
}

INTRODUCTION = """\
# Where each Op runs

`scripts/op_table.py` writes this page, for PyTensor {version}.

- **native**: compiled for that back end, or on its libraries.
- **on the CPU**: compiled code or a library on the host does some of the work.
- **through Python**: its `perform` is called, with a `FallbackWarning`.

The device columns are for float32 examples with sides of 64, and for MLX under a GPU's limits.
Small matrices may be native where large ones are not, and MLX runs float64 on the CPU. An Op that
wraps others, such as `Elemwise`, `Blockwise`, `Scan` or `OpFromGraph`, runs where those do.
"""


BESIDE_NUMBA = """\
## Beside Numba

The registry of PyTensor's Numba back end covers {count} of these Ops, if its one entry for scalar
Ops and its one for random Ops count for all.
Native in Tenfold: {native}. Through Python: {missing}.

SciPy drives `MinimizeOp` and `RootOp`, and calls an objective that Tenfold has compiled. These
cases of native Ops run in Python too, and Numba compiles none of them:

- complex arguments of `Erf`, `Gamma`, `Psi` and the other special functions;
- a scalar solver with a method of the user's, or an option beyond its tolerances and `maxiter`;
- `Lstsq` of a vector or of complex numbers, and `TensorSolve` to another rank than it declares;
- `Choose` from a list that the graph does not build;
- sparse matrices in BSR format.

So do a `CAReduce` whose operation is not commutative, a search in a list of generators or slices,
and a list of a library's own objects.
"""


def op_classes() -> list[type]:
    """Every Op of PyTensor that a user's graph can bring to a back end."""
    for name in ("sparse", "typed_list", "breakpoint", "tensor.fft", "tensor.fourier"):
        importlib.import_module(f"pytensor.{name}")
    load_deferred(everything=True)
    found, pending = set(), [Op]
    while pending:
        subclasses = pending.pop().__subclasses__()
        pending += subclasses
        found.update(subclasses)
    own = [c for c in found if c.__module__.startswith("pytensor.")]
    return [c for c in own if not FOREIGN.match(path_of(c)) and not ABSTRACT.match(c.__name__)]


def path_of(op_class: type) -> str:
    return f"{op_class.__module__.removeprefix('pytensor.')}.{op_class.__name__}"


def runs_in_python(op_class: type) -> bool:
    return translation_of(op_class) in (None, solve_in_scipy)


def compiled_by_numba(op_class: type) -> bool:
    """Whether Numba's registry has code for the class, in place of a call of its `perform`."""
    dispatch = importlib.import_module("pytensor.link.numba.dispatch.basic").numba_funcify.dispatch
    return dispatch(op_class) is not dispatch(object)


def beside_numba(classes: list[type]) -> str:
    theirs = [c for c in classes if compiled_by_numba(c)]
    missing = [c for c in theirs if runs_in_python(c)]
    return BESIDE_NUMBA.format(
        count=len(theirs), native=len(theirs) - len(missing), missing=listed(missing) or "none"
    )


def listed(classes: Iterable[type]) -> str:
    return ", ".join(f"`{name}`" for name in sorted({c.__name__ for c in classes}))


def examples(classes: list[type]) -> Iterator[Any]:
    """Graphs that between them use each translated Op."""
    yield from tensor_examples()
    x = pytensor.shared(np.linspace(0.1, 0.9, 64, dtype="float32"))
    instances = [*vars(ps.basic).values(), *vars(ps.math).values()]
    for op in {type(op): op for op in instances if type(op) in classes}.values():
        is_integral = isinstance(op, ps.basic.BinaryBitOp | ps.basic.UnaryBitOp)
        count = 3 if op.nin < 0 else op.nin
        operands = [x.astype("int32") if is_integral else x + i for i in range(count)]
        if isinstance(op, ps.math.PolyGamma):
            operands[0] = x.astype("int8")
        yield pt.elemwise.Elemwise(op)(*operands)


def places_of(node: Apply) -> tuple[str, ...]:
    """Where the node runs on each device, with its data as the only inputs."""
    plain = Mode("tenfold", optimizer=None)
    values = pytensor.function([], node.inputs, mode=plain)()
    inputs, arguments, operands = [], [], []
    for x, value in zip(node.inputs, values, strict=True):
        is_data = isinstance(value, np.ndarray) and (value.size > 4 or value.dtype.kind == "f")
        is_object = isinstance(value, np.random.Generator | list) or scipy.sparse.issparse(value)
        if isinstance(x, Constant) or not (is_data or is_object):
            operands.append(x if isinstance(x, Constant) else x.type.make_constant(value))
            continue
        operands.append(x.type())
        inputs.append(operands[-1])
        arguments.append(value)
    outputs = Apply(node.op, operands, [x.type() for x in node.outputs]).outputs
    places = []
    for options, on_host in DEVICES.values():
        mode = Mode(tenfold.TenfoldLinker(**options), optimizer=None)
        function = pytensor.function(inputs, outputs, mode=mode)
        function(*arguments)
        places.append(HOST if on_host.search(function.vm.describe()) else NATIVE)
    return tuple(places)


def measure(classes: list[type]) -> dict[type, tuple[str, ...]]:
    places: dict[type, tuple[str, ...]] = {}
    for example in examples(classes):
        for node in toposort(example if isinstance(example, list | tuple) else [example]):
            wrapped = getattr(node.op, "scalar_op", getattr(node.op, "core_op", None))
            op = (
                node.op if wrapped is None or isinstance(node.op, pt.elemwise.CAReduce) else wrapped
            )
            if type(op) not in places:
                places[type(op)] = places_of(node)
    return places


def row_of(op_class: type, measured: dict[type, tuple[str, ...]]) -> tuple[str, ...]:
    if runs_in_python(op_class):
        return (PYTHON,) * 3
    translated_as = next(base for base in op_class.__mro__ if base in TRANSLATIONS)
    if places := measured.get(op_class, measured.get(translated_as)):
        return (NATIVE, *places)
    if path_of(op_class).startswith("tensor.random"):
        return (NATIVE, HOST, HOST)
    if TRANSLATIONS[translated_as].__module__.endswith(("control", "elemwise")):
        return (NATIVE,) * 3
    sys.exit(f"add an example of {path_of(op_class)} to op_examples.py")


def page() -> str:
    classes = op_classes()
    measured = measure(classes)
    rows: dict[str, dict[tuple[str, ...], list[type]]] = {name: {} for name in FAMILIES.values()}
    for op_class in classes:
        family = next(FAMILIES[key] for key in FAMILIES if path_of(op_class).startswith(key))
        rows[family].setdefault(row_of(op_class, measured), []).append(op_class)
    lines = [INTRODUCTION.format(version=pytensor.__version__)]
    for family, groups in rows.items():
        lines += [f"## {family}", "", "| CPU | MLX | CUDA | Ops |", "| --- | --- | --- | --- |"]
        for places, group in sorted(groups.items()):
            lines.append(f"| {' | '.join(places)} | {listed(group)} |")
        lines.append("")
    return "\n".join([*lines, beside_numba(classes)])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    pytensor.config.floatX = "float32"
    sys.path.append(str(ROOT / "tests/python"))
    importlib.import_module("cuda_setup")
    PAGE.write_text(page())
