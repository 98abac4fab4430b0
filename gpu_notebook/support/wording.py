"""Counts and lists, as messages write them."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """As in "1 step" and "2,000 steps"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    """As in "cuda, cpu and opencl". It is empty for none."""
    *others, last = [*map(str, items)] or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last
