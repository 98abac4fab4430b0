"""Puts small kernels that follow one another into one launch of one block, to save the launches.

The block does each block of each kernel in turn, with barriers in between. The launch takes the
buffers of all its kernels, one after another. `teams.py` decides what is small.

    a<<<2>>>(x, y); b<<<1>>>(y, z)  ->  <<<1>>>(x, y, y, z):
                                          block 0 of a; barrier; block 1 of a; barrier; block 0 of b
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.passes import teams
from gpu_notebook.codegen.passes.spreading import spread
from gpu_notebook.codegen.passes.writing import Grid

Chain = tuple[ir.Kernel, ...]

_MAX_KERNELS = 32  # A longer chain saves little more, and is slow to compile.
_MAX_BUFFERS = 400  # A launch takes 4 KB of parameters.


def chains(kernels: Sequence[ir.Kernel | None]) -> Iterator[tuple[range, Chain]]:
    """The numbers of the kernels in each launch, and them. A matmul or None has an empty chain."""
    start = 0
    while start < len(kernels):
        first, chain = kernels[start], Chain()
        if first and not first.matmul:
            chain = _leading_small(kernels[start : start + _MAX_KERNELS]) or (first,)
        end = start + max(len(chain), 1)
        yield range(start, end), chain
        start = end


def _leading_small(kernels: Sequence[ir.Kernel | None]) -> Chain:
    chain, buffers = [], 0
    for kernel in kernels:
        if kernel is None or kernel.matmul or not teams.is_small(kernel):
            break
        buffers += len(kernel.buffers)
        if buffers > _MAX_BUFFERS:
            break
        chain.append(kernel)
    return tuple(chain)


def in_turn(code: Grid, chain: Sequence[ir.Kernel]) -> None:
    first_buffer = 0
    for kernel in chain:
        for block in range(teams.geometry(kernel, code.features.has_vector_loads).blocks):
            if first_buffer or block:
                code.effect("barrier")
            spread(code, kernel, block, first_buffer)
        first_buffer += len(kernel.buffers)
