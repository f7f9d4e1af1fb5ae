"""From chains of positions to the tree that `pymc.sample` returns.

It is laid out as ArviZ would, but built with xarray alone: importing ArviZ takes longer than most
models take to sample.
"""

import itertools
import os
import warnings
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from pymc.backends.arviz import find_constants, find_observations
from pytensor.compile.mode import Mode
from xarray import Coordinates, Dataset, DataTree

import tenfold
from tenfold.sampling.chain import Chain
from tenfold.sampling.density import ModelFunction, Point, flatten
from tenfold.sampling.request import Request

type _Arrays = dict[str, np.ndarray]

_SAMPLE_DIMS = ("chain", "draw")
_POSITION_DIM = "unconstrained_parameter"


def _most_draws(chains: Sequence[Chain]) -> tuple[list[Chain], int]:
    """Interrupted chains differ in length. These chains, cut to this one, keep the most draws."""
    lengths = sorted(chain.drawn for chain in chains)
    length = max(lengths, key=lambda least: least * sum(n >= least for n in lengths))
    return [chain for chain in chains if chain.drawn >= length], length


def _window(chains: Sequence[Chain], start: int, length: int) -> tuple[np.ndarray, _Arrays]:
    """The positions and the statistics of some steps, with a leading axis for the chain."""
    steps = slice(start, start + length)
    # A vector that is stored only on a divergence is absent from chains that had none.
    examples = {name: values for chain in chains for name, values in chain.stats.items()}

    def part(chain: Chain, name: str) -> np.ndarray:
        if name in chain.stats:
            return chain.stats[name][steps]
        return np.full((length, *examples[name].shape[1:]), np.nan)

    stats = {name: np.stack([part(chain, name) for chain in chains]) for name in examples}
    return np.stack([chain.positions[steps] for chain in chains]), stats


def _warn_of(error: Exception, consequence: str) -> None:
    """Once there are draws, an error in what follows from them must not lose them."""
    message = f"{consequence}. {type(error).__name__}: {error}"
    warnings.warn(message, stacklevel=2, skip_file_prefixes=(os.path.dirname(__file__),))


