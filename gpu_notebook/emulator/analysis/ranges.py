"""The interval that each integer and each pointer lies in, once the block's shape is known.

It learns nothing from an `if`. So what it finds for a uniform or linear value holds in idle lanes
too, as long as they are threads of the block.

In `for (int i = t; i < 256; i += 64) s[i] = 0;`, with blocks of 64, `i` is 0 to 319 at the test and
0 to 255 in the body. So the store is 0 to 1,020 bytes into `s`.
"""

from __future__ import annotations

from gpu_notebook.emulator.analysis import intervals
from gpu_notebook.emulator.analysis.intervals import Interval
from gpu_notebook.emulator.analysis.loops import Loop, Loops
from gpu_notebook.emulator.analysis.rounds import Rounds, count_rounds
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Instruction, Kernel, Value
from gpu_notebook.support import gpus

# Along x, in any but a huge grid. An index that is a little more than such a number still fits.
USUAL_THREADS = 1 << 30


class Ranges:
    """It is told of each block, and then of each instruction in that, in reverse postorder."""

    def __init__(self, kernel: Kernel, loops: Loops) -> None:
        assert kernel.block
        self.loops = loops
        self.rounds: dict[Loop, Rounds] = {}
        self._found: dict[Value, Interval] = {}
        self._in_bodies: dict[Value, tuple[Loop, Interval]] = {}  # Of counters, after their test.
        grid = list(gpus.MAX_GRID)
        if not kernel.has_huge_grid:
            grid[0] = USUAL_THREADS // kernel.block[0]
        self.specials = {"laneid": Interval(0, gpus.WARP - 1)}
        for axis, threads, blocks in zip("xyz", kernel.block, grid, strict=True):
            self.specials[f"tid.{axis}"] = Interval(0, threads - 1)
            self.specials[f"ctaid.{axis}"] = Interval(0, blocks - 1)
            self.specials[f"nctaid.{axis}"] = Interval(1, blocks)

    @classmethod
    def of_kernel(cls, kernel: Kernel, loops: Loops) -> Ranges:
        ranges = cls(kernel, loops)
        for block in kernel.entry.blocks:
            ranges.enter(block)
            for value in block.body:
                ranges.note(value, block)
        return ranges

    def of(self, value: Value, block: Block) -> Interval:
        """As it is used in that block."""
        if isinstance(value, Constant):
            return intervals.of_constant(value)
        if value in self._in_bodies:
            loop, interval = self._in_bodies[value]
            if block in loop.blocks and block is not loop.header:
                return interval
        return self._found.get(value) or intervals.anything(value.type.bits)

    def is_in_bounds(self, access: ops.Access, block: Block) -> bool:
        low, high, region = self.of(access.operands[0], block)
        return low >= 0 and high + access.type.size <= ((region and region.size) or 0)

    def enter(self, block: Block) -> None:
        loop = self.loops.innermost.get(block)
        if loop is None or loop.header is not block:
            for phi in block.phis:
                choices = map(self.of, phi.operands, phi.sources)
                self._found[phi] = intervals.hull(choices, phi.type.bits)
        elif rounds := count_rounds(loop, lambda value: self.of(value, block)):
            self.rounds[loop] = rounds
            self._found.update(rounds.in_header.items())
            self._in_bodies.update((k, (loop, v)) for k, v in rounds.in_body.items())

    def note(self, value: Instruction, block: Block) -> Interval:
        if isinstance(value, ops.Address):
            found = Interval(0, 0, value.region)
        elif isinstance(value, ops.Special) and value.register in self.specials:
            found = self.specials[value.register]
        elif isinstance(value, ops.Pure) and not value.type.is_float:
            found = intervals.of_instruction(value, [self.of(x, block) for x in value.operands])
        else:
            return intervals.anything(value.type.bits)
        self._found[value] = found
        return found
