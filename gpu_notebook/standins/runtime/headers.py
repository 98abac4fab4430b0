"""CUDA's numbers and words, read from the headers that whole programs are built with."""

from __future__ import annotations

import functools
import re
from pathlib import Path

_FOLDER = Path(__file__).parents[2] / "programs" / "include"


@functools.cache
def rows(header: str) -> list[tuple[str, int, str]]:
    """Each `X(name, number, rest)` of a header's tables. Strings in `rest` are joined."""
    text = re.sub(r"\s*\\\n\s*", " ", _text(header)).replace('" "', "")
    found = re.findall(r'\bX\((\w+), (\d+)(?:, (?:"([^"]*)"|([^)]*)))?\)', text)
    return [(name, int(number), words or rest) for name, number, words, rest in found]


@functools.cache
def enumerators(header: str, prefix: str) -> dict[str, int]:
    """Those of the enum whose names start with `prefix`, without it."""
    body = re.search(rf"\{{\s*({prefix}[^}}]*)\}}", re.sub("//.*", "", _text(header)))
    assert body is not None
    found, number = {}, -1
    for name, given in re.findall(r"(\w+)(?: = (\w+))?\s*(?:,|$)", body[1]):
        number = int(given, 0) if given else number + 1
        found[name.removeprefix(prefix)] = number
    return found


def _text(header: str) -> str:
    return (_FOLDER / header).read_text("utf-8")
