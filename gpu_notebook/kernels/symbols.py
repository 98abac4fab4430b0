"""C++ names from symbols, as far as kernels and variables need: no types are decoded."""

from __future__ import annotations

import re
from typing import NamedTuple

_PART = re.compile(rb"L?(\d+)")
_UNNAMED = ("_GLOBAL__N", "_INTERNAL")  # Namespaces that compilers invent.


class Name(NamedTuple):
    qualified: str  # `ns::sum`
    is_instance: bool  # Of a template.


def demangle(symbol: str) -> Name | None:
    """The name in a symbol, or None if it has none at namespace scope."""
    if not symbol.startswith("_Z"):
        return Name(symbol, False) if symbol.isidentifier() else None
    data = symbol.encode()
    nested = data.startswith(b"_ZN")
    at = 3 if nested else 2
    parts: list[str] = []
    while (nested or not parts) and (match := _PART.match(data, at)):
        at = match.end() + int(match[1])
        parts.append(data[match.end() : at].decode(errors="replace"))
    parts = [part for part in parts if not part.startswith(_UNNAMED)]
    return Name("::".join(parts), data[at : at + 1] == b"I") if parts else None
