"""What a launch touches: the arrays from its code, and the bytes from a dry run."""

from __future__ import annotations

import collections
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.interface import Buffer, pointer_fields
from gpu_notebook.emulator import modes
from gpu_notebook.programs.hazards import effects
from gpu_notebook.programs.hazards.effects import Effects, Use
from gpu_notebook.programs.hazards.parties import Access, Action, Party
from gpu_notebook.programs.kernels import Kernel
from gpu_notebook.programs.launches import Launch
from gpu_notebook.programs.machines import Machines
from gpu_notebook.programs.memory import Array, Memory


class Seen(NamedTuple):
    accesses: list[Access]
    is_complete: bool


class Launches:
    def __init__(self, memory: Memory, machines: Machines) -> None:
        self._memory, self._machines = memory, machines
        self._effects: dict[Kernel, Effects] = {}

    def uses(self, launch: Launch) -> dict[Array, Use]:
        found: dict[Array, Use] = collections.defaultdict(lambda: Use.READS)
        for key, use in self._effects_of(launch).uses.items():
            for array in self._arrays(launch, key):
                found[array] |= use
        return dict(found)

    def depends_on_data(self, launch: Launch) -> bool:
        return bool(self._effects_of(launch).data_dependent)

    def early(self, party: Party, machine: Machine) -> Seen:
        """Just before it runs on that machine."""
        return self._dry_run(party, machine, 1, is_late=False)

    def late(self, party: Party, effort: int = 1) -> Seen:
        """When no kernel runs. Then only the accesses that no data decides can be seen."""
        return self._dry_run(party, self._machines.first, effort, is_late=True)

    def _dry_run(self, party: Party, machine: Machine, effort: int, is_late: bool) -> Seen:
        launch = party.launch
        footprint = launch.launcher(machine).footprint(launch.arguments, effort)
        unsure = self._effects_of(launch).data_dependent if is_late else ()
        arrays = {array.address: array for array in party.uses}
        accesses = [
            Access(Action(touch.op), array, touch.ranges, touch.line)
            for touch in footprint.touches
            if (array := arrays.get(touch.base)) and (touch.line, touch.op) not in unsure
        ]
        if is_late or not footprint.is_complete:
            accesses += self._results(launch, party.uses)
        return Seen(accesses, footprint.is_complete)

    def _results(self, launch: Launch, arrays: Container[Array]) -> Iterator[Access]:
        """A sample may miss the one thread that writes a result, but one number has one place."""
        for key, write in self._effects_of(launch).chance_writes.items():
            for array in self._arrays(launch, key):
                if array in arrays and array.buffer.nbytes == write.size:
                    whole = np.array([[array.address, array.end]], np.int64)
                    yield Access(Action(write.op), array, whole, write.line, is_certain=False)

    def _effects_of(self, launch: Launch) -> Effects:
        kernel = launch.plan.kernel
        if kernel not in self._effects:
            builds = kernel.function().builds
            if builds.trials or builds.mode.is_checked:
                tables = builds.for_shape(modes.TRIAL, launch.plan.shape).compiled.tables
                self._effects[kernel] = effects.of_kernel(tables.functions)
            else:  # A library's, which is not built for a trial until it is a suspect.
                self._effects[kernel] = effects.of_library_kernel(builds.usual.tables)
        return self._effects[kernel]

    def _arrays(self, launch: Launch, key: int | str | None) -> list[Array]:
        if isinstance(key, str):
            copies = self._memory.variables.get(key)
            return [copies[launch.plan.device]] if copies else []
        given = list(launch.arguments) if key is None else [launch.arguments[key]]
        fields = pointer_fields(given)
        buffers = [each for each in given if isinstance(each, Buffer)]
        owners = map(self._memory.owner_of, buffers + [field.buffer for field in fields])
        return [owner for owner in owners if owner]
