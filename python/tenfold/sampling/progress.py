"""The bars that `pymc.sample` shows for nutpie, fed by chains that each run on their own."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymc.progress_bar import NutpieProgressBarManager

from tenfold.sampling.chain import Chain


@dataclass(frozen=True)
class _ChainState:
    """Stands in for nutpie's own report, for a chain that waits or that ran elsewhere."""

    total_draws: int
    started: bool = False
    finished_draws: int = 0
    divergent_draws: Sequence[int] = ()
    latest_num_steps: int = 0
    step_size: float = 0.0
    runtime_ms: int = 0


class Progress:
    def __init__(self, bars: NutpieProgressBarManager, steps: int) -> None:
        self._bars = bars
        self._states: list[Any] = [_ChainState(steps)] * bars.n_bars
        self._lock = threading.Lock()

    def reporter(self, number: int) -> Callable[[list[Any]], None]:
        return lambda states: self._show(number, states[0])

    def show_finished(self, number: int, chain: Chain) -> None:
        steps, stats = len(chain.positions), chain.stats
        divergent = np.flatnonzero(stats["diverging"] & ~stats["tuning"]).tolist()
        last = {name: stats[name][-1].item() for name in ("n_steps", "step_size") if name in stats}
        state = _ChainState(
            steps, True, steps, divergent, last.get("n_steps", 0), last.get("step_size", 0.0)
        )
        self._show(number, state)

    def _show(self, number: int, state: Any) -> None:
        with self._lock:
            self._states[number] = state
            self._bars.update(self._states)
