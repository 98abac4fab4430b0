"""Scalar code for each active lane in turn. Lanes' values pass through rows in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.types import Scalar


class Row:
    """A variable with an element for each lane."""

    def __init__(self, vectors: Vectors, type: Scalar, vector: str = "zeroinitializer") -> None:
        self._writer, self._type, self._vector = vectors.writer, type, vectors.type(type)
        self._slot = self._writer.slot(self._vector)
        self.write_all(vector)

    def write_all(self, vector: str) -> None:
        self._writer.store(self._vector, vector, self._slot)

    def read_all(self) -> str:
        return self._writer.load(self._vector, self._slot)

    def write(self, lane: str, scalar: str) -> None:
        self._writer.store(self._type.name, scalar, self._element(lane))

    def read(self, lane: str) -> str:
        """It is volatile, or LLVM would take the element from a register, which is slower."""
        return self._writer.load(f"volatile {self._type}", self._element(lane))

    def _element(self, lane: str) -> str:
        return self._writer.value(f"getelementptr {self._type}, ptr {self._slot}, i32 {lane}")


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
