"""The instructions of one of a gang's vectors."""

from __future__ import annotations

from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission import accesses, exchanges
from gpu_notebook.emulator.emission.arithmetic import compute
from gpu_notebook.emulator.emission.effects import Effects
from gpu_notebook.emulator.emission.guesses import compute_varying
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.emission.places import Places
from gpu_notebook.emulator.emission.shuffles import Shuffles
from gpu_notebook.emulator.emission.sites import AccessSite, Memory
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.emission.values import Values
from gpu_notebook.emulator.emission.warps import Warps
from gpu_notebook.emulator.emission.wide import WideAccesses
from gpu_notebook.emulator.emission.windows import Windows
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Function, Instruction
from gpu_notebook.toolchain.clang import Target


class Instructions:
    """What a gang's vectors have in common is left to the `first`."""

    def __init__(
        self,
        vectors: Vectors,
        facts: Divergence,
        functions: list[Function],
        tables: Tables,
        target: Target,
        first: Instructions | None,
    ) -> None:
        self._vectors, self._facts, writer = vectors, facts, vectors.writer
        self.places = Places(writer, facts, tables, facts.function is functions[0])
        self.values: Values = Values(vectors, facts, self.places, first.values if first else None)
        self.effects = Effects(vectors, tables, functions)
        self.memory: Memory = Memory(vectors, facts, self.places, self.values, tables, target)
        if first:
            self.memory.definitions = first.memory.definitions
        shuffles = Shuffles(writer.value)
        self._wide = WideAccesses(self.memory, shuffles)
        self._warps = Warps(vectors, target, tables.is_tuned)
        self.windows = Windows(self.memory)
        self.exchanges = exchanges.Exchanges(vectors, shuffles, self.effects.fail)

    def emit(self, value: Instruction, mask: str) -> None:
        """Only in a gang of several vectors can the mask be empty."""
        operands = [self.values.get(operand) for operand in value.operands]
        if len(self._facts.gang.vectors) > 1 and self._needs_a_lane(value, operands):
            result = self._unless_idle(value, operands, mask)
        else:
            result = self._emit(value, operands, mask)
        if result is not None:
            self.values.define(value, result)

    def _needs_a_lane(self, value: Instruction, operands: list[Lanes]) -> bool:
        """A load for all lanes at once is checked as if one of them were active."""
        if isinstance(value, ops.Load) and self._facts.differs_by_vector(value):
            return operands[0].kind is Kind.UNIFORM
        return isinstance(value, ops.Store | ops.Atomic)

    def _emit(self, value: Instruction, operands: list[Lanes], mask: str) -> Lanes | None:
        shape = self._facts.shape(value)
        if isinstance(value, ops.Pure) and shape.kind is Kind.VARYING:
            return compute_varying(self._vectors, value, operands, mask)
        if isinstance(value, ops.Pure):
            return compute(self._vectors, value, shape, operands)
        if isinstance(value, ops.Access) and value in self.windows.of:
            return self.windows.of[value].emit(AccessSite(self.memory, value, operands, mask))
        if isinstance(value, ops.Access) and value in self._wide.runs:
            return self._wide.emit(value, operands, mask)
        if isinstance(value, ops.Access):
            return accesses.emit(self.memory, value, operands, mask)
        if isinstance(value, exchanges.OPERATIONS):
            return self.exchanges.emit(value, operands, mask)
        if isinstance(value, ops.Warp):
            return self._warps.emit(value, shape, operands, mask)
        if isinstance(value, ops.Keep):
            self.values.assign(value, operands[0], mask if self._facts.is_blended(value) else None)
            return None
        return self.effects.emit(value, shape, operands, mask)

    def _unless_idle(self, value: Instruction, operands: list[Lanes], mask: str) -> Lanes | None:
        vectors, writer = self._vectors, self._vectors.writer
        before, after = writer.label, writer.name("l")
        writer.go_on_if(writer.value(f"icmp ne {vectors.mask_type} {mask}, 0"), after)
        result = self._emit(value, operands, mask)
        incoming = result and f"[{result.first}, {writer.label}]"
        writer.jump(after)
        writer.start(after)
        if result is None:
            return None
        (type,) = vectors.part_types(result.type, result.shape)
        phi = f"phi {type} {incoming}, [zeroinitializer, {before}]"
        return result._replace(parts=(writer.value(phi),))
