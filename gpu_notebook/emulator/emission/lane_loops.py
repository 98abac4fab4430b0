"""Scalar code for each active lane in turn. Lanes' values pass through rows in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.types import BOOL, I8, Scalar


class Row:
    """A variable with an element for each lane. A flag takes a whole byte."""

    def __init__(self, vectors: Vectors, type: Scalar, vector: str = "zeroinitializer") -> None:
        self._vectors, self._writer, self._type = vectors, vectors.writer, type
        self._stored = I8 if type == BOOL else type
        self._slot = self._writer.slot(vectors.type(self._stored))
        self.write_all(vector)

    def write_all(self, vector: str) -> None:
        type, stored = map(self._vectors.type, (self._type, self._stored))
        self._writer.store(stored, self._cast("zext", type, vector, stored), self._slot)

    def read_all(self) -> str:
        type, stored = map(self._vectors.type, (self._type, self._stored))
        return self._cast("trunc", stored, self._writer.load(stored, self._slot), type)

    def write(self, lane: str, scalar: str) -> None:
        stored = self._cast("zext", self._type.name, scalar, self._stored.name)
        self._writer.store(self._stored.name, stored, self._element(lane))

    def read(self, lane: str) -> str:
        """It is volatile, or LLVM would take the element from a register, which is slower."""
        stored = self._writer.load(f"volatile {self._stored}", self._element(lane))
        return self._cast("trunc", self._stored.name, stored, self._type.name)

    def _cast(self, opcode: str, old: str, value: str, new: str) -> str:
        return value if old == new else self._writer.value(f"{opcode} {old} {value} to {new}")

    def _element(self, lane: str) -> str:
        return self._writer.value(f"getelementptr {self._stored}, ptr {self._slot}, i32 {lane}")


class Scalars:
    """Gives any one lane of each of some values."""

    def __init__(self, vectors: Vectors, values: Sequence[Lanes]) -> None:
        self._sources = [
            each.first if each.kind is Kind.UNIFORM else Row(vectors, each.type, vectors.full(each))
            for each in values
        ]

    def of(self, lane: str) -> list[str]:
        return [each if isinstance(each, str) else each.read(lane) for each in self._sources]


@contextmanager
def each_lane(vectors: Vectors, mask: str) -> Iterator[str]:
    """A loop over the lanes of a mask, which may be empty. Gives the lane's number."""
    writer, emit, word = vectors.writer, vectors.emit, vectors.mask_type
    left, again, after = writer.slot(word), writer.name("l"), writer.name("l")
    writer.store(word, mask, left)
    writer.jump(again)
    writer.start(again)
    rest = writer.load(word, left)
    writer.go_on_if(emit(f"icmp ne {word} {rest}, 0"), after, likely=False)
    yield emit(f"call i32 @llvm.cttz({vectors.mask_argument(rest)}, i1 true)")
    writer.store(word, without_first(vectors, rest), left)
    writer.jump(again)
    writer.start(after)


def without_first(vectors: Vectors, mask: str) -> str:
    word = vectors.mask_type
    return vectors.emit(f"and {word} {mask}, {vectors.emit(f'sub {word} {mask}, 1')}")
