"""When a kernel's sizes are compiled in, which removes most checks of its indices.

That makes a kernel up to four times as fast, but serves no other sizes. Most kernels only ever get
one set, so the first large call has them compiled in at once, in place of code for any sizes. Other
large sizes must come often to earn a build. A small call's time is all Python's.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.translation.kernel import Translation
from gpu_notebook.tensors.storage import Shape

_CALLS_TO_FIX = 20
_MAX_SIZES = 64  # That it counts the calls of.
_LARGE = 1 << 16  # Reads, roughly.


class SizeCounts:
    """The calls of one translation."""

    def __init__(self, kernel: Translation) -> None:
        statements = ir.walk(kernel.builder.body)
        self._has_loops = any(isinstance(statement, ir.Repeat) for statement in statements)
        self._calls = collections.Counter[tuple[Shape, ...]]()

    def are_due(self, output: Shape, shapes: Sequence[Shape], repeats: bool) -> bool:
        """Counts a call with arrays of those shapes. One that `repeats` will come often."""
        sizes = output, *shapes
        if not (repeats or sizes in self._calls):
            if not self._would_gain(output, shapes):
                return False
            repeats = not self._calls
        if sizes in self._calls or len(self._calls) < _MAX_SIZES:
            self._calls[sizes] += _CALLS_TO_FIX if repeats else 1
        return self._calls[sizes] >= _CALLS_TO_FIX

    def _would_gain(self, output: Shape, shapes: Sequence[Shape]) -> bool:
        """A loop is taken to walk the longest axis. Without one, a row's checks cost nothing."""
        lengths = [length for shape in shapes for length in shape]
        if self._has_loops:
            return math.prod(output) * max(lengths, default=0) >= _LARGE
        return any(len(shape) > 1 for shape in shapes) and math.prod(output) >= _LARGE
