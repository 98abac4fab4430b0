"""Writing small SVG pictures. They have a white ground, so that they suit any theme."""

from __future__ import annotations

import html
from collections.abc import Iterable

INK, GREY, RED, ORANGE, BLUE = "#222", "#777", "#e5484d", "#e08600", "#2f7ed8"


def picture(width: float, height: float, parts: Iterable[str]) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} {height:.0f}" '
        f'font-family="sans-serif" font-size="12"><rect {size} fill="#fff"/>{"".join(parts)}</svg>'
    )


def text(x: float, y: float, words: str, fill: str = INK, anchor: str = "start") -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in words)
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{fill}">{html.escape(printable)}</text>'


def path(commands: str, stroke: str, width: float = 1) -> str:
    style = f'stroke="{stroke}" stroke-width="{width}" fill="none" stroke-linecap="round"'
    return f'<path d="{commands}" {style} stroke-linejoin="round"/>'


def clipped(words: str, max_length: int) -> str:
    return words if len(words) <= max_length else words[: max_length - 1] + "…"
