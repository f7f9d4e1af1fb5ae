"""The arguments of `tenfold.sample`, checked and with their defaults filled in."""

import os
from concurrent.futures import Executor
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import pymc as pm
from pymc.exceptions import SamplingError
from pymc.util import get_random_generator
from pytensor.compile.mode import Mode, get_mode

import tenfold
from tenfold import _core


def _count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, but got {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, but got {value}")
    return int(value)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _chosen_mode(backend: str, given: Any, threads: int, is_seeded: bool) -> Mode:
    mode = tenfold.mode(backend) if given is None else get_mode(given)
    linker = mode.linker
    if not isinstance(linker, tenfold.TenfoldLinker):
        raise ValueError(f"tenfold.sample needs a mode of Tenfold's, but got {given!r}")
    if backend not in ("cpu", linker.backend):
        raise ValueError(f"backend is {backend!r}, but the mode is for {linker.backend!r}")
    options = {"threads": threads, **linker.options}
    if linker.backend == "cuda":
        options.setdefault("reproducible", is_seeded)
    return Mode(tenfold.TenfoldLinker(linker.backend, **options), mode.provided_optimizer)


@dataclass(frozen=True)
class Request:
    model: pm.Model
    draws: int
    tune: int | None
    chains: int
    cores: int
    random_seed: Any
    mode: Mode
    executor: Executor | None
    progressbar: bool | str
    var_names: list[str] | None
    initvals: Any
    options: dict[str, Any]  # the other arguments of `pymc.sample`

    @classmethod
    def of(cls, model: Any, *, backend: str, options: dict[str, Any], **given: Any) -> "Request":
        if isinstance(model, Integral):
            model, given["draws"] = None, model
        if model is not None and not isinstance(model, pm.model.BaseModel):
            raise TypeError(f"model must be a PyMC model, but got {type(model).__name__}")
        model = pm.modelcontext(model)
        if not model.free_RVs:
            raise SamplingError("The model has no free variables to sample.")

        for name, least in [("draws", 0), ("tune", 0), ("chains", 1), ("cores", 1)]:
            if given[name] is not None or name == "draws":
                given[name] = _count(name, given[name], least)
        cores = given["cores"] or min(4, _usable_cores())
        given["chains"] = given["chains"] or max(2, cores)
        given["cores"] = min(cores, given["chains"])

        executor = given["executor"]
        if executor is not None and not isinstance(executor, Executor):
            raise TypeError(
                f"executor must be a concurrent.futures.Executor, but got {type(executor).__name__}"
                ". For Dask, pass client.get_executor()"
            )
        if (names := given["var_names"]) is not None:
            given["var_names"] = names = [names] if isinstance(names, str) else list(names)
            if not names:
                raise ValueError("var_names is empty")
            if unknown := set(names) - {x.name for x in model.unobserved_RVs}:
                raise ValueError(f"var_names has {sorted(unknown)}, which the model does not draw")
        if options.get("quiet"):
            given["progressbar"] = False

        # Chains take the cores first, and large loops share what is left.
        threads = 1 if executor else max(1, _core.default_thread_count() // given["cores"])
        compile_kwargs = dict(options.get("compile_kwargs") or {})
        is_seeded = given["random_seed"] is not None
        mode = _chosen_mode(backend, compile_kwargs.pop("mode", None), threads, is_seeded)
        return cls(model, mode=mode, options=options | {"compile_kwargs": compile_kwargs}, **given)

    def chain_seeds(self) -> list[int]:
        generators = get_random_generator(self.random_seed).spawn(self.chains)
        return [int(generator.integers(2**63)) for generator in generators]

    def chain_initvals(self) -> list[Any]:
        if not isinstance(self.initvals, list | tuple):
            return [self.initvals] * self.chains
        if len(self.initvals) != self.chains:
            raise ValueError(f"there are {len(self.initvals)} initvals for {self.chains} chains")
        return list(self.initvals)
