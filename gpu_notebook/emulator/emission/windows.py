"""Which accesses of a tuned build go through a window, and of which kind."""

from __future__ import annotations

from gpu_notebook.emulator.analysis.groups import Group, Groups
from gpu_notebook.emulator.analysis.walks import find_walk
from gpu_notebook.emulator.emission.groups import Interleaved, Scattered, Window
from gpu_notebook.emulator.emission.runs import MAX_SPACING
from gpu_notebook.emulator.emission.sites import Memory
from gpu_notebook.emulator.emission.walks import Walking
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Block, Instruction
from gpu_notebook.support.integers import next_power_of_two


def has_windows(memory: Memory) -> bool:
    """First builds, and kernels for tensor cores, have `wide.py` instead."""
    is_tuned = memory.tables.is_tuned and memory.vectors.count > 1
    return is_tuned and not any(isinstance(value, ops.Exchange) for value in memory.homes)


class Windows:
    def __init__(self, memory: Memory) -> None:
        self.of: dict[Instruction, Window] = {}
        self._walks: list[Walking] = []
        if has_windows(memory):
            groups = Groups(memory.facts, memory.demands)
            for group in groups.all:
                if window := _window(memory, groups, group):
                    self.of.update(dict.fromkeys(group.members, window))
                    self._walks += [window] if isinstance(window, Walking) else []

    def cross(self, source: Block, target: Block, mask: str) -> None:
        """Lanes take an edge between blocks."""
        for window in self._walks:
            window.cross(source, target, mask)


def _window(memory: Memory, groups: Groups, group: Group) -> Window | None:
    spacing, rest = divmod(memory.facts.shape(group.first.operands[0]).stride, group.size)
    has_several = len(group.members) > 1
    if spacing and abs(spacing) <= MAX_SPACING:
        fills_rows = spacing == group.length or (spacing > group.length and not group.stores)
        return (
            Interleaved(memory, group, spacing) if has_several and fills_rows and not rest else None
        )
    if walk := find_walk(groups, group):
        return Walking(memory, group, walk)
    return Scattered(memory, group, next_power_of_two(group.length)) if has_several else None
