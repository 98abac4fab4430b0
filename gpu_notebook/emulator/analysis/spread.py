"""Which values may differ within a set of threads that is larger than one vector.

The set may be a gang of several vectors, or a whole block. `registers` are those in which its
threads differ. As in `divergence.py`, a branch on such a value parts them, and whatever they bring
from different ways then differs too.

In `for (int k = 0; k < n; k++) x[k] += a[t];` the counter and both loads' pointers are common to
a block, and only `a[t]` and the sum differ.
"""

from __future__ import annotations

from collections.abc import Collection

from gpu_notebook.emulator.analysis.loops import Loops
from gpu_notebook.emulator.analysis.schedule import Schedule
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction

THREAD_REGISTERS = "tid.x", "tid.y", "tid.z", "laneid"


class Spread:
    def __init__(
        self,
        function: Function,
        loops: Loops,
        registers: Collection[str] = THREAD_REGISTERS,
        divergent: Collection[Block] = (),
        differing: Collection[Instruction] = (),
    ) -> None:
        """`divergent` are blocks where the threads are known to part, and `differing` likewise."""
        self._registers, self._function = registers, function
        self.differing = set(differing)
        parting: set[Block] | None = set(divergent)
        while parting is not None:
            self.schedule = Schedule(function, parting)
            uneven = filter(self.schedule.is_divergent, loops.all)
            self._uneven_headers = {loop.header for loop in uneven}
            while self._grow():
                pass
            found = {block for block in function.blocks if self._parts(block)}
            parting = None if found <= parting else parting | found

    def _parts(self, block: Block) -> bool:
        return isinstance(block.end, nodes.Branch) and block.end.operands[0] in self.differing

    def _grow(self) -> bool:
        count = len(self.differing)
        for block in self._function.blocks:
            for value in (*block.phis, *block.body):
                if value not in self.differing and self._differs(value, block):
                    self.differing.add(value)
        return len(self.differing) > count

    def _differs(self, value: Instruction, block: Block) -> bool:
        match value:
            case nodes.Phi(sources) if any(self.schedule.meets_others(s, block) for s in sources):
                return True
            case ops.Keep(headers) if not self._uneven_headers.isdisjoint(headers):
                return True
            case ops.Special(register):
                return register in self._registers
            case ops.Address(region):
                return region.space is nodes.Space.LOCAL
            case ops.Load(is_volatile=False) | ops.Pure() | ops.Libm() | ops.Keep() | nodes.Phi():
                return not self.differing.isdisjoint(value.operands)
        return not isinstance(value, ops.Tallied)
