"""How the elements of an `ElementwiseKernel` are dealt to threads.

Where the arrays cannot be walked as one row, a block's x runs along one axis, so that its lanes
read neighbours and only the block's number is divided. That is the axis along which most arrays are
contiguous. If another is contiguous along a second axis, as when one is transposed, the block's y
runs along that. Such a tile uses each cache line in full before it moves on.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from gpu_notebook.backends.interface import Dim3
from gpu_notebook.emulator.analysis.gang import LANES
from gpu_notebook.standins.for_cupy.kernels.writing import MAX_WRITTEN_STRIDE, Axis, Writer
from gpu_notebook.support import gpus
from gpu_notebook.support.integers import ceil_divide

# Measured on a transposition. A wider tile touches more lines, which may compete for one set.
_TILE_WIDTH, _TILE_HEIGHT, _LOW_TILE_HEIGHT = 16, 64, 16


class Walk(NamedTuple):
    """Blocks are numbered in C order. Along any other axis, each has one element."""

    lengths: tuple[int, ...]
    x: int  # The axis along which a block's x runs,
    y: int | None  # and its y.
    block: Dim3

    @property
    def counts(self) -> list[int]:
        """Of the blocks along each axis."""
        spans = {self.x: self.block[0], self.y: self.block[1]}
        return [ceil_divide(length, spans.get(at, 1)) for at, length in enumerate(self.lengths)]

    def write(self, writer: Writer) -> list[str]:
        """Declare `i`, or leave a `do` block. Gives the name of the index along each axis."""
        counts = [Axis(count, ()) for count in self.counts]
        indices = writer.unravel("blockIdx.x", counts, "_b")
        for at, letter in (self.x, "x"), (self.y, "y"):
            if at is not None:
                place = f"(ptrdiff_t){indices[at]} * blockDim.{letter} + threadIdx.{letter}"
                writer.add(f"const ptrdiff_t _{letter} = {place};")
                writer.add(f"if (_{letter} >= {writer.number(self.lengths[at])}) break;")
                indices[at] = f"_{letter}"
        number = indices[0]
        for index, length in zip(indices[1:], self.lengths[1:], strict=True):
            number = f"({number}) * {writer.number(length)} + {index}"
        writer.add(f"ptrdiff_t i = {number};")
        return indices

    def element(self, block: int, thread: Sequence[int]) -> int:
        """The `i` of a thread."""
        indices: list[int] = []
        for count in reversed(self.counts):
            block, index = divmod(block, count)
            indices.insert(0, index)
        for at, size, position in zip((self.x, self.y), self.block, thread, strict=False):
            if at is not None:
                indices[at] = indices[at] * size + position
        return sum(index * math.prod(self.lengths[at + 1 :]) for at, index in enumerate(indices))


def in_one_row(count: int, threads: int | None = None) -> Walk:
    return Walk((count,), 0, None, (threads or _threads_for(count), 1, 1))


def fastest(axes: Sequence[Axis]) -> Walk:
    """It has all of the axes, or one row in their place if they are too short for the lanes."""
    lengths, last = tuple(axis.length for axis in axes), len(axes) - 1
    long = [at for at in range(last) if lengths[at] >= LANES]
    x = min([last, *long], key=lambda at: sum(abs(stride) > 1 for stride in axes[at].strides))
    if lengths[x] < LANES:
        return in_one_row(math.prod(lengths))
    crossed = [n for n, stride in enumerate(axes[x].strides) if abs(stride) > MAX_WRITTEN_STRIDE]
    for y, axis in enumerate(axes):
        if any(abs(axis.strides[operand]) == 1 for operand in crossed):
            height = _TILE_HEIGHT if axis.length >= _TILE_HEIGHT else _LOW_TILE_HEIGHT
            return Walk(lengths, x, y, (_TILE_WIDTH, height, 1))
    return Walk(lengths, x, None, (_threads_for(lengths[x]), 1, 1))


def _threads_for(row: int) -> int:
    """Each block costs a little time, and each new size of block a check."""
    return next((threads for threads in (32, 64, 256) if row <= threads), gpus.THREADS_PER_BLOCK)
