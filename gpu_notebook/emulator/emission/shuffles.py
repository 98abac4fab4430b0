"""Moving elements among vectors, by tables that are known beforehand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpu_notebook.emulator.types import Scalar


class Vector(NamedTuple):
    name: str
    length: int


class Shuffles:
    """A shuffle of shuffles becomes one of their sources. LLVM does not see that for long ones."""

    def __init__(self, emit: Callable[[str], str]) -> None:
        self._emit = emit
        self._origins: dict[str, list[tuple[Vector, int]]] = {}

    def pick(self, type: Scalar, sources: Sequence[Vector], indices: Sequence[int]) -> str:
        """The indices count through all the sources, which have one length."""
        length = sources[0].length
        wanted = [(sources[index // length], index % length) for index in indices]
        traced = [
            self._origins[source.name][at] if source.name in self._origins else (source, at)
            for source, at in wanted
        ]
        if len({source.length for source, _ in traced}) == 1:
            wanted = traced
        used = list(dict.fromkeys(source for source, _ in wanted))
        positions = [used.index(source) * source.length + at for source, at in wanted]
        whole = self.joined(type, used)
        name = self.shuffle(type, whole, "poison", positions)
        self._origins[name] = wanted
        return name

    def joined(self, type: Scalar, parts: Sequence[Vector]) -> Vector:
        """One after another, and then anything up to a power of two."""
        while len(parts) > 1:
            length = 2 * parts[0].length
            seconds = [*(part.name for part in parts[1::2]), "poison"]
            parts = [
                Vector(self.shuffle(type, first, second, range(length)), length)
                for first, second in zip(parts[::2], seconds, strict=False)
            ]
        return parts[0]

    def shuffle(self, type: Scalar, first: Vector, second: str, indices: Sequence[int]) -> str:
        vector = f"<{first.length} x {type}>"
        order = f"<{len(indices)} x i32> <{', '.join(f'i32 {index}' for index in indices)}>"
        return self._emit(f"shufflevector {vector} {first.name}, {vector} {second}, {order}")
