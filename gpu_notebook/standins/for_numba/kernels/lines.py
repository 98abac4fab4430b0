"""One numbering for the lines of all the files and cells that a kernel is made from.

A device function is compiled once, and serves many kernels. So its IR has numbers that hold for the
whole process, and each kernel renumbers those for a text of just its own files.
"""

from __future__ import annotations

import linecache
import re
import sys
from pathlib import Path
from typing import NamedTuple

import numba

from gpu_notebook.toolchain.source import Part

_FILE_STEP = 1 << 17  # More lines than a file has. LLVM's numbers have 32 bits.
_LINE = re.compile(r"^(!\d+ = .*?\bline: )(\d+)", re.MULTILINE)
_NUMBA = Path(numba.__file__).parent


class _File(NamedTuple):
    name: str  # For messages.
    text: str


_files: dict[_File, int] = {}


def start_of(filename: str) -> int | None:
    """What to add to the lines of one of the user's files."""
    file = users_file(filename)
    return _FILE_STEP * _files.setdefault(file, len(_files) + 1) if file else None


def users_file(filename: str) -> _File | None:
    """None if it is Numba's, or has no text."""
    path = Path(filename)
    if path.is_relative_to(_NUMBA) and "tests" not in path.relative_to(_NUMBA).parts:
        return None
    linecache.checkcache(filename)
    rows = linecache.getlines(filename)
    if not 0 < len(rows) < _FILE_STEP:
        return None
    return _File(_cell_name(filename) or path.name, "".join(rows).removesuffix("\n"))


def _cell_name(filename: str) -> str | None:
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    label = shell and shell.compile.format_code_name(filename)
    return f"cell {label[1]}" if label else None


def renumbered(code: str, kernel_line: int) -> tuple[str, str, tuple[Part, ...]]:
    """The IR with lines of one text, that text, and its parts. The kernel's own comes first."""
    own = kernel_line // _FILE_STEP
    used = dict.fromkeys([own, *(int(line) // _FILE_STEP for _, line in _LINE.findall(code))])
    files, starts = list(_files), {0: 0}
    texts: list[str] = []
    parts: list[Part] = []
    for number in filter(None, used):
        name, text = files[number - 1]
        starts[number] = sum(before.count("\n") + 1 for before in texts)
        parts.append(Part(starts[number] + 1, "" if number == own else name))
        texts.append(text)

    def moved(found: re.Match[str]) -> str:
        number, line = divmod(int(found[2]), _FILE_STEP)
        return f"{found[1]}{starts[number] + line}"

    return _LINE.sub(moved, code), "\n".join(texts), tuple(parts)
