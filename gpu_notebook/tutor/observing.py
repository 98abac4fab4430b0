"""`gn.profile`: the profiles of the launches in a block of code, whichever library makes them."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gpu_notebook.backends.counts import Choice, Counted
from gpu_notebook.backends.interface import Function, LaunchShape
from gpu_notebook.backends.selection import resolve
from gpu_notebook.tutor import profiling
from gpu_notebook.tutor.profile import Profile

MAX_PROFILES = 16

_active: list[_Observer] = []  # The innermost last.


class _Observer:
    def __init__(self) -> None:
        self.profiles: list[Profile] = []
        self.has_left_out = False
        self._seen: set[tuple[Function, LaunchShape]] = set()

    def wants(self, function: Function, shape: LaunchShape) -> bool:
        if (function, shape) in self._seen:
            return False
        if len(self._seen) >= MAX_PROFILES:
            self.has_left_out = True
            return False
        self._seen.add((function, shape))
        return True

    def take(self, name: str, source: str, shape: LaunchShape, counted: Counted) -> None:
        self.profiles.append(profiling.summary(name, source, "cpu", shape, Choice(0, 0), counted))


@contextmanager
def profile(show: bool = True) -> Iterator[list[Profile]]:
    """Profile the kernels that a `with` block launches on `cpu`, and give a list of the Profiles.

    They may be ours, or under `gn.emulate` those of CuPy, Numba or PyCUDA. The launches do their
    work as usual. Only a kernel's first at each shape is profiled, up to 16 in all. The block's end
    shows the profiles, unless `show` is false.
    """
    cpu, observer = resolve("cpu"), _Observer()
    try:
        _active.append(observer)
        cpu.observe(observer)
        yield observer.profiles
    finally:
        _active.remove(observer)
        cpu.observe(_active[-1] if _active else None)
    if show:
        _show(observer)


def _show(observer: _Observer) -> None:
    ipython = sys.modules.get("IPython")
    is_notebook = ipython is not None and ipython.get_ipython() is not None
    for each in observer.profiles:
        (ipython.display.display if ipython and is_notebook else print)(each)
    if not observer.profiles:
        print("There is no profile: no kernel of yours was launched on cpu.")
    if observer.has_left_out:
        print(f"Only the first {MAX_PROFILES} kernels and shapes were profiled.")
