"""Measurements, their targets, and the Markdown table that shows them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean

_COLUMNS = {
    "Work": 40,
    "Ours": 9,
    "Against": 22,
    "Theirs": 9,
    "Ratio": 14,
    "Target": 14,
    "Result": 10,
}
_UNITS = {
    "seconds": (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)),
    "bytes": (("MiB", 2.0**20), ("KiB", 2.0**10)),
}


class MissingPeer(Exception):
    """A peer cannot run here. The message says what to install."""


@dataclass(frozen=True)
class Faster:
    """A target: at least so many times as fast as the peer."""

    times: float


@dataclass(frozen=True)
class AtMost:
    """A target: at most so many times the peer's figure."""

    times: float


@dataclass(frozen=True)
class Row:
    work: str
    ours: float | MissingPeer
    peer: str
    theirs: float | MissingPeer
    target: Faster | AtMost | None = None
    unit: str = "seconds"


def with_summary(rows: Iterable[Row], target: Faster | AtMost | None = None) -> Iterator[Row]:
    seen = []
    for row in rows:
        yield row
        seen.append(row)
    yield from summary(seen, target)


def summary(
    rows: Iterable[Row], target: Faster | AtMost | None = None, kind: str = ""
) -> Iterator[Row]:
    """The geometric mean and the worst of the rows that have both times."""
    measured = [
        (row.ours, row.theirs, row)
        for row in rows
        if not isinstance(row.ours, MissingPeer) and not isinstance(row.theirs, MissingPeer)
    ]
    if measured:
        ours = geometric_mean(times[0] for times in measured)
        theirs = geometric_mean(times[1] for times in measured)
        yield Row(f"geometric mean of the {len(measured)} {kind}".strip(), ours, "", theirs, target)
        ours, theirs, worst = min(measured, key=lambda times: times[1] / times[0])
        yield Row(f"the worst: {worst.work}", ours, worst.peer, theirs)


def print_table(rows: Iterable[Row | str]) -> None:
    """Print each row as it arrives, then any lines of text, and why any figure is missing."""
    _print_line(_COLUMNS)
    _print_line("-" * width for width in _COLUMNS.values())
    missing, lines = {}, []
    for row in rows:
        if isinstance(row, str):
            lines.append(row)
            continue
        ours, theirs = _quantity(row.ours, row.unit), _quantity(row.theirs, row.unit)
        ratio, result = _verdict(row)
        _print_line((row.work, ours, row.peer, theirs, ratio, _target(row.target), result))
        if isinstance(row.theirs, MissingPeer):
            missing[row.peer] = row.theirs
    print("\n".join(lines), end="\n" * bool(lines))
    for peer, reason in missing.items():
        print(f"\nNot measured against {peer}: {reason}")


def _print_line(cells: Iterable[str]) -> None:
    padded = (cell.ljust(width) for cell, width in zip(cells, _COLUMNS.values(), strict=True))
    print(f"| {' | '.join(padded)} |", flush=True)


def _verdict(row: Row) -> tuple[str, str]:
    if isinstance(row.ours, MissingPeer) or isinstance(row.theirs, MissingPeer):
        return "", "no peer"
    if isinstance(row.target, AtMost):
        ratio = row.ours / row.theirs
        return f"{_number(ratio)}x", "met" if ratio <= row.target.times else "MISSED"
    ratio = row.theirs / row.ours
    result = "" if row.target is None else "met" if ratio >= row.target.times else "MISSED"
    return f"{_number(ratio)}x as fast", result


def _target(target: Faster | AtMost | None) -> str:
    if target is None:
        return ""
    return f"at {'least' if isinstance(target, Faster) else 'most'} {target.times:g}x"


def _quantity(value: float | MissingPeer, unit: str) -> str:
    if isinstance(value, MissingPeer):
        return "missing"
    scales = _UNITS[unit]
    name, size = next((scale for scale in scales if value >= scale[1]), scales[-1])
    return f"{_number(value / size)} {name}"


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
