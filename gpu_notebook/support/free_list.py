"""First-fit bookkeeping of the free parts of a range."""

from __future__ import annotations

import bisect


class FreeList:
    def __init__(self, size: int) -> None:
        self.size = size
        self._free = [(0, size)]  # Start and end of each gap, in order.

    @property
    def is_empty(self) -> bool:
        return self._free == [(0, self.size)]

    def take(self, size: int) -> int | None:
        for index, (start, end) in enumerate(self._free):
            if end - start >= size:
                if end - start > size:
                    self._free[index] = start + size, end
                else:
                    del self._free[index]
                return start
        return None

    def give_back(self, start: int, end: int) -> None:
        """Doing it twice in a row does no harm."""
        low = high = bisect.bisect(self._free, (start + 1,))
        if low and self._free[low - 1][1] >= end:
            return
        if low and self._free[low - 1][1] == start:
            low -= 1
            start = self._free[low][0]
        if high < len(self._free) and self._free[high][0] == end:
            end = self._free[high][1]
            high += 1
        self._free[low:high] = [(start, end)]

    def taken(self) -> list[tuple[int, int]]:
        """The start and end of each stretch between the gaps."""
        edges = [0, *(edge for gap in self._free for edge in gap), self.size]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def snapshot(self) -> FreeList:
        """A copy of the bookkeeping alone."""
        copy = FreeList(self.size)
        copy._free = list(self._free)
        return copy
