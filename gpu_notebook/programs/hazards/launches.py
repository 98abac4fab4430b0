"""What a launch touches: the arrays from its code, and the bytes from a dry run."""

from __future__ import annotations

import collections
from collections.abc import Iterable

from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.interface import Buffer, Struct
from gpu_notebook.emulator import modes
from gpu_notebook.programs.hazards import effects
from gpu_notebook.programs.hazards.effects import Effects, Use
from gpu_notebook.programs.hazards.parties import Access, Action
from gpu_notebook.programs.kernels import Kernel
from gpu_notebook.programs.launches import Launch
from gpu_notebook.programs.machines import Machines
from gpu_notebook.programs.memory import Allocation, Memory


class Launches:
    def __init__(self, memory: Memory, machines: Machines) -> None:
        self._memory, self._machines = memory, machines
        self._effects: dict[Kernel, Effects] = {}

    def uses(self, launch: Launch) -> dict[Allocation, Use]:
        found: dict[Allocation, Use] = collections.defaultdict(lambda: Use.READS)
        for key, use in self._effects_of(launch).uses.items():
            for allocation in self._allocations(launch, key):
                found[allocation] |= use
        return dict(found)

    def depends_on_data(self, launch: Launch) -> bool:
        return bool(self._effects_of(launch).data_dependent)

    def early(self, launch: Launch, arrays: Iterable[Allocation], machine: Machine) -> list[Access]:
        """Just before it runs on that machine."""
        touches = launch.launcher(machine).footprint(launch.arguments).touches
        by_address = {allocation.address: allocation for allocation in arrays}
        return [
            Access(Action(touch.op), by_address[touch.base], touch.ranges, touch.line)
            for touch in touches
            if touch.base in by_address
        ]

    def late(self, launch: Launch, arrays: Iterable[Allocation]) -> list[Access]:
        """When no kernel runs. Then only the accesses that no data decides are known."""
        found = self.early(launch, arrays, self._machines.first)
        unsure = self._effects_of(launch).data_dependent
        return [access for access in found if (access.line, access.action.value) not in unsure]

    def _effects_of(self, launch: Launch) -> Effects:
        kernel = launch.plan.kernel
        if kernel not in self._effects:
            function = kernel.function()
            mode = modes.CHECK if function.source.check else modes.TRIAL  # It is built already.
            tables = function.builds.for_shape(mode, launch.plan.shape).compiled.tables
            self._effects[kernel] = effects.of_kernel(tables.functions)
        return self._effects[kernel]

    def _allocations(self, launch: Launch, key: int | str | None) -> list[Allocation]:
        if isinstance(key, str):
            return [self._memory.variables[key]] if key in self._memory.variables else []
        given = list(launch.arguments) if key is None else [launch.arguments[key]]
        fields = [field for each in given if isinstance(each, Struct) for field in each.pointers]
        buffers = [each for each in given if isinstance(each, Buffer)]
        owners = map(self._memory.owner_of, buffers + [field.buffer for field in fields])
        return [owner for owner in owners if owner]
