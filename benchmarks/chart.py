"""Each model's gain in call time and in compile time, as an SVG chart."""

from pathlib import Path
from statistics import geometric_mean

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from benchmarks.comparison import compare
from benchmarks.results import Results

_WIN, _LOSS = "#2a6fb0", "#c8452f"


def _draw_gains(axes: Axes, title: str, gains: list[float | None]) -> None:
    known = {position: gain for position, gain in enumerate(gains) if gain}
    values = list(known.values())
    bars = axes.barh(
        list(known),
        [gain - 1 for gain in values],
        left=1,
        color=[_WIN if gain >= 1 else _LOSS for gain in values],
    )
    axes.bar_label(bars, [f"{gain:.1f}" for gain in values], padding=2, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xlim(min([1, *values]) / 1.3, max([1.2, *values]) ** 1.15)
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if max([1, *values]) > 1000 else (1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    mean = f"geometric mean {geometric_mean(values):.1f}x" if values else "not measured"
    axes.set_title(f"{title}\n{mean}")


def write_chart(results: Results, path: Path) -> None:
    runs = [
        run for run in compare(results.measurements) if (run.suite, run.threads) == ("models", 1)
    ]
    rows = [row for run in runs for row in run.rows if row.gain("TENFOLD", "call")]
    if not rows:
        raise ValueError("the chart needs models measured on one thread, on TENFOLD and on a peer")
    rows.sort(key=lambda row: row.gain("TENFOLD", "call") or 0)

    # Text stays text and identifiers repeat, so that the file is small and its changes readable.
    with matplotlib.rc_context({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure = Figure(figsize=(9, 1 + 0.17 * len(rows)), layout="constrained")
        calls, compiles = figure.subplots(1, 2, sharey=True)
        call_gains = [row.gain("TENFOLD", "call") for row in rows]
        _draw_gains(calls, "Density and gradient: speed-up over the best peer", call_gains)
        compile_gains = [row.gain("TENFOLD", "compile", ["NUMBA"]) for row in rows]
        _draw_gains(compiles, "Cold compile: speed-up over Numba", compile_gains)
        calls.set_yticks(range(len(rows)), [f"{row.case} ({row.size:,} rows)" for row in rows])
        calls.set_ylim(-0.6, len(rows) - 0.4)
        figure.savefig(path, metadata={"Date": None})
