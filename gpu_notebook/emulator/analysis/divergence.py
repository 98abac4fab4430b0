"""The shape of every value in a function, and the schedule that goes with those.

Each depends on the other: a branch on a varying value parts the lanes, and a phi at which parted
lanes meet is varying. So both are refined until neither changes.

For `int v = 0; if (t < n) v = *a; a[1] = v;` it finds

      %3: i1 = compare slt %2, %1          ; varying
      branch %3, b1, b2                    ; divergent
    b1:
      %4: i32 = load %0 [alignment=4]      ; in a
      jump b2
    b2:
      %5: i32 = phi %4 from b1, 0 from b0  ; varying
"""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import WARP, Warp
from gpu_notebook.emulator.analysis import shapes
from gpu_notebook.emulator.analysis.alignment import WIDEST_ACCESS
from gpu_notebook.emulator.analysis.gang import MAX_THREADS, Gang
from gpu_notebook.emulator.analysis.loops import Loops
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.analysis.schedule import Schedule
from gpu_notebook.emulator.analysis.shapes import UNIFORM, VARYING, Kind, Shape
from gpu_notebook.emulator.analysis.spread import Spread
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Function, Instruction, Region, Value
from gpu_notebook.emulator.types import NO_VALUE
from gpu_notebook.support.integers import next_power_of_two, round_up


def lane_bytes(region: Region) -> int:
    """How far apart the lanes' copies of a local lie, unless they are interleaved.

    Each copy is aligned for any access that it can hold.
    """
    size = max(region.size or 0, 1)
    return round_up(size, max(region.alignment, min(next_power_of_two(size), WIDEST_ACCESS)))


class Divergence:
    def __init__(self, function: Function, loops: Loops, gang: Gang) -> None:
        self.function, self.loops, self.gang = function, loops, gang
        self.pointers = Pointers(function)
        self.schedule = Schedule(function, ())
        self._divergent_headers: set[Block] = set()  # Of loops that lanes leave at different times.
        self._shapes: dict[Instruction, Shape] = {}
        self._spread: Spread | None = None  # Between the gang's vectors, if it has several.
        while gang.lanes > 1 and self._refine():
            pass

    def shape(self, value: Value) -> Shape:
        if isinstance(value, Constant):
            return shapes.of_constant(value)
        return self._shapes.get(value, UNIFORM)

    def differs_by_vector(self, value: Instruction) -> bool:
        """Whether each of the gang's vectors must run it for itself."""
        return self._spread is None or value in self._spread.differing

    def is_blended(self, keep: ops.Keep) -> bool:
        return not self._divergent_headers.isdisjoint(keep.headers)

    def describe(self, value: Instruction) -> str:
        """What was found, as a comment for the printer."""
        if isinstance(value, ops.Access):
            region = self.pointers.region(value)
            return f"in {region.name}" if region else "in a region that is looked up"
        if isinstance(value, nodes.Branch):
            return "divergent" if self.shape(value.operands[0]) == VARYING else "uniform"
        return "" if value.type == NO_VALUE else str(self.shape(value))

    def _refine(self) -> bool:
        """One round. Shapes start from the best that is possible, and only get worse."""
        changed = False
        for block in self.function.blocks:
            for value in (*block.phis, *block.body):
                old, new = self._shapes.get(value), self._of(value, block)
                if old is not None and new != old and not _is_widening(old, new):
                    new = shapes.meet([old, new])
                changed |= new != old
                self._shapes[value] = new
        divergent = {
            block
            for block in self.function.blocks
            if isinstance(block.end, nodes.Branch) and self.shape(block.end.operands[0]) == VARYING
        }
        if len(self.gang.vectors) > 1:
            counts = {"tid.x": self.gang.across, "tid.y": self.gang.down}
            registers = [register for register, count in counts.items() if count > 1]
            self._spread = Spread(self.function, self.loops, registers, divergent)
            divergent = set(self._spread.schedule.divergent)
        if len(divergent) > len(self.schedule.divergent):
            self.schedule = Schedule(self.function, divergent)
            loops = filter(self.schedule.is_divergent, self.loops.all)
            self._divergent_headers |= {loop.header for loop in loops}
            return True
        return changed

    def _of(self, value: Instruction, block: Block) -> Shape:
        operands = [self.shape(operand) for operand in value.operands]
        match value:
            case nodes.Phi(sources) if any(self.schedule.meets_others(s, block) for s in sources):
                return VARYING
            case nodes.Phi():
                known = [v for v in value.operands if isinstance(v, Constant) or v in self._shapes]
                return shapes.meet([self.shape(operand) for operand in known])
            case ops.Special(register):
                return self._of_special(register)
            case ops.Address(region) if self._is_spread(region):
                return Shape(Kind.LINEAR, lane_bytes(region))
            case ops.Load():
                is_own = self.pointers.region(value) in self.pointers.interleaved
                return UNIFORM if operands[0].kind is Kind.UNIFORM and not is_own else VARYING
            case ops.Atomic() | ops.Print() | ops.Exchanged() | ops.Service() | ops.Call():
                return VARYING
            case ops.Keep():
                return VARYING if self.is_blended(value) else operands[0]
            case ops.Warp():
                return UNIFORM if _agrees(value, operands) else VARYING
        return shapes.of_arithmetic(value, operands, self.gang.lanes)

    def _is_spread(self, region: Region) -> bool:
        return region.space is nodes.Space.LOCAL and region not in self.pointers.interleaved

    def _of_special(self, name: str) -> Shape:
        zeros = self.gang.lanes.bit_length() - 1
        if name == "laneid":
            return Shape(Kind.LINEAR, 1, zeros, WARP - 1)
        if name.startswith("tid") and not self.gang.in_rows:
            return VARYING
        if name == "tid.x":
            return Shape(Kind.LINEAR, 1, zeros, MAX_THREADS - 1)
        if "tid" in name:
            fills_gangs = name == "ntid.x" and self.gang.needs_whole_warps
            return Shape(Kind.UNIFORM, 0, zeros if fills_gangs else 0, MAX_THREADS)
        return UNIFORM


def _is_widening(old: Shape, new: Shape) -> bool:
    """The first round sees a counter's first value only, with which an index may not wrap."""
    return old.kind is Kind.LINEAR and new.kind is Kind.WIDENED


def _agrees(warp: ops.Warp, operands: list[Shape]) -> bool:
    """Whether a warp operation gives all its lanes the same."""
    if warp.operation is Warp.IDX:
        whole_warp = warp.operands[3] == Constant(warp.type, WARP - 1)
        return whole_warp and operands[2].kind is Kind.UNIFORM
    if warp.operation is Warp.BALLOT:
        return operands[0].kind is Kind.UNIFORM
    return warp.operation in (Warp.ACTIVE, Warp.SYNC)
