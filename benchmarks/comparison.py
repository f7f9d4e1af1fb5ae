"""Sets Tenfold's measurements beside its peers', case by case."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benchmarks.backends import BACKENDS
from benchmarks.results import Measurement

# Below this size NumPy has no `pytensor.function` to pay for, and so is no peer.
_LEAST_SIZE_FOR_NUMPY = 10_000


def is_ours(backend: str) -> bool:
    return backend.startswith("TENFOLD")


@dataclass(frozen=True)
class Row:
    """One case at one size, on each back end that ran it and gave the right answer."""

    case: str
    size: int
    group: str
    by_backend: dict[str, Measurement]

    def value(self, backend: str, measure: str) -> float | None:
        measurement = self.by_backend.get(backend)
        return getattr(measurement, measure) if measurement else None

    def gain(self, ours: str, measure: str, peers: Sequence[str] = ()) -> float | None:
        """How many times smaller our figure is than the least of `peers`, by default all."""
        peers = peers or [
            backend
            for backend in self.by_backend
            if not is_ours(backend) and (backend != "NUMPY" or self.size >= _LEAST_SIZE_FOR_NUMPY)
        ]
        theirs = [value for peer in peers if (value := self.value(peer, measure))]
        mine = self.value(ours, measure)
        return min(theirs) / mine if theirs and mine else None


@dataclass(frozen=True)
class Comparison:
    """Everything that one suite measured on one number of threads."""

    suite: str
    threads: int
    backends: list[str]
    rows: list[Row]

    @property
    def ours(self) -> list[str]:
        return [backend for backend in self.backends if is_ours(backend)]


def compare(measurements: Iterable[Measurement]) -> list[Comparison]:
    runs: dict[tuple[str, int], dict[tuple[str, int], Row]] = defaultdict(dict)
    for m in measurements:
        if m.problem is None:
            row = Row(m.case, m.size, m.group, {})
            runs[m.suite, m.threads].setdefault((m.case, m.size), row).by_backend[m.backend] = m
    comparisons = []
    for (suite, threads), rows in sorted(runs.items()):
        backends = [b for b in BACKENDS if any(b in row.by_backend for row in rows.values())]
        comparisons.append(Comparison(suite, threads, backends, list(rows.values())))
    return comparisons
