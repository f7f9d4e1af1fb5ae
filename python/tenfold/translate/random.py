"""Random variables. A subclass that draws in a way of its own runs in Python."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.tensor.basic import get_vector_length
from pytensor.tensor.random import basic
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import AbstractRandomGeneratorType

from tenfold import _core as ir
from tenfold._core import Boundary, Value
from tenfold.translate.registry import boundary_of, translates

type _Size = list[Value] | None
type _Draw = Callable[..., list[Value]]


@boundary_of.register(AbstractRandomGeneratorType)
def _generator_boundary(type: AbstractRandomGeneratorType) -> Boundary:
    return Boundary.host_object(ir.GENERATOR)


def _draws(*classes: type[RandomVariable]) -> Callable[[_Draw], _Draw]:
    """Registers ``draw(op, generator, size, *parameters)``, which gives the node's outputs."""

    def register(draw: _Draw) -> _Draw:
        def translation(
            op: RandomVariable, node: Apply, generator: Value, size: Value | None, *rest: Value
        ) -> Any:
            if not _draws_as_its_base(op, classes):
                return NotImplemented
            lengths = None
            if size is not None:
                lengths = ir.elements_of(size, get_vector_length(node.inputs[1]), op.name)
            generator, draws = draw(op, generator, lengths, *rest)
            return generator, draws.astype(node.outputs[1].type.dtype)

        translates(*classes)(translation)
        return draw

    return register


def _draws_as_its_base(op: RandomVariable, classes: tuple[type[RandomVariable], ...]) -> bool:
    for base in type(op).__mro__:
        if base in classes:
            return bool(op.name == base.name)
        if {"rng_fn", "rng_fn_scipy"} & vars(base).keys():
            break
    return False


@_draws(
    basic.BernoulliRV,
    basic.BetaBinomialRV,
    basic.BetaRV,
    basic.BinomialRV,
    basic.CauchyRV,
    basic.ExponentialRV,
    basic.GammaRV,
    basic.GenGammaRV,
    basic.GeometricRV,
    basic.GumbelRV,
    basic.HalfCauchyRV,
    basic.HalfNormalRV,
    basic.HyperGeometricRV,
    basic.IntegersRV,
    basic.InvGammaRV,
    basic.LaplaceRV,
    basic.LogisticRV,
    basic.LogNormalRV,
    basic.NegBinomialRV,
    basic.NormalRV,
    basic.ParetoRV,
    basic.PoissonRV,
    basic.StudentTRV,
    basic.TriangularRV,
    basic.TruncExponentialRV,
    basic.UniformRV,
    basic.VonMisesRV,
    basic.WaldRV,
    basic.WeibullRV,
)
def _scalars(op: RandomVariable, generator: Value, size: _Size, *parameters: Value) -> list[Value]:
    return ir.draw(op.name, generator, size, parameters)


@_draws(basic.DirichletRV, basic.MultinomialRV)
def _vectors(op: RandomVariable, generator: Value, size: _Size, *parameters: Value) -> list[Value]:
    return ir.draw(op.name, generator, size, parameters, parameters[-1].shape[-1])


@_draws(basic.CategoricalRV)
def _categorical(op: RandomVariable, generator: Value, size: _Size, p: Value) -> list[Value]:
    totals = ir.accumulate(p if "float" in p.dtype else p.astype("float64"), "add", -1)
    return ir.draw(op.name, generator, size, [totals])


def _has_nan(matrices: Value) -> Value:
    return ir.reduce(ir.elementwise("ne", [matrices, matrices]), "or", [-2, -1])


@_draws(basic.MvNormalRV)
def _multivariate_normal(
    op: basic.MvNormalRV, generator: Value, size: _Size, mean: Value, covariance: Value
) -> list[Value]:
    generator, draws = ir.draw_multivariate_normal(generator, size, mean, covariance, op.method)
    if op.method == "cholesky":
        # As in NumPy, a NaN that was given is no error.
        corner = ir.index(ir.cholesky(covariance, True), (..., slice(1), slice(1)))
        holds = _has_nan(covariance) | ~_has_nan(corner)
        holds = ir.reduce(holds, "and", range(holds.ndim))
        draws = ir.check(draws, holds, np.linalg.LinAlgError, "Matrix is not positive definite")
    return [generator, draws]


def _pick(items: Value, core_rank: int, positions: Value) -> Value:
    """For each member of the batch, those of its items that the last axis of `positions` names."""
    if core_rank == 0:
        return positions
    *batch, _ = positions.shape
    core = items.shape[items.ndim - core_rank :]
    items = ir.broadcast_at_run_time(items, [*batch, *core], "a random sample")
    members = [
        ir.reshape(ir.arange(0, length, 1, "int64"), [length] + [1] * (len(batch) - axis))
        for axis, length in enumerate(batch)
    ]
    return ir.index(items, (*members, positions))


@_draws(basic.PermutationRV)
def _permutation(op: RandomVariable, generator: Value, size: _Size, x: Value) -> list[Value]:
    [core_rank] = op.ndims_params
    batch_rank = x.ndim - core_rank
    length = x.shape[batch_rank] if core_rank else ir.index(x, (0,) * batch_rank)
    lengths = x.shape[:batch_rank] if size is None else size
    generator, order = ir.draw(op.name, generator, lengths, [], length)
    return [generator, _pick(x, core_rank, order)]


@_draws(basic.ChoiceWithoutReplacement)
def _choice(
    op: RandomVariable, generator: Value, size: _Size, items: Value, *rest: Value
) -> list[Value]:
    *weights, wanted = rest
    core_rank = op.ndims_params[0]
    batch_rank = items.ndim - core_rank
    inner = items.shape[batch_rank + 1 :]
    wanted = ir.index(wanted, (0,) * (wanted.ndim - 1))
    shape = ir.elements_of(wanted, op.ndim_supp - len(inner), op.name)
    population = ir.alloc(items.shape[batch_rank], items.shape[:batch_rank]) if core_rank else items
    parameters = [population]
    for p in weights:
        precision = np.finfo(p.dtype if "float" in p.dtype else "float64").eps
        parameters += [p, ir.number("float64", float(precision) ** 0.5)]
    name = "weighted_choice" if weights else "choice"
    count = ir.elementwise("mul", [1, *shape])
    generator, positions = ir.draw(name, generator, size, parameters, count)
    picked = _pick(items, core_rank, positions)
    return [generator, ir.reshape(picked, [*positions.shape[:-1], *shape, *inner])]
