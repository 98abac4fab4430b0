"""A table of where each of the user's lines is in the host code, so that a crash can name one.

This pass over clang's assembly puts a label before each `.loc` of the user's file, and lists the
labels in data. It changes no instruction. `native/life.h` searches the list. With the user's file
as number 1:

    .loc 1 7 3        becomes     .Lgn_mark0:
                                      .loc 1 7 3
                                  ...
                                  gn_marks:
                                      .quad .Lgn_mark0, 7
"""

from __future__ import annotations

import re

from gpu_notebook.toolchain.source import USER_FILE

_USER_FILE = re.compile(rf'^\t\.file\t(\d+) (?:"[^"\n]*" )?"{USER_FILE}"', re.MULTILINE)
_PLACE = re.compile(r"^(?:\t\.loc\t(\d+) (\d+) .*|(\.?L)func_end\d+:)$", re.MULTILINE)


def with_marks(assembly: str, is_mach_o: bool) -> str:
    """Adds `gn_marks`: pairs of an address and a line, which is 0 where a function ends.

    Code that was inlined from a header counts as the user's line before it.
    """
    files, prefix = set(_USER_FILE.findall(assembly)), "L" if is_mach_o else ".L"
    rows: list[str] = []
    is_open = False

    def mark(match: re.Match[str]) -> str:
        nonlocal is_open
        file, line, is_end = match.groups()
        # A function with none of the user's lines gets no mark, since the linker may discard it.
        if not (is_open if is_end else file in files and line != "0"):
            return match[0]
        is_open = not is_end
        label = f"{prefix}gn_mark{len(rows)}"
        rows.append(f"\t.quad {label}, {line or 0}\n")
        return f"{label}:\n{match[0]}"

    code = _PLACE.sub(mark, assembly)
    return (
        f"{code}\n\t.data\n\t.p2align 3\n\t.globl gn_marks\ngn_marks:\n{''.join(rows)}\t.quad 0\n"
    )
