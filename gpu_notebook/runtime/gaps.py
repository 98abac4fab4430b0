"""First-fit bookkeeping of the free parts of a range."""

from __future__ import annotations

import bisect


class Gaps:
    def __init__(self, size: int) -> None:
        self.size = size
        self._free = [(0, size)]  # Start and end of each gap, in order.

    @property
    def is_empty(self) -> bool:
        return self._free == [(0, self.size)]

    def take(self, size: int) -> int | None:
        for index, (start, end) in enumerate(self._free):
            if end - start >= size:
                self._free[index : index + 1] = [(start + size, end)] if end - start > size else []
                return start
        return None

    def give_back(self, start: int, end: int) -> None:
        low = high = bisect.bisect(self._free, (start, end))
        if low and self._free[low - 1][1] == start:
            low -= 1
            start = self._free[low][0]
        if high < len(self._free) and self._free[high][0] == end:
            end = self._free[high][1]
            high += 1
        self._free[low:high] = [(start, end)]
