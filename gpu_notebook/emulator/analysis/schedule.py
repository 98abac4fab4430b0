"""The way through a kernel's blocks for threads in lockstep.

Blocks run in their order, each for the lanes of a mask. When lanes part at a branch, all are
parked at their targets, and the earliest block that may have lanes runs next. A block that turns
out to have none passes control on in the same way. A branch on which all lanes agree stays a
branch, so code that never diverges pays nothing.

In `if (t < n) A; else B; C;`, lanes may be parked at B while A runs, and at C while B runs. All
three are guarded by a test for lanes. With `n < 9` for the condition, none is parked or guarded.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from gpu_notebook.emulator.analysis.loops import Loop
from gpu_notebook.emulator.ir import graph
from gpu_notebook.emulator.ir.nodes import Block, Function


class Schedule:
    def __init__(self, function: Function, divergent: Collection[Block]) -> None:
        self.divergent = divergent  # The blocks whose branches lanes may disagree on.
        self.position = {block: index for index, block in enumerate(function.blocks)}
        # Where other lanes may be parked while a block runs.
        self.parked: dict[Block, set[Block]] = {block: set() for block in function.blocks}
        self.guarded: set[Block] = set()  # Blocks that control may reach with no lanes.
        previous, size = -1, 0
        while size != previous:  # The sets only grow.
            for block in function.blocks:
                self._propagate(block)
            previous, size = size, len(self.guarded) + sum(map(len, self.parked.values()))

    def next(self, block: Block, targets: Iterable[Block] = ()) -> Block | None:
        """What runs after lanes went from `block` to `targets`. None if all have returned."""
        return min(self._pending(block, targets), key=self.position.__getitem__, default=None)

    def meets_others(self, source: Block, target: Block) -> bool:
        """Whether lanes that take this edge may find others waiting at its end."""
        return target in self.parked[source]

    def is_divergent(self, loop: Loop) -> bool:
        """Whether lanes may leave the loop in different rounds."""
        return any(not self.parked[latch].isdisjoint(loop.exits()) for latch in loop.latches)

    def after_returns(self) -> set[Block]:
        """The blocks that some lanes may run when others have returned."""
        later: list[Block] = []
        for block, parked in self.parked.items():
            returns = not block.successors or any(b.only_returns for b in block.successors)
            if returns and (parked or block in self.divergent):
                later += [*parked, *block.successors]
        return graph.reachable(later, graph.successors)

    def _pending(self, block: Block, targets: Iterable[Block]) -> set[Block]:
        return self.parked[block] | {target for target in targets if not target.only_returns}

    def _propagate(self, block: Block) -> None:
        if block in self.divergent:
            self.guarded.update(block.successors)
            choices = [block.successors]
        else:
            choices = [[successor] for successor in block.successors]
        if block in self.guarded or block.pauses or not choices:
            choices.append([])
        for targets in choices:
            following = self.next(block, targets)
            if following is not None:
                left = self._pending(block, targets) - {following}
                self.parked[following] |= left
                self.guarded |= left
