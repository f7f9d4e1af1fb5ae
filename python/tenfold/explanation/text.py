"""An outline as a table."""

from tenfold.explanation.stages import Outline, Stage


def duration(seconds: float) -> str:
    for unit, size in [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)]:
        if seconds >= size:
            return f"{seconds / size:.{1 if seconds >= 10 * size else 2}f} {unit}"
    # Shorter work hides in the reading of the clock.
    return f"{seconds * 1e9:.0f} ns" if seconds >= 20e-9 else "< 20 ns"


def headline(outline: Outline) -> str:
    count = len(outline.stages)
    facts = [f"{count} stage{'' if count == 1 else 's'} on {outline.device}"]
    if outline.workspace_bytes is not None:
        facts.append(f"workspace of {outline.workspace_bytes:,} bytes")
    if outline.seconds is not None:
        facts.append(f"{duration(outline.seconds)} in all")
    return ", ".join(facts)


def fallback_lines(outline: Outline) -> list[str]:
    return [f"{op} runs in Python: {why}." for op, why in outline.fallbacks.items()]


def _row(outline: Outline, number: int, stage: Stage) -> list[str]:
    reads = [outline.inputs[i] for i in stage.inputs] + [f"#{i + 1}" for i in stage.sources]
    return [
        f"#{number + 1}",
        stage.title,
        stage.place,
        "" if stage.seconds is None else duration(stage.seconds),
        stage.contents,
        " ".join(reads),
        ", ".join(outline.outputs[i] for i in stage.outputs),
    ]


def describe(outline: Outline) -> str:
    header = ["", "stage", "runs on", "time", "does", "reads", "writes"]
    rows = [_row(outline, number, stage) for number, stage in enumerate(outline.stages)]
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    padded = []
    for column in columns:
        pad = str.rjust if column[0] == "time" else str.ljust
        width = max(map(len, column))
        padded.append([pad(cell, width) for cell in column])
    table = ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
    return "\n".join([headline(outline), *table, *fallback_lines(outline)])
