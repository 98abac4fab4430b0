"""What the build of a program for the cpu device gives."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from gpu_notebook.toolchain.source import Source


class Built(NamedTuple):
    executable: Path
    device_code: str  # LLVM IR.
    source: Source  # Its text is that of all the files. See building/numbering.py.
    profiled_code: Callable[[], str] | None = None  # Makes the IR for the profiler, if it can.
