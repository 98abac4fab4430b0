"""Users' source files and headers, which must be UTF-8 outside their comments."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gpu_notebook.errors import CompileError

# Literals, so that what looks like a comment inside one is not taken for one, and comments.
_TOKEN = re.compile(
    rb'R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"'
    rb"|'(?:\\.|[^'\\\n])*'|//[^\n]*|/\*.*?\*/",
    re.DOTALL,
)


def read_source(path: Path) -> str:
    """Raises CompileError for another encoding, and OSError."""
    data = path.read_bytes()
    try:
        text = (data if data.isascii() else _with_plain_comments(data)).decode("utf-8")
    except UnicodeDecodeError as error:
        raise _not_utf8(path, data, error.start) from None
    if "\0" in text:  # As every other byte of UTF-16 is.
        raise _not_utf8(path, data, data.index(0))
    return text


def check_headers(paths: Iterable[str]) -> None:
    """Compilers take any bytes, and then give strings another size or complain of other things."""
    for path in dict.fromkeys(paths):
        with suppress(OSError):
            read_source(Path(path))


def listed_headers(listing: Path) -> list[str]:
    """From the file that clang's `-header-include-file` names, unless it failed before that."""
    if not listing.exists():
        return []
    rows = listing.read_text(encoding="utf-8", errors="surrogateescape").splitlines()
    return [re.sub(r"\\(.)", r"\1", row) for row in rows]


def _with_plain_comments(data: bytes) -> bytes:
    """With `?` for each byte of a comment that is not UTF-8, such as an author's name."""

    def plain(token: re.Match[bytes]) -> bytes:
        if not token[0].startswith(b"/"):
            return token[0]
        return token[0].decode("utf-8", "surrogateescape").encode("utf-8", "replace")

    return _TOKEN.sub(plain, data)


def _not_utf8(path: Path, data: bytes, position: int) -> CompileError:
    line = data.count(b"\n", 0, position) + 1
    return CompileError(
        f"{path.name} is not in the UTF-8 encoding: its line {line} has the byte "
        f"0x{data[position]:02X}. Save it as UTF-8."
    )
