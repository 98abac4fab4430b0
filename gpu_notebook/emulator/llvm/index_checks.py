"""Clang's test of each index against its own axis, which only the checker wants."""

from __future__ import annotations

import re

from gpu_notebook.toolchain import clang

# A trailing member counts as open-ended only if its length is 0, 1 or left out.
FLAGS = clang.flags("""
    -fsanitize=array-bounds -fsanitize-recover=array-bounds -fsanitize-minimal-runtime
    -fstrict-flex-arrays=1
""")
_MARK = ", !nosanitize !"
_BRANCH = re.compile(r"  br i1 [^,]+, (label [^,]+), label [^,]+")


def without_index_checks(text: str) -> str:
    """The LLVM IR of an ordinary build, so that one run of clang serves the checked build too."""
    if _MARK not in text:
        return text
    rows = []
    for row in text.split("\n"):
        if _MARK not in row:
            rows.append(row)
        elif row.startswith("  br "):
            rows.append(_BRANCH.sub(r"  br \1", row))
    return "\n".join(rows)
