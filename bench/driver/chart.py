"""The ratios as an SVG bar chart: one pair of bars a workload, on a logarithmic axis."""

import math
from collections.abc import Sequence
from html import escape

from .estimate import estimate
from .ratios import MEANS, OURS, Comparison, cell, geometric_mean

COLOURS = dict(zip(OURS, ("#0072b2", "#e69f00"), strict=True))  # distinct to colour-blind readers
DOUBLINGS = 4  # each side of 1x; a longer bar is cut, and keeps its figure
STEP = 56  # pixels a doubling
LABELS = 290  # the right edge of the row labels
MARGIN = 110  # room for a figure beyond the longest bar
CENTRE = LABELS + MARGIN + DOUBLINGS * STEP
WIDTH = CENTRE + DOUBLINGS * STEP + MARGIN
TOP, BAR, ROW = 76, 11, 30


def text(x: float, y: float, content: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-size="{size}">{escape(content)}</text>'


def rect(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{BAR}" fill="{colour}"/>'


def bar(y: int, ratio: float, caption: str, colour: str) -> list[str]:
    length = STEP * math.log2(min(max(ratio, 2.0**-DOUBLINGS), 2.0**DOUBLINGS))
    offset, anchor = (4, "start") if length >= 0 else (-4, "end")
    return [
        rect(CENTRE + min(length, 0), y, abs(length), colour),
        text(CENTRE + length + offset, y + BAR - 2, caption, anchor, 10),
    ]


def draw(comparisons: Sequence[Comparison]) -> str:
    means = filter(None, (geometric_mean(comparisons, name) for name in MEANS))
    rows = [*means, *(c for c in comparisons if c.key == "value")]
    bottom = TOP + ROW * len(rows)
    title = "hueless against the better of Go and tokio (right of 1x, hueless is ahead)"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 12}" width="{WIDTH}"'
        ' font-family="sans-serif" fill="#222">',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(WIDTH / 2, 22, title, "middle", 14),
    ]
    for i, peer in enumerate(OURS):
        x = CENTRE - 90 + 100 * i
        parts += [rect(x, 34, BAR, COLOURS[peer]), text(x + BAR + 5, 44, peer)]
    for power in range(-DOUBLINGS, DOUBLINGS + 1):
        x = CENTRE + power * STEP
        parts += [
            f'<path d="M{x} {TOP - 6}V{bottom}" stroke="{"#ddd" if power else "#222"}"/>',
            text(x, TOP - 11, f"{2**power}x" if power >= 0 else f"1/{2**-power}", "middle", 10),
        ]
    for i, row in enumerate(rows):
        y = TOP + ROW * i
        parts.append(text(LABELS, y + BAR + 4, row.label, "end"))
        for j, peer in enumerate(OURS):
            ratio = estimate(row.ratios.get(peer, [1])).median
            parts += bar(y + (BAR + 1) * j, ratio, cell(row, peer), COLOURS[peer])
    return "\n".join([*parts, "</svg>\n"])
