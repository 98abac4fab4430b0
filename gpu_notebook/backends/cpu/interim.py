"""The runtime while the build cache has none.

Optimising it takes over a second, and compiling it takes a tenth of that. So a worker starts with
an unoptimised one, and changes to the other between two launches, when that is ready or needed.
"""

from __future__ import annotations

from gpu_notebook.emulator.runtime import library
from gpu_notebook.toolchain import clang

# Launches that have taken so long are real work, or are being timed, and wait for the other.
_MAX_SECONDS = 0.02


class Interim:
    """Making it starts the unoptimised build. Dropping it stops both."""

    def __init__(self, target: clang.Target) -> None:
        self.optimised = library.planned(target)
        self._unoptimised = library.planned(target, clang.UNOPTIMISED)
        self._unoptimised.start()
        self.seconds = 0.0  # Of the launches that it has served, and of one that looks long.

    @property
    def is_over(self) -> bool:
        return self.seconds > _MAX_SECONDS or self.optimised.is_done

    def runtime(self) -> bytes:
        """The other build starts only now, so that the first cell has had the cores."""
        code = self._unoptimised.result()
        self.optimised.start()
        return code
