"""Probes for what only the source's own form shows, put in before anything is simplified."""

from __future__ import annotations

from gpu_notebook.emulator.profiling import branches, flops
from gpu_notebook.emulator.reading.model import Definition
from gpu_notebook.emulator.reading.origins import UnitWithOrigins


class ProfiledUnit(UnitWithOrigins):
    def definition(self, symbol: str) -> Definition:
        definition = super().definition(symbol)
        blocks = definition.blocks
        order = branches.in_order(blocks)
        flops.add_probes([blocks[label] for label in order])
        branches.add_probes({label: blocks[label] for label in order})
        return definition
