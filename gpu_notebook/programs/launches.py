"""A program's launch, with its arguments as a notebook's launch has them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from gpu_notebook.backends.cpu.heap_faults import HeapWords
from gpu_notebook.backends.cpu.launch import CpuLaunch
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    LaunchShape,
    PointerField,
    Stray,
    Struct,
)
from gpu_notebook.backends.signature import Parameter
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.emission.progress import has_spin_loops
from gpu_notebook.programs.kernels import Kernel
from gpu_notebook.programs.memory import Allocation, Memory

_MAX_ARRAYS = abi.MAX_REGIONS // 2  # The kernel's own regions may take the other half.
_MAX_REMEMBERED = 256

# For a pointer from host code and a device: its allocation and its address, or what it is instead.
Resolve = Callable[[int, int], tuple[Allocation, int] | Stray]


@dataclass(eq=False, frozen=True)
class Launch:
    """A plan with arguments, whose pointers mean what they did when it was issued."""

    plan: Plan
    names: tuple[str, ...]  # What reports call its parameters.
    arguments: list[Argument]
    data: bytes  # The arguments as the program sent them.

    def launcher(self, machine: Machine) -> CpuLaunch:
        """The first for a shape may have to be compiled."""
        plan, key = self.plan, (self.names, machine)
        if key not in plan.launchers:
            with machine.preparing():
                plan.launchers[key] = plan.kernel.function(*key).launcher(plan.shape)
            plan.may_spin = has_spin_loops(plan.launchers[key].tables)
        return plan.launchers[key]


class Batch:
    """The launches that one task runs in turn, each with its line. See series.py."""

    def __init__(self, launch: Launch, line: int | None) -> None:
        self.launches = [(launch, line)]
        self.position = 0  # Of the one that is running, or is the next to.


class Plan:
    """A kernel with a shape, on a device."""

    def __init__(
        self, kernel: Kernel, shape: LaunchShape, memory: Memory, resolve: Resolve, device: int = 0
    ) -> None:
        self.kernel, self.shape, self._memory, self._resolve = kernel, shape, memory, resolve
        self.device = device
        self.launchers: dict[tuple[tuple[str, ...], Machine], CpuLaunch] = {}
        self.is_brief = self._was_brief = False
        self.may_spin = False  # Known once it has a launcher.
        self._bound: dict[bytes, Launch] = {}
        self._version, self._was_given_heap = memory.version, False

    def note_speed(self, was_brief: bool) -> None:
        """One long launch among brief ones was more likely held up by the system."""
        self.is_brief, self._was_brief = was_brief or self._was_brief, was_brief

    def bind(self, data: bytes) -> Launch:
        """For the bytes of a launch's arguments. Loops repeat those, so the work is remembered."""
        if self._version != self._memory.version or len(self._bound) > _MAX_REMEMBERED:
            self._bound, self._version = {}, self._memory.version
        if data in self._bound:
            return self._bound[data]
        launch = Launch(self, *self._arguments(data), data)
        if not self._was_given_heap:  # Kernels change what such a pointer means, unseen.
            self._bound[data] = launch
        return launch

    def _arguments(self, data: bytes) -> tuple[tuple[str, ...], list[Argument]]:
        names: list[str] = []
        arguments: list[Argument] = []
        offsets, start = [], 0
        for parameter, size in zip(self.kernel.parameters, self.kernel.sizes, strict=True):
            value, start = data[start : start + size], start + size
            if parameter.is_pointer:
                array, offset = self._pointer(int.from_bytes(value, "little"))
                offsets.append(Struct(offset.to_bytes(8, "little", signed=offset < 0)))
                arguments.append(array)
                names.append(self._name(parameter, array, offset))
            else:
                arguments.append(Struct(value))
                names.append(parameter.name)
        others = _every_array(self._memory, self.device) if self.kernel.follows_pointers else ()
        return tuple(names), [*arguments, *offsets, Struct(b"", others)]

    def _name(self, parameter: Parameter, array: Buffer | Stray, offset: int) -> str:
        """The names of a library's parameters would tell the user nothing."""
        if not isinstance(array, Buffer):
            return parameter.name
        if self.kernel.is_librarys and (owner := self._memory.owner_of(array)):
            return owner.name or f"({owner})"
        return _array_name(parameter, offset)

    def _pointer(self, address: int) -> tuple[Buffer | Stray, int]:
        heap, offset = self._memory.device_heap, self._memory.heap_offset(address)
        if heap and offset is not None:
            self._was_given_heap = True
            return HeapWords(heap, self.kernel.function().source).pointer(offset, address)
        found = self._resolve(address, self.device)
        if isinstance(found, Stray):
            return found, address
        allocation, address = found
        return allocation.buffer, address - allocation.address


def _array_name(parameter: Parameter, offset: int) -> str:
    """What to call the array that a pointer is some way into."""
    count = offset // (parameter.type.size or 1)
    return f"({parameter.name} - {count})" if offset else parameter.name


def _every_array(memory: Memory, device: int) -> tuple[PointerField, ...]:
    live = [each for each in memory.live() if each.is_reached_by(device)]
    if len(live) <= _MAX_ARRAYS:
        return tuple(PointerField(0, each.name or f"({each})", each.buffer, 0) for each in live)
    segments = (Buffer(s.address, s.size, s) for s in memory.heap.segments)
    return tuple(PointerField(0, "(memory)", segment, 0) for segment in segments)
