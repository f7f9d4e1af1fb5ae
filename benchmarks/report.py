"""Results as Markdown: the geometric means first, then every figure behind them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import geometric_mean

from benchmarks.comparison import Comparison, Row, compare
from benchmarks.results import Results

_SUMMARY_HEADER = ["Measure", "Cases", "Geometric mean", "At least 2x", "Below 1x", "Worst"]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def _megabytes(size: float | None) -> str:
    return "" if size is None else f"{size / 1e6:.0f} MB"


def _times(gain: float | None) -> str:
    return "" if gain is None else f"{gain:.2f}x"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _summary(label: str, gains: Iterable[tuple[Row, float | None]]) -> Iterator[list[str]]:
    known = [(gain, row) for row, gain in gains if gain]
    if known:
        least, worst = min(known, key=lambda pair: pair[0])
        yield [
            label,
            str(len(known)),
            _times(geometric_mean(gain for gain, _ in known)),
            str(sum(gain >= 2 for gain, _ in known)),
            str(sum(gain < 1 for gain, _ in known)),
            f"{_times(least)} ({worst.case}, {worst.size:,})",
        ]


def _model_summaries(rows: list[Row], ours: str) -> Iterator[list[str]]:
    core = [row for row in rows if row.group == "core"]
    large = [row for row in rows if row.size >= 1_000_000]
    for label, chosen, measure, peers in [
        ("Call, against the best peer", rows, "call", []),
        ("The same, core models", core, "call", []),
        ("The same, a million rows", large, "call", []),
        ("Call with checked input, against the best peer", rows, "checked_call", []),
        ("Cold compile, against Numba", rows, "compile", ["NUMBA"]),
        ("The same, core models", core, "compile", ["NUMBA"]),
        ("Cold compile, against JAX", rows, "compile", ["JAX"]),
        ("Peak memory, against Numba", rows, "memory", ["NUMBA"]),
    ]:
        yield from _summary(label, ((row, row.gain(ours, measure, peers)) for row in chosen))


def _operation_summaries(rows: list[Row], ours: str) -> Iterator[list[str]]:
    gains = [(row, row.gain(ours, "call")) for row in rows]
    yield from _summary("All, against Numba and, from 10,000 elements, NumPy", gains)
    for family in dict.fromkeys(row.group for row in rows):
        yield from _summary(family, (pair for pair in gains if pair[0].group == family))


def _end_to_end_summaries(rows: list[Row], ours: str) -> Iterator[list[str]]:
    core = [row for row in rows if row.group == "core"]
    for label, measure in [
        ("Whole call, caches empty", "call"),
        ("Effective samples per second of sampling", "per_effective_draw"),
    ]:
        yield from _summary(label, ((row, row.gain(ours, measure)) for row in rows))
        yield from _summary("The same, core models", ((r, r.gain(ours, measure)) for r in core))


def _thread_summary(run: Comparison, single: Comparison, ours: str) -> Iterator[list[str]]:
    alone = {(row.case, row.size): row.value(ours, "call") for row in single.rows}
    gains = (
        (row, before / after)
        for row in run.rows
        if row.size >= 1_000_000
        and (before := alone.get((row.case, row.size)))
        and (after := row.value(ours, "call"))
    )
    return _summary("Size of a million or more, against itself on one thread", gains)


def _figures(
    run: Comparison,
    measure: str,
    show: Callable[[float | None], str],
    extra: dict[str, Callable[[Row], str]],
) -> str:
    backends = [b for b in run.backends if any(row.value(b, measure) for row in run.rows)]
    lines = (
        [
            row.case,
            f"{row.size:,}",
            *(show(row.value(backend, measure)) for backend in backends),
            *(column(row) for column in extra.values()),
        ]
        for row in run.rows
    )
    return _table(["Case", "Size", *backends, *extra], lines) if backends else "Not measured."


def _gain_column(ours: str, measure: str = "call") -> Callable[[Row], str]:
    return lambda row: _times(row.gain(ours, measure))


def _rewrite_column(ours: str) -> Callable[[Row], str]:
    def share(row: Row) -> str:
        rewrite, whole = row.value(ours, "rewrite"), row.value(ours, "compile")
        return f"{rewrite / whole:.0%}" if rewrite and whole else ""

    return share


def _section(run: Comparison, single: Comparison | None) -> Iterator[str]:
    yield f"## {run.suite.capitalize()}, {run.threads} thread{'s' * (run.threads > 1)}"
    summarise = {"models": _model_summaries, "operations": _operation_summaries}.get(
        run.suite, _end_to_end_summaries
    )
    for ours in run.ours:
        summaries = list(summarise(run.rows, ours))
        if single and single is not run:
            summaries += _thread_summary(run, single, ours)
        if summaries:
            yield f"### Gains of {ours}"
            yield _table(_SUMMARY_HEADER, summaries)

    yield "### Call time"
    yield _figures(run, "call", duration, {f"Gain of {b}": _gain_column(b) for b in run.ours})
    if run.suite == "models":
        yield "### Call time through the sampler's pointer"
        yield _figures(run, "pointer_call", duration, {})
        yield "### Cold compile time"
        shares = {f"PyTensor's rewrites in {b}": _rewrite_column(b) for b in run.ours}
        yield _figures(run, "compile", duration, shares)
        yield "### Peak memory"
        yield _figures(run, "memory", _megabytes, {})
    if run.suite == "sampling":
        yield "### Time outside the sampler"
        yield _figures(run, "compile", duration, {})
        yield "### Sampling time for one effective sample"
        gains = {f"Gain of {b}": _gain_column(b, "per_effective_draw") for b in run.ours}
        yield _figures(run, "per_effective_draw", duration, gains)


def markdown(results: Results) -> str:
    blocks = ["# Benchmark results", *results.machines]
    errors = [m.error for m in results.measurements if m.error is not None and not m.problem]
    if errors:
        blocks.append(f"The tabled results agree with their references to {max(errors):.1e}.")
    if problems := [m for m in results.measurements if m.problem]:
        blocks.append("## Left out")
        blocks.append("\n".join(f"- {m.case} on {m.backend}: {m.problem}" for m in problems))

    runs = compare(results.measurements)
    for run in runs:
        single = next((r for r in runs if r.suite == run.suite and r.threads == 1), None)
        blocks += _section(run, single)
    return "\n\n".join(blocks) + "\n"
