"""The workers that run a program's kernels: one, and more while kernels must run side by side."""

from __future__ import annotations

import io
from contextlib import AbstractContextManager

from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.interface import Buffer
from gpu_notebook.cpu_runtime.worker import Worker
from gpu_notebook.errors import DeviceError
from gpu_notebook.programs.memory import Memory, Type
from gpu_notebook.programs.work import Work


class ProgramMachine(Machine):
    """A worker of the program's own, which maps no tensor. What kernels print is held."""

    def __init__(self, memory: Memory, work: Work) -> None:
        self._set_up(memory.heap)
        self._memory, self._work = memory, work
        self._printed = io.StringIO(newline="")
        self.variables_type = Type.DEVICE  # Of the memory that `allocate` gives.
        self.is_retired = self.was_killed = False

    def allocate(self, nbytes: int) -> Buffer:
        with self._work.lock:
            return self._memory.allocate(nbytes, self.variables_type).buffer

    def reserve(self, nbytes: int) -> Buffer:
        with self._work.lock:
            return self._memory.reserve(nbytes)

    def worker(self) -> Worker:
        if self.is_retired:
            raise DeviceError("the program has ended")
        if self._worker is not None and self._worker.close.alive:
            return self._worker  # If it has died unseen, the launch reports that.
        with self.preparing():
            return super().worker()

    def preparing(self) -> AbstractContextManager[None]:
        return self._work.clock.paused()

    def show(self, text: str) -> None:
        self._printed.write(text)

    def take_printed(self) -> str:
        if not self._printed.tell():
            return ""
        printed, self._printed = self._printed, io.StringIO(newline="")
        return printed.getvalue()

    def kill(self) -> None:
        """End its launch, from another thread."""
        if self._worker is not None:
            self.was_killed = True
            self._worker.process.kill()


class Machines:
    """The caller holds the driver's lock, except to `retire` or `close` them."""

    def __init__(self, memory: Memory, work: Work) -> None:
        self._memory, self._work = memory, work
        self.first = ProgramMachine(memory, work)
        memory.device_heap = self.first.device_heap
        self._all = [self.first]
        self._taken: set[ProgramMachine] = set()

    def take(self) -> ProgramMachine:
        for machine in self._all:
            if machine not in self._taken:
                break
        else:
            machine = self._add()
        self._taken.add(machine)
        return machine

    def give_back(self, machine: ProgramMachine) -> None:
        self._taken.remove(machine)
        if machine.is_retired or machine.was_killed:  # Its process may take a while to die.
            machine.was_killed = False
            machine.close()

    def follow(self, other: Machine, check: bool | None) -> None:
        """Their launches are profiled when the other's are, and checked as `check` says."""
        for machine in self._all:
            machine.observer, machine.check = other.observer, check

    def end_launches(self) -> None:
        for machine in list(self._taken):
            machine.kill()

    def retire(self) -> None:
        for machine in self._all:
            machine.is_retired = True
        self.end_launches()

    def reopen(self) -> None:
        """For checks after the program's end. `first` is then one that nothing is using."""
        if self.first in self._taken:
            self.first = self._add()
        self.first.is_retired = False

    def _add(self) -> ProgramMachine:
        self._all.append(machine := ProgramMachine(self._memory, self._work))
        machine.is_retired, machine.unwritten = self.first.is_retired, self.first.unwritten
        machine.device_heap = self.first.device_heap
        machine.observer, machine.check = self.first.observer, self.first.check
        return machine

    def close(self) -> None:
        """One that is still taken is closed when it is given back."""
        self.retire()
        for machine in self._all:
            if machine not in self._taken:
                machine.close()
