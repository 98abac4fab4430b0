"""Votes and shuffles of a warp in lockstep, whose lanes are those of one vector.

They give what `runtime/lanes.h` does, which serves where the code here would be long or slow.
"""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import WARP, Warp
from gpu_notebook.emulator.analysis.shapes import Kind, Shape
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.emission.shuffles import Shuffles, Vector
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Constant
from gpu_notebook.emulator.types import BOOL, I32
from gpu_notebook.toolchain.clang import Target

_WORDS = f"<{WARP} x i32>"
_MOVES = {Warp.UP: "sub", Warp.DOWN: "add", Warp.BFLY: "xor"}


class Warps:
    def __init__(self, vectors: Vectors, target: Target, is_tuned: bool) -> None:
        self._vectors, self._emit = vectors, vectors.emit
        self._target, self._is_tuned = target, is_tuned

    def emit(self, warp: ops.Warp, shape: Shape, operands: list[Lanes], mask: str) -> Lanes | None:
        """Gives the result, if there is one."""
        match warp.operation, warp.operands:
            case Warp.SYNC, _:
                return None  # The lanes are together already.
            case Warp.ACTIVE, _:
                return Lanes(I32, shape, (mask,))
            case Warp.BALLOT, _:
                return self._ballot(shape, operands[0], operands[1], mask)
            case Warp.IDX, _ if shape.kind is Kind.UNIFORM:
                lane = self._emit(f"and i32 {operands[2].first}, {WARP - 1}")
                element = f"extractelement {_WORDS} {self._offered(operands[1], mask)}, i32 {lane}"
                return Lanes(I32, shape, (self._emit(element),))
            case operation, [_, _, Constant(_, b), Constant(_, c)]:
                offered = Vector(self._offered(operands[1], mask), WARP)
                sources = [_source(operation, lane, b, c) for lane in range(WARP)]
                return varying(I32, Shuffles(self._emit).pick(I32, [offered], sources))
            case operation, [_, _, _, _] if self._is_tuned and self._target.has("avx2"):
                indices = self._sources(operation, *map(self._vectors.full, operands[2:]))
                return varying(I32, self._permute(self._offered(operands[1], mask), indices))
        self._vectors.hand_over(("offsets", "values", "others", "thirds"), operands)
        self._vectors.writer.call("void", "warp", f"i32 {warp.operation.value}", f"i32 {mask}")
        return self._vectors.take_back(I32, shape, mask)

    def _ballot(self, shape: Shape, members: Lanes, value: Lanes, mask: str) -> Lanes:
        vectors, emit = self._vectors, self._emit
        flags = emit(f"icmp ne {_WORDS} {vectors.full(value)}, zeroinitializer")
        votes = vectors.active_where(varying(BOOL, flags), mask)
        if shape.kind is Kind.UNIFORM:
            return Lanes(I32, shape, (emit(f"and i32 {votes}, {members.first}"),))
        return varying(I32, self._binary("and", vectors.splat(I32, votes), vectors.full(members)))

    def _offered(self, value: Lanes, mask: str) -> str:
        """A lane that takes no part gives zero."""
        return self._vectors.blend(mask, _WORDS, self._vectors.full(value), "zeroinitializer")

    def _binary(self, opcode: str, left: str, right: str | int) -> str:
        right = f"splat (i32 {right})" if isinstance(right, int) else right
        return self._emit(f"{opcode} {_WORDS} {left}, {right}")

    def _sources(self, operation: Warp, b: str, c: str) -> str:
        """As `_source`, for all lanes."""
        binary, lane = self._binary, self._vectors.steps(I32, 1)
        segment, b = binary("and", binary("lshr", c, 8), WARP - 1), binary("and", b, WARP - 1)
        first, within = binary("and", lane, segment), binary("xor", segment, WARP - 1)
        last = binary("or", first, binary("and", c, within))
        if operation is Warp.IDX:
            source = binary("or", first, binary("and", b, within))
        else:
            source = binary(_MOVES[operation], lane, b)
        is_inside = binary("icmp sge" if operation is Warp.UP else "icmp sle", source, last)
        return self._emit(f"select <{WARP} x i1> {is_inside}, {_WORDS} {source}, {_WORDS} {lane}")

    def _permute(self, values: str, indices: str) -> str:
        """LLVM has no shuffle by computed indices, so this uses x86's, on each register."""
        shuffles, width = Shuffles(self._emit), self._target.vector_bytes // I32.size
        tables, picks = (
            [
                shuffles.pick(I32, [Vector(whole, WARP)], range(start, start + width))
                for start in range(0, WARP, width)
            ]
            for whole in (values, self._emit(f"freeze {_WORDS} {indices}"))
        )
        look_up = self._in_two_registers if len(tables) == 2 else self._in_registers_of_eight
        return shuffles.joined(I32, [Vector(look_up(tables, pick), width) for pick in picks]).name

    def _in_two_registers(self, tables: list[str], pick: str) -> str:
        arguments = ", ".join(f"<16 x i32> {name}" for name in (tables[0], pick, tables[1]))
        return self._emit(f"call <16 x i32> @llvm.x86.avx512.vpermi2var.d.512({arguments})")

    def _in_registers_of_eight(self, tables: list[str], pick: str) -> str:
        emit, type = self._emit, "<8 x i32>"
        if len(tables) == 1:
            return emit(f"call {type} @llvm.x86.avx2.permd({type} {tables[0]}, {type} {pick})")
        half = len(tables) // 2
        low, high = (self._in_registers_of_eight(x, pick) for x in (tables[:half], tables[half:]))
        bit = emit(f"and {type} {pick}, splat (i32 {8 * half})")
        is_high = emit(f"icmp ne {type} {bit}, zeroinitializer")
        return emit(f"select <8 x i1> {is_high}, {type} {high}, {type} {low}")


def _source(operation: Warp, lane: int, b: int, c: int) -> int:
    """The lane that a shuffle reads, as `source_lane` in the runtime explains."""
    segment, b = (c >> 8) % WARP, b % WARP
    first = lane & segment
    last = first | (c % WARP & ~segment)
    if operation is Warp.UP:
        return lane - b if lane - b >= last else lane
    source = {Warp.DOWN: lane + b, Warp.BFLY: lane ^ b, Warp.IDX: first | (b & ~segment)}[operation]
    return source if source <= last else lane
