"""An outline as SVG: a box for each stage in running order, and on the left the flow of data.

Each value runs down a lane of its own to the boxes that read it. Unlike a general graph layout,
this needs no other program, and stays legible for hundreds of stages.
"""

import heapq
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from tenfold.explanation.stages import Outline, Stage
from tenfold.explanation.text import duration, fallback_lines, headline

_MARGIN, _GAP, _LANE = 16, 8, 11
_BOX_WIDTH, _BAR_WIDTH, _LABEL_WIDTH = 470, 130, 70
_STAGE_HEIGHT, _END_HEIGHT, _LINE_HEIGHT = 44, 26, 18
_CHARACTER_WIDTH = 6.6

# Fill and stroke.
_COLOURS = {
    "loop": ("#e3eefb", "#2b6cb0"),
    "scan": ("#ece6f8", "#6b46c1"),
    "branch": ("#ece6f8", "#6b46c1"),
    "call": ("#e2f4ea", "#2f855a"),
    "python": ("#fde8e4", "#c53030"),
    "end": ("#ffffff", "#2d3748"),
}
_PLAIN = ("#f3f4f6", "#718096")


@dataclass
class _Box:
    title: str
    stage: Stage | None = None  # None for an input or an output
    readers: list["_Box"] = field(default_factory=list)
    top: int = 0
    lane: int = 0

    @property
    def height(self) -> int:
        return _STAGE_HEIGHT if self.stage else _END_HEIGHT

    @property
    def colours(self) -> tuple[str, str]:
        if self.stage is None:
            return _COLOURS["end"]
        return _COLOURS.get("python" if "Python" in self.stage.place else self.stage.kind, _PLAIN)


def _boxes(outline: Outline) -> list[_Box]:
    inputs, outputs = list(map(_Box, outline.inputs)), list(map(_Box, outline.outputs))
    stages = [_Box(f"#{i + 1} {stage.title}", stage) for i, stage in enumerate(outline.stages)]
    for box, stage in zip(stages, outline.stages, strict=True):
        for source in [*(inputs[i] for i in stage.inputs), *(stages[i] for i in stage.sources)]:
            source.readers.append(box)
    for box, stage in zip(stages, outline.stages, strict=True):
        box.readers += [outputs[i] for i in sorted(stage.outputs)]
    return inputs + stages + outputs


def _assign_lanes(boxes: list[_Box]) -> int:
    """Gives each box the innermost lane that is free, and returns how many there are."""
    free: list[int] = []
    busy: list[tuple[int, int]] = []
    for box in (box for box in boxes if box.readers):
        while busy and busy[0][0] <= box.top:
            heapq.heappush(free, heapq.heappop(busy)[1])
        box.lane = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (box.readers[-1].top, box.lane))
    return len(free) + len(busy)


def _text(x: float, y: float, words: str, style: str = "", room: float = 10_000) -> str:
    fits = int(room / _CHARACTER_WIDTH)
    shown = words if len(words) <= fits else words[: fits - 1] + "…"
    return f'<text x="{x}" y="{y}" {style}>{escape(shown)}</text>'


def _flow(box: _Box, left: int) -> str:
    """Data leaves a box near its bottom, and enters near its top."""
    x, start, colour = left - 10 - _LANE * (box.lane + 1), box.top + box.height - 7, box.colours[1]
    entries = [reader.top + 13 for reader in box.readers]
    path = f"M{left} {start}H{x}V{entries[-1]}" + "".join(f"M{x} {y}H{left - 6}" for y in entries)
    marks = "".join(
        f'<circle cx="{x}" cy="{y}" r="2.6" fill="{colour}"/>'
        f'<path d="M{left} {y}l-7 -3.5v7z" fill="#4a5568"/>'
        for y in entries
    )
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="1.2"/>{marks}'


def _box(box: _Box, left: int, longest: float) -> str:
    (fill, stroke), stage, right = box.colours, box.stage, left + _BOX_WIDTH
    width = _BOX_WIDTH if stage else min(_BOX_WIDTH, 32 + 7.6 * len(box.title))
    parts = [
        f'<rect x="{left}" y="{box.top}" width="{width}" height="{box.height}" '
        f'rx="{5 if stage else 13}" fill="{fill}" stroke="{stroke}"/>',
        _text(left + 12, box.top + 18, box.title, 'font-weight="bold"', _BOX_WIDTH - 170),
    ]
    if stage:
        parts += [
            _text(right - 10, box.top + 18, stage.place, f'text-anchor="end" fill="{stroke}"'),
            _text(left + 12, box.top + 35, stage.contents, 'fill="#4a5568"', _BOX_WIDTH - 20),
        ]
    if stage and stage.seconds is not None:
        bar = max(1.0, round(_BAR_WIDTH * stage.seconds / longest, 1)) if longest else 1.0
        corner = f'x="{right + 10}" y="{box.top + 15}"'
        parts += [
            f'<rect {corner} width="{bar}" height="14" fill="{stroke}"/>',
            _text(right + 16 + bar, box.top + 26, duration(stage.seconds)),
        ]
    return f"<g><title>{escape(box.title)}</title>{''.join(parts)}</g>"


def draw(outline: Outline) -> str:
    boxes, bottom = _boxes(outline), _MARGIN + 2 * _LINE_HEIGHT - _GAP
    for box in boxes:
        box.top, bottom = bottom, bottom + box.height + _GAP
    left = _MARGIN + 10 + _LANE * _assign_lanes(boxes)
    width = left + _BOX_WIDTH + _MARGIN
    if outline.seconds is not None:
        width += _BAR_WIDTH + _LABEL_WIDTH
    longest = max((stage.seconds or 0 for stage in outline.stages), default=0)

    parts = [_text(_MARGIN, _MARGIN + 12, headline(outline), 'font-size="13"')]
    parts += [_flow(box, left) for box in boxes if box.readers]
    parts += [_box(box, left, longest) for box in boxes]
    for line in fallback_lines(outline):
        bottom += _LINE_HEIGHT
        width = max(width, 2 * _MARGIN + int(_CHARACTER_WIDTH * len(line)))
        parts.append(_text(_MARGIN, bottom, line, f'fill="{_COLOURS["python"][1]}"'))
    height = bottom + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1a202c">\n'
        f'<rect width="{width}" height="{height}" fill="#ffffff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
