"""Building the headers in `native/` into libraries."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gpu_notebook.cpu_runtime import library
from gpu_notebook.toolchain import clang


def fields(names: str, kind: Any = ctypes.c_int64) -> tuple[tuple[str, Any], ...]:
    """Fields of a structure that C++ shares."""
    return tuple((name, kind) for name in names.split())


def build(
    declarations: str,
    names: Sequence[str],
    target: clang.Target,
    flags: Sequence[str] = (),
    runtime: Sequence[str] = ("system",),
) -> bytes:
    """The headers of those `names`, after `common.h` and the parts of `runtime` that they use."""
    source = library.as_one_file(Path(__file__).with_name("native"), ["common", *names])
    declarations += f"\nconstexpr int VECTOR_BYTES = {target.vector_bytes};"
    return library.build_parts(declarations, runtime, target, flags, source)
