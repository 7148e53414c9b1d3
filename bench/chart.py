"""Draws each case's ratio as a bar on a logarithmic scale."""

import math
from html import escape
from pathlib import Path

ROW, LABELS, PER_DOUBLING, TOP = 14, 190, 80, 44
TICKS = [0.5, 1, 2, 4, 8, 16, 32]


def place(ratio: float) -> float:
    return LABELS + PER_DOUBLING * math.log2(min(max(ratio, TICKS[0]), TICKS[-1]) / TICKS[0])


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(ratios: dict[str, float], path: Path) -> None:
    width, height = place(TICKS[-1]) + 60, TOP + ROW * len(ratios) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="white"/>',
        text(LABELS, 14, "The fastest peer's time over lakesift's"),
    ]
    for tick in TICKS:
        colour = "#444" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{place(tick):.0f} {TOP - 6}V{height}" stroke="{colour}"/>')
        parts.append(text(place(tick), TOP - 10, f"{tick:g}x", "middle"))
    for row, (label, ratio) in enumerate(ratios.items()):
        y = TOP + ROW * row
        left, right = sorted([place(1), place(ratio)])
        colour = "#2a7ab0" if ratio >= 1 else "#c8452f"
        parts.append(
            f'<path d="M{left:.0f} {y + 6}H{right:.0f}" stroke="{colour}" stroke-width="10"/>'
        )
        parts.append(
            text(LABELS - 8, y + 10, label, "end") + text(right + 4, y + 10, f"{ratio:.1f}")
        )
    path.write_text("\n".join([*parts, "</svg>\n"]))
