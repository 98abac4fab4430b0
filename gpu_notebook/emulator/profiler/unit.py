"""Probes for what only the source's own form shows, put in before anything is simplified."""

from __future__ import annotations

from gpu_notebook.emulator.llvm.model import Definition
from gpu_notebook.emulator.llvm.origins import UnitWithOrigins
from gpu_notebook.emulator.profiler import branches, flops


class ProfiledUnit(UnitWithOrigins):
    def definition(self, symbol: str) -> Definition:
        definition = super().definition(symbol)
        blocks = definition.blocks
        order = branches.in_order(blocks)
        flops.add_probes([blocks[label] for label in order])
        branches.add_probes({label: blocks[label] for label in order})
        return definition
