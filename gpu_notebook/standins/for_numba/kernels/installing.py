"""Puts the emulator behind `@cuda.jit`."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path

from gpu_notebook.emulator.lowering import python_hooks
from gpu_notebook.standins.for_numba.kernels import kernel, lowering, operations, private, ptx


@functools.cache
def install() -> None:
    private.replace_lowering(lowering.Lower, operations.choose, ptx.compile_ir)
    private.replace_kernels(kernel.Kernel, _edition)


@functools.cache
def _edition() -> str:
    """Changes with the code that makes or reads what Numba's cache holds."""
    files = *sorted(Path(__file__).parent.glob("*.*")), Path(python_hooks.__file__)
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
