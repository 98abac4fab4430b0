"""Building the headers in `native/` into libraries."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from gpu_notebook.cpu_runtime import library
from gpu_notebook.toolchain import clang


def build(
    declarations: str,
    names: Sequence[str],
    target: clang.Target,
    flags: Sequence[str] = (),
    runtime: Sequence[str] = ("system",),
) -> bytes:
    """The headers of those `names`, after those parts of the `runtime` that they use."""
    source = library.as_one_file(Path(__file__).with_name("native"), names)
    return library.build_parts(declarations, runtime, target, flags, source)
