"""Checked loads, stores and atomics: which file emits each."""

from __future__ import annotations

from gpu_notebook.emulator.emission import atomics, moves
from gpu_notebook.emulator.emission.lanes import Lanes
from gpu_notebook.emulator.emission.sites import AccessSite, Memory
from gpu_notebook.emulator.ir import ops


def emit(memory: Memory, value: ops.Access, operands: list[Lanes], mask: str) -> Lanes | None:
    site = AccessSite(memory, value, operands, mask)
    if memory.tables.is_checked:
        return site.by_runtime()
    if isinstance(value, ops.Atomic):
        return atomics.emit(site)
    return moves.emit(site)
