"""One chain of nutpie. This is the only module that uses nutpie's private interface."""

import importlib.machinery
import importlib.util
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow

from tenfold import _core
from tenfold.sampling.density import ModelFunction

_POLL_SECONDS = 0.05
_PROGRESS_MILLISECONDS = 100
_ADAPTATIONS = {"diag": "Diag", "draw_diag": "Diag", "low_rank": "LowRank"}


@cache
def nutpie_library() -> ModuleType:
    """nutpie's Rust module alone. Its package would import Numba, JAX and Matplotlib as well."""
    name = "nutpie._lib"
    if name not in sys.modules:
        package = importlib.util.find_spec("nutpie")
        folders = package and package.submodule_search_locations
        spec = importlib.machinery.PathFinder.find_spec(name, folders) if folders else None
        if spec is None or spec.loader is None:
            raise ModuleNotFoundError("tenfold.sample needs nutpie: pip install 'tenfold[pymc]'")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules.setdefault(name, module)
    return sys.modules[name]


def make_settings(options: Mapping[str, Any], seed: int) -> Any:
    """`options` has the names that `nutpie.sample` takes, with `num_draws` and `num_tune`."""
    fields = {**options, "num_chains": 1}
    adaptation, sampler = fields.pop("adaptation", "diag"), fields.pop("sampler", "nuts")
    if adaptation not in _ADAPTATIONS:
        raise ValueError(f"adaptation must be one of {list(_ADAPTATIONS)}, but got {adaptation!r}")
    if sampler not in ("nuts", "mclmc"):
        raise ValueError(f"sampler must be 'nuts' or 'mclmc', but got {sampler!r}")
    if adaptation == "draw_diag":
        fields["use_grad_based_mass_matrix"] = False
    library = nutpie_library()
    kind = library.PyNutsSettings if sampler == "nuts" else library.PyMclmcSettings
    settings = getattr(kind, _ADAPTATIONS[adaptation])(seed)
    settings.update(fields)
    return settings


class NoStartError(RuntimeError):
    """nutpie found no position to start from."""


@dataclass(frozen=True)
class Chain:
    """Tuning steps come first."""

    positions: np.ndarray
    stats: dict[str, np.ndarray]

    @property
    def tuned(self) -> int:
        return int(self.stats["tuning"].sum())

    @property
    def drawn(self) -> int:
        return len(self.positions) - self.tuned


def run_chain(
    density: ModelFunction,
    centre: np.ndarray,
    options: Mapping[str, Any],
    seed: int,
    stop: threading.Event | None = None,
    report: Callable[[Any], None] | None = None,
) -> Chain:
    """Starts near `centre`, and gives the draws so far once `stop` is set."""
    library = nutpie_library()
    native = _core.ChainDensity(density.as_density)
    sampler = library.PySampler.from_pymc(
        make_settings(options, seed),
        1,
        _nutpie_model(native, centre),
        library.ProgressType.none(),
        report,
        _PROGRESS_MILLISECONDS,
        library.PyStorage.arrow(),
    )
    try:
        while not _finishes_soon(sampler) and not (stop and stop.is_set()):
            native.raise_failure()
    finally:
        sampler.abort()
        native.raise_failure()
    [draws], [stats] = sampler.take_results().get_arrow_trace()
    positions = _as_array(pyarrow.record_batch(draws), 0).reshape(-1, centre.size)
    return Chain(positions, _statistics(pyarrow.record_batch(stats)))


def _nutpie_model(native: _core.ChainDensity, centre: np.ndarray) -> Any:
    library, size = nutpie_library(), centre.size
    dims = {"position": ["unconstrained_parameter"]}
    lengths = {"unconstrained_parameter": size}
    return library.PyMcModel(
        library.LogpFunc(native.EVALUATE, native.address, native),
        library.ExpandFunc(size, size, native.RECORD, native.address, native),
        library.PyVariable.new_variables(["position"], ["float64"], [(size,)], lengths, dims),
        size,
        lengths,
        {},
        lambda seed: centre + np.random.default_rng(seed).uniform(-1, 1, size),
        None,
    )


def _finishes_soon(sampler: Any) -> bool:
    try:
        sampler.wait(_POLL_SECONDS)
    except TimeoutError:
        return False
    except RuntimeError as error:
        if "initialization points failed" in str(error):
            raise NoStartError(str(error)) from None
        raise
    return True


def _as_array(batch: pyarrow.RecordBatch, number: int) -> np.ndarray:
    """A missing value is NaN, None or zero, as in nutpie's own traces."""
    column, field = batch[number], batch.schema.field(number)
    shape = (field.metadata or {}).get(b"shape")
    item_shape = [int(length) for length in shape.split(b",")] if shape else []
    present = column.drop_null() if column.null_count else column
    values = present.flatten() if hasattr(present, "flatten") else present
    values = values.to_numpy(zero_copy_only=False).reshape(len(present), *item_shape)
    if not column.null_count:
        return values
    missing = {"f": np.nan, "O": None}.get(values.dtype.kind, 0)
    filled = np.full([len(column), *item_shape], missing, values.dtype)
    filled[column.is_valid().to_numpy(zero_copy_only=False)] = values
    return filled


def _statistics(batch: pyarrow.RecordBatch) -> dict[str, np.ndarray]:
    """Vectors such as the gradient have a column even where they were not asked for."""
    return {
        name: _as_array(batch, number)
        for number, (name, column) in enumerate(zip(batch.column_names, batch.columns, strict=True))
        if name not in ("chain", "draw")
        and not (hasattr(column, "flatten") and column.null_count == len(column))
    }
