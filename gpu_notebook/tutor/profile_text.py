"""A profile in words and figures, as its text, its picture and its live view all show it."""

from __future__ import annotations

import ast
import textwrap
from typing import NamedTuple

from gpu_notebook.backends.counts import KINDS, Counts, GlobalCounts, SharedCounts, TextureCounts
from gpu_notebook.emulator.profiler.library import SECTOR_BYTES
from gpu_notebook.support import python_text
from gpu_notebook.support.wording import counted
from gpu_notebook.tutor.profile import Profile

MODEL = (
    "These counts are a model, not a measurement: it has no caches, and takes the source as "
    "written, before a compiler's optimisations."
)
_LEGEND = "`4 x 32` is 32 requests that average 4. ! marks waste, and !! much waste."
# Where a figure earns one mark, and two. Lower ones would show more waste, and more noise.
_SECTOR_LEVELS = 1.2, 2  # Times the sectors that would do.
_CONFLICT_LEVELS = 0.2, 1  # For each request.
_DIVERGENCE_LEVELS = 0.2, 0.5  # The share of branches.
_MAX_CODE = 60
_MARKS = {"": "", "warning": " !", "bad": " !!"}


class Cell(NamedTuple):
    figure: str = ""
    among: str = ""  # The requests or branches that the figure is an average of: `x 4,096`.
    level: str = ""  # Or "warning", or "bad".
    note: str = ""


class Column(NamedTuple):
    title: str
    unit: str
    cells: dict[int, Cell]  # By line.


def title(profile: Profile) -> str:
    grid, block = (_spelled(sizes) for sizes in profile._shape[:2])
    return f"{profile.kernel}[{grid}, {block}]"


def place(profile: Profile) -> str:
    words = f"run on {profile.device}"
    if children := profile._counted.children:
        words += f" with its {counted(children, 'child grid')}"
    if profile._compiled_for != profile.device:
        words += f", though compiled for {profile._compiled_for}"
    return words


def totals(profile: Profile) -> list[tuple[str, str]]:
    total = profile.total
    traffic = total.global_loads + total.global_stores + total.global_atomics
    return [
        (_scaled(traffic.bytes, "B"), "of global memory asked for"),
        (_scaled(traffic.sectors * SECTOR_BYTES, "B"), "in sectors"),
        *([(_scaled(total.textures.bytes, "B"), "of texels")] if total.textures.requests else []),
        (_scaled(profile.flops), "FLOPs"),
        (f"{profile.arithmetic_intensity:.3g}", "FLOPs per byte"),
    ]


def columns(profile: Profile) -> list[Column]:
    """Those that have something in them."""
    found = []
    for memory, unit in ("global", "sectors"), ("shared", "conflicts"):
        for kind in KINDS:
            cells = {
                line: _global(part) if memory == "global" else _shared(part)
                for line, counts in profile.lines.items()
                if (part := getattr(counts, f"{memory}_{kind}s")).requests
            }
            found.append(Column(f"{memory} {kind}s", f"{unit}/request", cells))
    lines = profile.lines.items()
    textures = {n: _texture(c.textures) for n, c in lines if c.textures.requests}
    found.append(Column("textures", "bytes/request", textures))
    found.append(Column("branches", "divergent", {n: _branch(c) for n, c in lines if c.branches}))
    flops = {n: Cell(_scaled(c.flops), note=f"{c.flops:,} FLOPs") for n, c in lines if c.flops}
    return [column for column in (*found, Column("FLOPs", "", flops)) if column.cells]


def listing(profile: Profile) -> dict[int, str]:
    """The lines of the functions that have counts, as far as braces tell, by number."""
    if found := _python_listing(profile):
        return found
    shown: dict[int, str] = {}
    rows, depth = {}, 0
    for number, row in enumerate(profile._source.split("\n"), 1):
        rows[number] = row.rstrip().expandtabs(4)
        code = row.partition("//")[0].strip()
        depth = max(depth + code.count("{") - code.count("}"), 0)
        if depth == 0 and (not code or code.endswith(("}", ";"))):
            shown |= rows if rows.keys() & profile.lines else {}
            rows = {}
    return shown | (rows if rows.keys() & profile.lines else {})


