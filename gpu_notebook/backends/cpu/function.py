"""The `cpu` device's functions: launching, timing and profiling a kernel."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from gpu_notebook.backends.counts import Choice, Counted
from gpu_notebook.backends.cpu.family_launch import FamilyLaunch
from gpu_notebook.backends.cpu.kernel import CompiledKernel
from gpu_notebook.backends.cpu.launch import CpuLaunch, count
from gpu_notebook.backends.cpu.profiling import Total
from gpu_notebook.backends.interface import Argument, LaunchShape

_MAX_SHAPES = 64


class CpuFunction(CompiledKernel):
    def launcher(self, shape: LaunchShape) -> CpuLaunch:
        key = type(shape), shape
        if (launch := self._launches.get(key)) is None:
            if len(self._launches) >= _MAX_SHAPES:
                self._launches.clear()
            mode = self.builds.mode
            launch = self.grid(shape) if self._has_children else CpuLaunch(self, mode, shape)
            self._launches[key] = launch
        return launch

    @functools.cached_property
    def _launches(self) -> dict[object, CpuLaunch]:
        """Making one takes several times as long as a brief launch."""
        return {}

    def grid(self, shape: LaunchShape) -> FamilyLaunch:
        return FamilyLaunch(self, self.builds.mode, shape)

    def time(self, shape: LaunchShape, arguments: Sequence[Argument]) -> float:
        launch = self.launcher(shape)
        with self.machine.lock, self._leaving_heap():
            launch(arguments)
            return launch.seconds

    def profile(self, shape: LaunchShape, arguments: Sequence[Argument], chosen: Choice) -> Counted:
        with self._leaving_heap():
            return self.counted(shape, arguments, chosen)

    def counted(self, shape: LaunchShape, arguments: Sequence[Argument], chosen: Choice) -> Counted:
        total = Total(chosen, Counted({}, [], {}, {}))
        if self._has_children:
            self.grid(shape).run(arguments, total)
        else:
            count(self, shape, arguments, total)
        return total.counted

    def _leaving_heap(self) -> AbstractContextManager[None]:
        """As it is, since the caller restores the arrays and variables that point there."""
        heap = self.machine.device_heap
        return heap.restoring() if self.builds.usual.tables.follows_pointers else nullcontext()
