"""Compiling as CuPy does: its options, its headers and its exception."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.cuda.declarations import without_comments
from gpu_notebook.frontends.cuda.module import CudaModule
from gpu_notebook.kernels.inputs import source_text
from gpu_notebook.standins.for_cupy.kernels.errors import CompileException
from gpu_notebook.standins.runtime import building
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.source import Part, Source

# What the kernels that CuPy writes have with no #include.
HEADERS = "".join(
    f"#include <cupy/{name}>\n"
    for name in ("complex.cuh", "carray.cuh", "atomics.cuh", "math_constants.h")
)
_RELOCATABLE = ("-dc", "--device-c")
# NVRTC's, which nvcc lacks. They change no result.
_IGNORED = re.compile(
    r"--?(default-device|device-as-default-execution-space|minimal|device-int128)"
)
# NVRTC has no header of C or C++. The names of the latter have no dot or slash.
_C_HEADERS = (
    "assert complex ctype float inttypes limits math stdbool stddef stdint stdio stdlib string time"
)
_STANDARD = re.compile(
    rf"^[ \t]*#\s*include\s*[<\"]([a-z_]+|(?:{'|'.join(_C_HEADERS.split())})\.h)[>\"]", re.M
)
_NO_HEADER = (
    'cannot open source file "{}": NVRTC has no standard headers. Remove the #include, or give '
    "a raw kernel backend='nvcc'"
)


def build(
    text: str,
    options: Sequence[str],
    before: str = "",
    parts: tuple[Part, ...] = (),
    is_nvrtc: bool = True,
) -> CudaModule:
    """`before` shifts none of the text's lines. Raises CompileError."""
    given = ["-rdc=true" if x in _RELOCATABLE else x for x in options if not _IGNORED.fullmatch(x)]
    text = compiled = source_text(text)
    may_find_headers = any(x.startswith(("-I", "--include-path")) for x in options)
    if is_nvrtc and not may_find_headers and "__CUDACC_RTC__" not in without_comments(text):
        compiled = _STANDARD.sub(r"#error no header \1", text)  # Unless an `#if` leaves it out.
    try:
        return building.build(compiled, given, before, parts)
    except CompileError as error:
        if not (missing := re.match(r"line [^:]*: no header (\S+)", str(error))):
            raise
        found = next(x for x in _STANDARD.finditer(text) if x[1] == missing[1])
        line = text.count("\n", 0, found.start()) + 1
        problem = Diagnostic(_NO_HEADER.format(missing[1]), line)
        raise compile_error([problem], Source(text, parts=parts)) from None


def failure(error: Any, text: str, name: str, options: Sequence[str], backend: str) -> Exception:
    """What CuPy raises for a CompileError or a message."""
    return user_error(CompileException(str(error), text, name, options, backend))
