"""A graph as SVG: a column for each phase, with layers closed until it is short enough."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.tensors.graphs import is_name, type_text
from gpu_notebook.widgets import svg
from gpu_notebook.widgets.graph_marks import Marks

Node = Mapping[str, Any]

_HUES = {"forward": svg.BLUE, "backward": "#9a5fd6", "update": "#1e9e6a"}
_FLAGGED = {"nan": svg.RED, "dead": svg.ORANGE}
_LEGEND = {"nan": "Red: NaN or infinity", "dead": "Orange: zero gradients"}
_MAX_ROWS = 26
_LINE, _LETTER = 16, 7
_WIDTH, _HEIGHT, _PITCH, _MARGIN, _TOP = 240, 20, 30, 50, 34


def draw(graph: Mapping[str, Any], marks: Marks) -> str:
    flags = marks["flags"]
    phases = {phase: [n for n in graph["nodes"] if n["phase"] == phase] for phase in _HUES}
    columns = {phase: _rows(nodes) for phase, nodes in phases.items() if nodes}
    parts: list[str] = []
    for number, (phase, rows) in enumerate(columns.items()):
        left = _MARGIN + number * (_WIDTH + _MARGIN)
        parts += [svg.text(left, 20, phase, _HUES[phase]), *_edges(rows, left)]
        for place, (title, nodes) in enumerate(rows):
            kinds = {flags[str(node["id"])]["kind"] for node in nodes if str(node["id"]) in flags}
            hue = next((colour for kind, colour in _FLAGGED.items() if kind in kinds), _HUES[phase])
            note = f"{len(nodes)} nodes" if len(nodes) > 1 else type_text(nodes[0])
            parts += _box(left, _TOP + place * _PITCH, title, note, hue, bool(kinds))
    height = _TOP + _PITCH * max(map(len, columns.values()), default=0)
    width = max(len(columns), 1) * (_WIDTH + _MARGIN) + 12
    for words, colour in _captions(marks, (width - _MARGIN) // _LETTER):
        parts.append(svg.text(_MARGIN, height + 6, words, colour))
        height += _LINE
    return svg.picture(width, height, parts)


def _captions(marks: Marks, letters: int) -> Iterator[tuple[str, str]]:
    """Lines of text, with their colours."""
    kinds = {flag["kind"] for flag in marks["flags"].values()}
    yield from ((_LEGEND[kind], colour) for kind, colour in _FLAGGED.items() if kind in kinds)
    for note in marks["notes"]:
        yield from ((line, svg.GREY) for line in textwrap.wrap(note, letters))


def _rows(nodes: Sequence[Node]) -> list[tuple[str, list[Node]]]:
    """As much detail as fits: operations, else layers at some depth, else runs of operations."""
    for depth in range(max(len(node["scope"]) for node in nodes) + 1, 0, -1):
        rows: dict[object, tuple[str, list[Node]]] = {}
        for node in nodes:
            is_closed = len(node["scope"]) >= depth
            key = tuple(node["scope"][:depth]) if is_closed else node["id"]
            title = node["scope"][depth - 1] if is_closed else _title(node)
            rows.setdefault(key, (title, []))[1].append(node)
        if len(rows) <= _MAX_ROWS:
            return list(rows.values())
    size = ceil_divide(len(nodes), _MAX_ROWS)
    runs = [list(nodes[start : start + size]) for start in range(0, len(nodes), size)]
    return [(f"{_title(run[0])} … {_title(run[-1])}", run) for run in runs]


def _edges(rows: Sequence[tuple[str, list[Node]]], left: int) -> Iterator[str]:
    row_of = {node["id"]: place for place, (_, nodes) in enumerate(rows) for node in nodes}
    reads = ((x, node["id"]) for _, nodes in rows for node in nodes for x in node["operands"])
    for a, b in sorted({(row_of[x], row_of[y]) for x, y in reads if x in row_of}):
        start, end = _TOP + a * _PITCH, _TOP + b * _PITCH
        if b == a + 1:
            line = f"M{left + _WIDTH // 2} {start + _HEIGHT}V{end}"
            yield svg.path(f"{line}m-3 -5l3 5l3 -5", svg.GREY)
        elif a != b:
            bend = left - min(14 + 5 * abs(b - a), 58)
            start, end = start + _HEIGHT // 2, end + _HEIGHT // 2
            arc = f"M{left} {start}C{bend} {start} {bend} {end} {left} {end}"
            yield svg.path(f"{arc}m-5 -3l5 3l-5 3", svg.GREY)


def _box(x: int, y: int, title: str, note: str, hue: str, is_flagged: bool) -> list[str]:
    note = svg.clipped(note, 18)
    style = f'fill="{hue}" fill-opacity="{0.35 if is_flagged else 0.12}" stroke="{hue}"'
    return [
        f'<rect x="{x}" y="{y}" width="{_WIDTH}" height="{_HEIGHT}" rx="4" {style}/>',
        svg.text(x + 6, y + 14, svg.clipped(title, 35 - len(note))),
        svg.text(x + _WIDTH - 6, y + 14, note, svg.GREY, "end"),
    ]


def _title(node: Node) -> str:
    names = [name for name in (node["name"], *node["stores"]) if is_name(name)]
    if not names:
        return str(node["op"])
    return str(names[0]) if node["name"] else f"{node['op']} → {names[0]}"
