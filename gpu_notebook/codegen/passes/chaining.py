"""Puts small kernels that follow one another into one launch of one block, to save the launches.

The block does each block of each kernel in turn, with barriers in between. The launch takes the
buffers of all its kernels, one after another. `teams.py` decides what is small.

    a<<<2>>>(x, y); b<<<1>>>(y, z)  ->  <<<1>>>(x, y, y, z):
                                          block 0 of a; barrier; block 1 of a; barrier; block 0 of b
"""

from __future__ import annotations

from collections.abc import Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.passes import teams
from gpu_notebook.codegen.passes.spreading import spread
from gpu_notebook.codegen.passes.writing import Grid

Chain = tuple[ir.Kernel, ...]

_MAX_KERNELS = 32  # A longer chain saves little more, and is slow to compile.
_MAX_BUFFERS = 400  # A launch takes 4 KB of parameters.


def chains(kernels: Sequence[ir.Kernel | None]) -> list[tuple[range, Chain]]:
    """The numbers of the kernels in each launch, and them. A matmul or None has an empty chain."""
    found: list[tuple[range, Chain]] = []
    for number, kernel in enumerate(kernels):
        start, chain = number, (kernel,) if kernel and not kernel.matmul else Chain()
        if found and _may_join(found[-1][1], chain):
            numbers, earlier = found.pop()
            start, chain = numbers.start, earlier + chain
        found.append((range(start, number + 1), chain))
    return found


def _may_join(earlier: Chain, later: Chain) -> bool:
    if not (earlier and later and teams.is_small(earlier[-1]) and teams.is_small(later[0])):
        return False
    both = earlier + later
    return len(both) <= _MAX_KERNELS and sum(len(x.buffers) for x in both) <= _MAX_BUFFERS


def in_turn(code: Grid, chain: Sequence[ir.Kernel]) -> None:
    first_buffer = 0
    for kernel in chain:
        for block in range(teams.geometry(kernel, code.dialect.has_vector_loads).blocks):
            if first_buffer or block:
                code.effect("barrier")
            spread(code, kernel, block, first_buffer)
        first_buffer += len(kernel.buffers)
