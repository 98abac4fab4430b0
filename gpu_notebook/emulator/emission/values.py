"""Where values are kept between blocks."""

from __future__ import annotations

from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, literal
from gpu_notebook.emulator.emission.places import Places
from gpu_notebook.emulator.ir.nodes import Constant, Instruction, Invariant, Value

Slot = tuple[str, str]  # An LLVM type, and the variable.


class Values:
    """A value that outlives its block has slots, since a block may be skipped or resumed."""

    def __init__(
        self, vectors: Vectors, facts: Divergence, places: Places, first: Values | None
    ) -> None:
        """`first` is for the gang's first vector, which keeps what they all have in common."""
        self._vectors, self._facts, self._places, self._first = vectors, facts, places, first
        self._writer = vectors.writer
        self._in_block: dict[Instruction, Lanes] = {}
        phis = [phi for block in facts.function.blocks for phi in block.phis]
        distant = [use.value for use in facts.function.distant_uses()]
        self.slots: dict[Instruction, list[Slot]] = {}
        for value in (*phis, *distant):
            is_own = first is None or facts.differs_by_vector(value)
            if is_own and value not in self.slots and not isinstance(value, Invariant):
                types = vectors.part_types(value.type, facts.shape(value))
                self.slots[value] = [(type, self._writer.slot(type)) for type in types]

    def start_block(self) -> None:
        self._in_block = {}

    def get(self, value: Value) -> Lanes:
        shape = self._facts.shape(value)
        if isinstance(value, Constant):
            return Lanes(value.type, shape, (literal(value),))
        if self._first and not self._facts.differs_by_vector(value):
            return self._first.get(value)
        if isinstance(value, Invariant):
            return self._places.invariant(value)
        if value not in self._in_block:
            parts = tuple(self._writer.load(*slot) for slot in self.slots[value])
            self._in_block[value] = Lanes(value.type, shape, parts)
        return self._in_block[value]

    def define(self, value: Instruction, lanes: Lanes) -> None:
        self._in_block[value] = lanes
        if value in self.slots:
            self.assign(value, lanes)

    def assign(self, value: Instruction, lanes: Lanes, only: str | None = None) -> None:
        """Write a phi or a keep. With the mask `only`, the other lanes stay as they are."""
        parts = self._vectors.reshaped(lanes, self._facts.shape(value)).parts
        for (type, slot), part in zip(self.slots[value], parts, strict=True):
            if only is not None:
                part = self._vectors.blend(only, type, part, self._writer.load(type, slot))
            self._writer.store(type, part, slot)
