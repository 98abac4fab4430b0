"""ASCII spellings for identifiers such as `größe`, which NVRTC does not accept."""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z) | R"(\w{0,16})\(.*?(?:\)\1"|\Z) | "(?:\\.|[^"\\\n])*"
    | '(?:\\.|[^'\\\n])*' | [0-9][\w']* | (?P<identifier>\w+)""",
    re.S | re.X,
)
_ESCAPED = re.compile(r"_0u([0-9a-f]+)_")
_MANGLED_PART = re.compile(r"\d+")


def escape(code: str) -> str:
    """Code whose identifiers are ASCII. Comments and literals stay as they are."""
    if code.isascii():
        return code
    return _TOKEN.sub(lambda token: _ascii(token[0]) if token["identifier"] else token[0], code)


def restore(text: str) -> str:
    """A message in the user's own names."""
    return _ESCAPED.sub(_character, text)


def restore_symbol(symbol: str) -> str:
    """The symbol that the user's own names would have had."""
    if not (symbol.startswith("_Z") and _ESCAPED.search(symbol)):
        return restore(symbol)
    restored, at = "", 0
    while length := _MANGLED_PART.search(symbol, at):
        end = length.end() + int(length[0])
        name = restore(symbol[length.end() : end])
        size = len(name.encode()) if _ESCAPED.search(symbol, length.end(), end) else length[0]
        restored += f"{symbol[at : length.start()]}{size}{name}"
        at = end
    return restored + symbol[at:]


def _ascii(identifier: str) -> str:
    return "".join(c if c.isascii() else f"_0u{ord(c):x}_" for c in identifier)


def _character(escaped: re.Match[str]) -> str:
    code = int(escaped[1], 16)
    return chr(code) if 0x80 <= code < 0xD800 or 0xE000 <= code <= 0x10FFFF else escaped[0]
