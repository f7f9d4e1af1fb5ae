"""`tenfold.sample`. The modules that do the work import PyMC, so they load on its first call."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xarray import DataTree


def sample(
    model: Any = None,
    draws: int = 1000,
    *,
    tune: int | None = None,
    chains: int | None = None,
    cores: int | None = None,
    random_seed: Any = None,
    backend: str = "cpu",
    executor: Executor | None = None,
    progressbar: bool | str = True,
    var_names: Sequence[str] | None = None,
    initvals: Mapping[Any, Any] | Sequence[Mapping[Any, Any] | None] | None = None,
    **options: Any,
) -> "DataTree":
    """Draws from a PyMC model's posterior. It takes and returns what `pymc.sample` does.

    nutpie runs on the compiled density wherever `pymc.sample` would choose nutpie. Otherwise, as
    for discrete variables or a given `step`, PyMC's own step methods run on Tenfold's functions.

    Parameters
    ----------
    model
        The default is the model of the enclosing `with` block. As in `pymc.sample`, a number in
        first place is `draws`.
    backend
        "cpu", "mlx" or "cuda". For its options, pass `compile_kwargs={"mode": tenfold.mode(...)}`.
    executor
        Runs the chains, one to a task. A seeded run gives the same draws with any executor.
    **options
        The other arguments of `pymc.sample`, such as `target_accept`, or `nuts={...}` for nutpie.
    """
    try:
        from tenfold.sampling.request import Request
    except ModuleNotFoundError as error:
        error.add_note("tenfold.sample needs PyMC and nutpie: pip install 'tenfold[pymc]'")
        raise
    from tenfold.sampling import nuts, steps

    request = Request.of(
        model,
        draws=draws,
        tune=tune,
        chains=chains,
        cores=cores,
        random_seed=random_seed,
        backend=backend,
        executor=executor,
        progressbar=progressbar,
        var_names=var_names,
        initvals=initvals,
        options=options,
    )
    trace = nuts.sample(request)
    return steps.sample(request) if trace is None else trace