class Recorder:
    """Takes the model's data and coordinates as they are before sampling starts."""

    def __init__(self, request: Request, point: Point) -> None:
        self._request, self._point = request, point
        model = request.model
        extras = dict(request.options.get("idata_kwargs") or {})
        self._log_likelihood = extras.pop("log_likelihood", False)
        self._log_prior = extras.pop("log_prior", False)
        self._include_transformed = extras.pop("include_transformed", False)
        discards = request.options.get("discard_tuned_samples", True)
        self._save_warmup = extras.pop("save_warmup", not discards)
        self._coords = {**model.coords, **(extras.pop("coords", None) or {})}
        self._dims = {**model.named_vars_to_dims, **(extras.pop("dims", None) or {})}
        if extras:
            raise TypeError(f"idata_kwargs has the unexpected keys {sorted(extras)}")

        source = {"inference_library": "pymc", "inference_library_version": pm.__version__}
        self._data = {
            "constant_data": self._dataset(find_constants(model), source, sample_dims=()),
            "observed_data": self._dataset(find_observations(model), source, sample_dims=()),
        }
        self._variables = [*model.free_RVs, *model.deterministics]
        if (names := request.var_names) is not None:
            self._variables = [x for x in self._variables if x.name in names]
        self._function = self._compile()
        # A deterministic that cannot be computed or labelled must fail before sampling, not after.
        self._dataset(self._values_at(flatten(model, point).reshape(1, 1, -1)))

    def _compile(self) -> ModelFunction:
        model, mode = self._request.model, self._request.mode
        # One small step for each draw is no work for an accelerator.
        if mode.linker.backend in ("mlx", "cuda"):
            mode = Mode(tenfold.TenfoldLinker("cpu"), mode.provided_optimizer)
        return ModelFunction(model, model.replace_rvs_by_values(self._variables), self._point, mode)

    def _values_at(self, positions: np.ndarray) -> _Arrays:
        stacked = self._function.over_rows(positions.reshape(-1, positions.shape[-1]))
        return {
            x.name: values.reshape(*positions.shape[:2], *values.shape[1:])
            for x, values in zip(self._variables, stacked, strict=True)
        }

    def _posterior_at(self, positions: np.ndarray) -> _Arrays:
        try:
            return self._values_at(positions)
        except Exception as error:
            free = self._request.model.free_RVs
            if self._variables == free:
                raise
            _warn_of(error, "A deterministic failed, so only the free variables are returned")
        self._variables = list(free)
        self._function = self._compile()
        return self._values_at(positions)

    def _unconstrained(self, positions: np.ndarray) -> Dataset:
        model, arrays, dims, start = self._request.model, {}, {}, 0
        for rv, value in zip(model.free_RVs, model.value_vars, strict=True):
            shape = self._point[value.name].shape
            part = positions[..., start : start + self._point[value.name].size]
            start += part.shape[-1]
            if value.name != rv.name:
                arrays[value.name] = part.reshape(*positions.shape[:2], *shape)
                named = self._dims.get(rv.name, ())
                lengths = [model.dim_lengths[dim].eval() for dim in named if dim in model.coords]
                # A transform such as the simplex's shortens an axis.
                dims[value.name] = named if tuple(lengths) == shape else ()
        return self._dataset(arrays, dims=dims)

    def _statistics(self, stats: _Arrays, attrs: Mapping[str, Any]) -> Dataset:
        size = sum(values.size for values in self._point.values())
        dims = {name: [_POSITION_DIM] for name, x in stats.items() if x.shape[2:] == (size,)}
        dataset = self._dataset(stats, attrs, dims=dims)
        if not dims:
            return dataset
        labels = [
            f"{name}_{'.'.join(map(str, index))}" if index else name
            for name, values in self._point.items()
            for index in itertools.product(*map(range, values.shape))
        ]
        return dataset.assign_coords({_POSITION_DIM: labels})

    def _dataset(
        self,
        arrays: _Arrays,
        attrs: Mapping[str, Any] | None = None,
        sample_dims: Sequence[str] = _SAMPLE_DIMS,
        dims: Mapping[str, Sequence[str | None]] | None = None,
    ) -> Dataset:
        variables = {}
        lengths: dict[str, int] = {}
        for name, values in arrays.items():
            named = [*sample_dims, *(self._dims if dims is None else dims).get(name, ())]
            named += [None] * (np.ndim(values) - len(named))
            numbers = itertools.count()
            axes = [f"{name}_dim_{next(numbers)}" if dim is None else dim for dim in named]
            variables[name] = (axes, values)
            lengths.update(zip(axes, np.shape(values), strict=False))
        coords = Coordinates()
        for dim, length in lengths.items():
            labels = self._coords.get(dim)
            index = pd.Index(np.arange(length) if labels is None else labels)
            if isinstance(index, pd.MultiIndex):
                coords.update(Coordinates.from_pandas_multiindex(index, dim))
            else:
                coords[dim] = index
        made = {
            "created_at": datetime.now(UTC).isoformat(),
            "creation_library": "Tenfold",
            "creation_library_language": "Python",
            "sample_dims": list(sample_dims),
        }
        return Dataset(variables, coords, {**made, **(attrs or {})})

    def build(
        self, chains: Sequence[Chain], posterior_attrs: dict[str, Any], stats_attrs: dict[str, Any]
    ) -> DataTree:
        chains, length = _most_draws(chains)
        tuned = min(chain.tuned for chain in chains)
        windows = {"": _window(chains, tuned, length)}
        # A run that was interrupted while tuning has nothing else to show.
        if self._save_warmup or length == 0:
            windows["warmup_"] = _window(chains, 0, tuned)

        groups = {}
        for prefix, (positions, stats) in windows.items():
            groups[f"{prefix}posterior"] = self._dataset(
                self._posterior_at(positions), posterior_attrs
            )
            groups[f"{prefix}sample_stats"] = self._statistics(stats, stats_attrs)
            if self._include_transformed:
                groups[f"{prefix}unconstrained_posterior"] = self._unconstrained(positions)
        return DataTree.from_dict(groups | self._data)

    def add_log_densities(self, trace: DataTree) -> None:
        for wanted, compute in [
            (self._log_likelihood, pm.compute_log_likelihood),
            (self._log_prior, pm.stats.compute_log_prior),
        ]:
            if wanted and trace["posterior"].sizes["draw"]:
                names = None if wanted is True else wanted
                try:
                    compute(trace, var_names=names, model=self._request.model, progressbar=False)
                except Exception as error:
                    _warn_of(error, f"{compute.__name__} failed, so the draws come without it")
