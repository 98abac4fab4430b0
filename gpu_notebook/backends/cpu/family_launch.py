"""Launching a kernel that has children, or is one. `children.py` runs those."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

from gpu_notebook.backends.cpu import (
    child_races,
    issued,
    scratch,
)
from gpu_notebook.backends.cpu.kernel import CompiledKernel
from gpu_notebook.backends.cpu.launch import CpuLaunch, count
from gpu_notebook.backends.cpu.profiling import Counter, Total
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    LaunchShape,
    PointerField,
    pointer_fields,
)
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator import modes
from gpu_notebook.emulator.modes import Mode
from gpu_notebook.support.integers import ceil_divide


class FamilyLaunch(CpuLaunch):
    """Launches of a kernel that has children or is one. They end when all descendants have."""

    _is_in_family = True

    def __init__(self, function: CompiledKernel, mode: Mode, shape: LaunchShape) -> None:
        super().__init__(function, mode, shape)
        self.parent = issued.Parent(function.signature.name, function.source, self.tables, shape)
        compiled = function.builds.for_shape(mode, shape).compiled
        resident = scratch.blocks_at_once(compiled, shape, function.source)
        self.waves = ceil_divide(math.prod(shape.grid), max(resident, 1))
        self._has_children = abi.Service.ISSUE in self.tables.services
        self._late: set[tuple[int | None, str]] | None = None if self._has_children else set()

    def __call__(self, arguments: Sequence[Argument], counter: Counter | None = None) -> None:
        if not self._observed(arguments):
            self.run(arguments)

    def run(self, arguments: Sequence[Argument], total: Total | None = None) -> None:
        """With a total, each grid is profiled."""
        function, start = self._function, time.perf_counter()
        fields = pointer_fields(arguments)
        for parameter, value in zip(function.signature.parameters, arguments, strict=True):
            if isinstance(value, Buffer):
                fields.append(PointerField(0, parameter.name, value, parameter.type.size))
        with function.machine.lock:
            function.family.run(self, arguments, fields, function.machine, total)
        self.seconds = time.perf_counter() - start

    def run_alone(self, arguments: Sequence[Argument], room: int) -> list[issued.Issued]:
        """It may launch `room` children. The caller holds the machine's lock."""
        function, machine = self._function, self._function.machine
        if self._needs_checker():
            return FamilyLaunch(function, modes.CHECK, self._shape).run_alone(arguments, room)
        if not self._has_children:
            super().__call__(arguments)
            return []
        machine.worker().mailbox.queue.room = room
        super().__call__(arguments)
        return list(issued.take(machine.worker().mailbox.queue, self.parent))

    def count_alone(
        self, arguments: Sequence[Argument], room: int, total: Total
    ) -> list[issued.Issued]:
        """The same, in a profile."""
        queue = self._function.machine.worker().mailbox.queue
        queue.room, queue.bytes = room, 0
        tables = count(self._function, self._shape, arguments, total)
        return list(issued.take(queue, self.parent._replace(tables=tables)))

    def late_accesses(self) -> set[tuple[int | None, str]]:
        if self._late is None:
            builds = self._function.builds
            mode = builds.mode if builds.mode.is_checked else modes.TRIAL  # It is built already.
            functions = builds.for_shape(mode, self._shape).compiled.tables.functions
            self._late = child_races.late_accesses(functions)
        return self._late

    def arrays(self, arguments: Sequence[Argument]) -> list[tuple[Buffer, bool]]:
        return [(buffer, True) for buffer, _ in super().arrays(arguments)]
