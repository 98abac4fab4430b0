"""Which threads run together, as the lanes of vectors."""

from __future__ import annotations

import math
from dataclasses import dataclass

from gpu_notebook.cpu_runtime.abi import WARP
from gpu_notebook.support.integers import ceil_divide

LANES = 16  # The floats in one AVX-512 register, or in one cache line.
MAX_THREADS = 1024  # In a block, and along each axis of a tile.
Triple = tuple[int, int, int]


@dataclass(frozen=True)
class GridSize:
    """What matters of a grid, so that most grids share a tuned build."""

    long_axes: tuple[bool, ...] = ()  # Whether tiles along each could fill a vector.
    has_many_blocks: bool = False  # Along x: as many as a vector has lanes.

    @classmethod
    def of(cls, grid: Triple, block: Triple) -> GridSize:
        sizes = zip(grid, block, strict=True)
        long_axes = tuple(blocks > 1 and blocks * threads >= LANES for blocks, threads in sizes)
        return cls(long_axes, grid[0] >= LANES)


@dataclass(frozen=True)
class Gang:
    """The threads in one vector have successive numbers.

    With `in_rows` a vector never spans two rows of the block, and a row's last one may have idle
    lanes. A vector of 32 is a warp, so it can keep to rows only if they are whole warps.

    The fields after that are for tuned builds. Those may rename the block's axes, and then `x`
    is whichever goes in the lanes. They may also run a **tile** of blocks as if it were one.
    """

    lanes: int
    in_rows: bool = True
    block: Triple | None = None  # Along the renamed axes.
    axes: Triple = (0, 1, 2)  # What the launch calls each of them.
    tile: Triple = (1, 1, 1)  # The most blocks that it has along each.
    is_turned: bool = False  # Whether the grid's x and y have changed places, before all that.
    across: int = 1  # A gang has so many vectors along x,
    down: int = 1  # in each of so many rows.

    @property
    def vectors(self) -> list[tuple[int, int]]:
        """How far each starts from the gang's first thread, in x and y."""
        return [(x * self.lanes, y) for y in range(self.down) for x in range(self.across)]

    @property
    def width(self) -> int:
        return self.lanes * self.across

    @property
    def bounds(self) -> Triple:
        """The threads of a whole tile, along each axis."""
        assert self.block
        x, y, z = (size * count for size, count in zip(self.block, self.tile, strict=True))
        return x, y, z

    @property
    def in_lockstep(self) -> bool:
        """Whether the code loops over a block's gangs. If not, the runtime picks each thread."""
        return self.lanes > 1 or self.block is not None

    @property
    def needs_whole_warps(self) -> bool:
        """If so, code for any block shape serves only widths that are multiples of 32."""
        return self.lanes == WARP and self.in_rows and not self.block

    def count(self, block: Triple) -> int:
        """How many gangs a block of the launch has, or in a tuned build a whole tile."""
        width, height, depth = self.bounds if self.block else block
        if not self.in_rows:
            return ceil_divide(math.prod(block), self.lanes)
        return ceil_divide(width, self.width) * ceil_divide(height, self.down) * depth
