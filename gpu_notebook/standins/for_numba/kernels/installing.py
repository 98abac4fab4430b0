"""Puts the emulator behind `@cuda.jit`."""

from __future__ import annotations

import functools

from gpu_notebook.standins.for_numba.kernels import kernel, lowering, operations, private


@functools.cache
def install() -> None:
    private.replace_back_end(
        kernel.Kernel,
        lowering.Lower,
        operations.choose,
        kernel.Kernel.best_block_size,
        kernel.refuse_ptx,
    )
