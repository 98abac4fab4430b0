"""Compiling as CuPy does: its options, its headers and its exception."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from gpu_notebook.frontends.cuda.module import CudaModule
from gpu_notebook.standins.for_cupy.kernels.errors import CompileException
from gpu_notebook.standins.runtime import building
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.toolchain.source import Part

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


def build(
    text: str, options: Sequence[str], before: str = "", parts: tuple[Part, ...] = ()
) -> CudaModule:
    """`before` shifts none of the text's lines. Raises CompileError."""
    given = ["-rdc=true" if x in _RELOCATABLE else x for x in options if not _IGNORED.fullmatch(x)]
    return building.build(text, given, before, parts)


def failure(error: Any, text: str, name: str, options: Sequence[str], backend: str) -> Exception:
    """What CuPy raises for a CompileError or a message."""
    return user_error(CompileException(str(error), text, name, options, backend))
