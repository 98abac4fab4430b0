"""A profile as SVG: the counts beside the source, and the chosen warp's most wasteful request."""

from __future__ import annotations

import collections
from collections.abc import Iterator

from gpu_notebook.backends.counts import Step
from gpu_notebook.emulator.profiler.library import SECTOR_BYTES
from gpu_notebook.tutor import profile_text
from gpu_notebook.tutor.profile import Profile
from gpu_notebook.widgets import svg

_HUES = {"bad": svg.RED, "warning": svg.ORANGE, "": svg.BLUE}
_MAX_LINES, _MAX_LETTERS = 80, 90
_ROW_BYTES, _BANK_BYTES = 128, 4
_PITCH, _LETTER, _COLUMN, _MARGIN = 17, 7.25, 104, 12  # In pixels, as are the next.
_BYTE, _ROW, _LABEL = 6, 14, 130


def draw(profile: Profile) -> str:
    code, columns = profile_text.listing(profile), profile_text.columns(profile)
    if len(code) > _MAX_LINES:
        code = {line: code[line] for line in list(profile.lines)[:_MAX_LINES] if line in code}
    letters = min(max(map(len, code.values()), default=0), _MAX_LETTERS)
    left = _MARGIN + _COLUMN * len(columns)
    width = max(left + (letters + 7) * _LETTER, _LABEL + _ROW_BYTES * _BYTE) + _MARGIN
    figures = " · ".join(f"{figure} {words}" for figure, words in profile_text.totals(profile))
    heading = f"{profile_text.title(profile)}, {profile_text.place(profile)}"
    parts = [svg.text(_MARGIN, 20, heading), svg.text(_MARGIN, 38, figures, svg.GREY)]
    rows = {line: 98 + _PITCH * place for place, line in enumerate(code)}
    for number, column in enumerate(columns, 1):
        parts += _column(column, _MARGIN + _COLUMN * number, rows)
    parts.append('<g font-family="monospace">')
    for line, text in code.items():
        parts += _code(line, svg.clipped(text, _MAX_LETTERS), left, rows[line])
    parts.append("</g>")
    bottom = 108 + _PITCH * len(code)
    trace = profile._counted.traces.get(profile._chosen)
    steps = trace.steps(profile._counted.sites) if trace else ()
    if requests := [step for step in steps if step.places]:
        drawn, bottom = _request(profile, max(requests, key=lambda step: step.excess), bottom)
        parts += drawn
    parts.append(svg.text(_MARGIN, bottom, profile_text.MODEL, svg.GREY))
    return svg.picture(width, bottom + _MARGIN, parts)


def _code(line: int, text: str, left: int, y: int) -> Iterator[str]:
    indent = len(text) - len(text.lstrip())
    yield svg.text(left + 5 * _LETTER, y, str(line), svg.GREY, "end")
    yield svg.text(left + (7 + indent) * _LETTER, y, text.lstrip())


def _column(column: profile_text.Column, right: int, rows: dict[int, int]) -> Iterator[str]:
    yield svg.text(right - 4, 64, column.title, anchor="end")
    yield svg.text(right - 4, 78, column.unit, svg.GREY, "end")
    for line, cell in column.cells.items():
        if line not in rows:
            continue
        if cell.level:
            yield _box(right - _COLUMN + 4, rows[line] - 12, _COLUMN - 4, 16, cell.level, 0.3)
        yield svg.text(right - (52 if cell.among else 4), rows[line], cell.figure, anchor="end")
        yield svg.text(right - 48, rows[line], cell.among, svg.GREY)


def _request(profile: Profile, step: Step, top: int) -> tuple[list[str], int]:
    """A row for each 128 bytes that it touches, and the height that follows those."""
    layouts, width = profile._counted.layouts, step.site.width
    lanes = collections.defaultdict(list)
    for lane, array, offset in step.places:
        lanes[array, offset].append(lane)
    memory, level = layouts[step.places[0][1]].memory, "bad" if step.excess else ""
    cost = f"sectors: {step.cost}" if memory == "global" else f"bank conflicts: {step.cost}"
    block, warp = profile._chosen
    words = f"Lanes of warp {warp} of block {block}, in a {memory} {step.site.kind} on line"
    parts, y = [svg.text(_MARGIN, top, f"{words} {step.site.line} ({cost})")], top + 8
    for array, row in sorted({(array, offset // _ROW_BYTES) for array, offset in lanes}):
        name = svg.clipped(layouts[array].element(row * _ROW_BYTES, width), 18)
        parts.append(svg.text(_LABEL - 6, y + 11, name, svg.GREY, "end"))
        size = SECTOR_BYTES if memory == "global" else _BANK_BYTES
        ticks = "".join(f"M{_LABEL + x * _BYTE} {y}v{_ROW}" for x in range(0, _ROW_BYTES + 1, size))
        edges = "".join(f"M{_LABEL} {edge}h{_ROW_BYTES * _BYTE}" for edge in (y, y + _ROW))
        parts.append(svg.path(ticks + edges, "#ddd"))
        for (other, offset), who in lanes.items():
            if (other, offset // _ROW_BYTES) == (array, row):
                x = _LABEL + offset % _ROW_BYTES * _BYTE
                parts.append(_box(x, y, width * _BYTE - 1, _ROW - 1, level, 0.4))
                if width > 2:  # Else there is no room for a lane's number.
                    label = f"{who[0]}+" if len(who) > 1 else str(who[0])
                    parts.append(svg.text(x + width * _BYTE / 2, y + 11, label, anchor="middle"))
        y += _ROW
    return parts, y + 22


def _box(x: int, y: int, width: int, height: int, level: str, opacity: float) -> str:
    style = f'fill="{_HUES[level]}" fill-opacity="{opacity}"'
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="2" {style}/>'