def _python_listing(profile: Profile) -> dict[int, str]:
    """Empty for a source in another language."""
    nodes, rows = python_text.statements(profile._source), profile._source.split("\n")
    spans = [python_text.lines_of(node) for node in nodes if isinstance(node, ast.FunctionDef)]
    innermost = {line: span for span in spans for line in span}
    shown = {number for line in profile.lines for number in innermost.get(line, [])}
    return {number: rows[number - 1].rstrip().expandtabs(4) for number in sorted(shown)}


def text(profile: Profile) -> str:
    figures = ", ".join(f"{figure} {words}" for figure, words in totals(profile))
    rows = [f"Profile of {title(profile)}, {place(profile)}", figures, *_table(profile)]
    return "\n".join([*rows, *textwrap.wrap(MODEL, 100)])


def _table(profile: Profile) -> list[str]:
    if not profile.lines:
        return []
    source = listing(profile)
    table = [["line", "", *map(str, profile.lines)]]
    for column in columns(profile):
        cells = (column.cells.get(line, Cell()) for line in profile.lines)
        table.append([column.title, column.unit, *map(_in_words, cells)])
    table.append(["", "", *(_clipped(source.get(line, "").strip()) for line in profile.lines)])
    padded = [[entry.ljust(max(map(len, column))) for entry in column] for column in table]
    rows = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return ["", *rows, "", _LEGEND]


def _in_words(cell: Cell) -> str:
    return f"{cell.figure} {cell.among}".rstrip() + _MARKS[cell.level]


def _global(part: GlobalCounts) -> Cell:
    enough = part.sectors - part.excess_sectors
    note = f"{part.sectors:,} sectors in {part.requests:,} requests"
    if part.excess_sectors:
        note += f"; adjacent, aligned elements would take {enough:,}"
    level = _level(part.sectors / enough, *_SECTOR_LEVELS)
    return Cell(f"{part.sectors_per_request:.3g}", f"x {_scaled(part.requests)}", level, note)


def _shared(part: SharedCounts) -> Cell:
    note = f"{part.bank_conflicts:,} bank conflicts in {part.requests:,} requests"
    level = _level(part.conflicts_per_request, *_CONFLICT_LEVELS)
    return Cell(f"{part.conflicts_per_request:.3g}", f"x {_scaled(part.requests)}", level, note)


def _texture(part: TextureCounts) -> Cell:
    note = f"{part.bytes:,} bytes of texels in {part.requests:,} requests"
    return Cell(f"{part.bytes / part.requests:.0f}", f"x {_scaled(part.requests)}", note=note)


def _branch(counts: Counts) -> Cell:
    share = counts.divergent_branches / counts.branches
    figure = "<0.1%" if 0 < share < 0.001 else f"{100 * share:.3g}%"
    note = f"a warp's threads parted in {counts.divergent_branches:,} of {counts.branches:,}"
    return Cell(figure, f"of {_scaled(counts.branches)}", _level(share, *_DIVERGENCE_LEVELS), note)


def _level(figure: float, warning: float, bad: float) -> str:
    return "bad" if figure >= bad else "warning" if figure >= warning else ""


def _scaled(number: float, unit: str = "") -> str:
    """`9,216`, `12.6 MB` or `268M`."""
    prefix = ""
    if number >= 10_000:
        for prefix in "kMGTP":  # noqa: B007
            number /= 1000
            if number < 999.5:  # It rounds to three digits.
                break
    figure = f"{number:.3g}" if prefix else f"{number:,}"
    return f"{figure} {prefix}{unit}" if unit else figure + prefix


def _spelled(sizes: tuple[int, int, int]) -> str:
    return str(sizes if sizes[2] != 1 else sizes[:2] if sizes[1] != 1 else sizes[0])


def _clipped(words: str) -> str:
    return words if len(words) <= _MAX_CODE else f"{words[: _MAX_CODE - 3]}..."
