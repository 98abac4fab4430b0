"""Finding `warpSize` where C++ needs a constant. It is one in our prelude, but not for NVIDIA."""

from __future__ import annotations

import re

from gpu_notebook.toolchain.diagnostics import Diagnostic

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_AS_CONSTANT = re.compile(
    r"(?:\b__shared__\b[^;=#]*\[[^\];]*|\bconstexpr\b[\w\s]*=[^;{#]*)(?<![.>:\w])(warpSize)\b"
)
_USERS_OWN = re.compile(r"\w\s+warpSize\b(?<!return warpSize)|[{,]\s*warpSize\s*=(?!=)")
_MESSAGE = (
    "`warpSize` is not a constant for NVIDIA's compilers, which reject this: write 32, or declare "
    "`constexpr int WARP_SIZE = 32;`"
)


def warnings_for(text: str) -> list[Diagnostic]:
    if "warpSize" not in text:
        return []
    code = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n") or " ", text)
    uses = () if _USERS_OWN.search(code) else _AS_CONSTANT.finditer(code)
    return [Diagnostic(_MESSAGE, code.count("\n", 0, use.start(1)) + 1) for use in uses]
