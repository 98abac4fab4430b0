"""How far into each of a program's allocations anything may have written.

A trial sees poison beyond that. To put real poison there would slow each allocation, and change the
results of a program that counts on zeros.
"""

from __future__ import annotations

from weakref import ref

from gpu_notebook.backends.interface import Buffer


class Fills:
    def __init__(self) -> None:
        # By address, for those that are not full. The address may since have gone to another.
        self.partial: dict[int, tuple[ref[Buffer], int]] = {}

    def allocated(self, buffer: Buffer) -> None:
        self.partial[buffer.address] = ref(buffer), 0

    def filled(self, buffer: Buffer, end: int) -> None:
        """Something is about to write it, up to that offset."""
        if end >= buffer.nbytes:
            self.partial.pop(buffer.address, None)
        elif end > self.end(buffer):
            self.partial[buffer.address] = ref(buffer), end

    def end(self, buffer: Buffer) -> int:
        """The offset from which it has never been written."""
        known, end = self.partial.get(buffer.address, (None, 0))
        return end if known is not None and known() is buffer else buffer.nbytes
