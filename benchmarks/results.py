"""Measurements, and the JSON file that holds them."""

import json
import os
import platform
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from benchmarks.timing import TOLERANCE

_PACKAGES = ("tenfold", "pytensor", "pymc", "numba", "jax", "numpy", "scipy")


@dataclass
class Measurement:
    """One case on one back end. Times are in seconds, and None stands for not measured."""

    suite: str
    case: str
    backend: str
    threads: int
    size: int = 0  # a model's rows, or an operation's elements
    group: str = ""  # "core" for the core models, or an operation's family
    call: float | None = None
    checked_call: float | None = None  # without trust_input
    pointer_call: float | None = None  # as the sampler calls it
    compile: float | None = None  # from `pytensor.function` to the first result, caches empty
    rewrite: float | None = None  # the part of `compile` spent in PyTensor's rewrites
    nodes: int | None = None  # in the rewritten graph
    memory: int | None = None  # peak bytes above the interpreter with its model built
    per_effective_draw: float | None = None  # sampling time over the least bulk ESS
    error: float | None = None  # relative to PyTensor's Python mode, or to NumPy
    failure: str | None = None

    @property
    def problem(self) -> str | None:
        """Why this measurement does not count, if it does not."""
        if self.error is not None and self.error > TOLERANCE:
            return f"disagrees with the reference by {self.error:.1e}"
        return self.failure


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    installed = {package.name.lower(): package.version for package in distributions()}
    versions = ", ".join(f"{p} {installed[p]}" for p in _PACKAGES if p in installed)
    return (
        f"{name[1] if name else platform.machine()}, {os.cpu_count()} cores, {platform.system()}; "
        f"Python {platform.python_version()}, {versions}"
    )


@dataclass
class Results:
    machines: list[str] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)

    def add(self, machines: Iterable[str], measurements: Iterable[Measurement]) -> None:
        """Adds measurements, which replace earlier ones of the same thing."""
        self.machines = list(dict.fromkeys([*self.machines, *machines]))
        latest: dict[tuple[Any, int], Measurement] = {}
        for m in [*self.measurements, *measurements]:
            run = (m.suite, m.case, m.backend, m.threads)
            # A failure has no size. It ends the case's figures, and the next figure ends it.
            if m.failure:
                latest = {key: kept for key, kept in latest.items() if key[0] != run}
            latest.pop((run, 0), None)
            latest[run, m.size] = m
        self.measurements = list(latest.values())

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(path.name + ".part")
        unfinished.write_text(json.dumps(asdict(self), indent=1) + "\n")
        unfinished.replace(path)

    @classmethod
    def read(cls, paths: Iterable[Path]) -> "Results":
        merged = cls()
        for path in paths:
            stored = json.loads(path.read_text())
            merged.add(stored["machines"], (Measurement(**m) for m in stored["measurements"]))
        return merged
