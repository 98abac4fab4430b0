"""Memory that this process lends to a program, as PyTorch does its tensors to an extension.

Arrays in the heap of the `cpu` device are not copied: their segments are mapped a second time,
among the program's own. The host's arrays are, since no other process can map them.
"""

from __future__ import annotations

import functools
import mmap
import weakref
from collections import deque

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.cpu import checking
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.interface import Buffer
from gpu_notebook.backends.selection import checks_everything
from gpu_notebook.cpu_runtime.heap import check_free_memory, padded
from gpu_notebook.cpu_runtime.segments import Segment
from gpu_notebook.programs.machines import Machines
from gpu_notebook.programs.memory import Allocation, Memory, Type
from gpu_notebook.programs.pointers import Pointers
from gpu_notebook.programs.work import Work
from gpu_notebook.support.free_list import FreeList
from gpu_notebook.support.integers import round_up

_MIN_SEGMENT = 16 << 20  # For the host's arrays. Its pages cost nothing until they are used.


class _Alias(Segment):
    """A segment of the lender's, at another place."""

    def __init__(self, original: Segment, place: int) -> None:
        FreeList.__init__(self, original.size)
        self.place, self.name, self.descriptor = place, original.name, original.descriptor
        self.memory, self.address, self.original = original.memory, original.address, original


class Loans:
    """Its methods may be called from any thread, while the program waits for that thread."""

    def __init__(self, work: Work, memory: Memory, pointers: Pointers, machines: Machines) -> None:
        self._work, self._memory, self._pointers, self._machines = work, memory, pointers, machines
        self._aliases: dict[str, Segment] = {}  # By name.
        self._lent: dict[int, tuple[weakref.ref[Buffer], Allocation]] = {}  # By the first's id.
        self._gone: deque[weakref.ref[Buffer]] = deque()
        self._for_host: list[Segment] = []
        self._staged: list[tuple[Segment, int, int]] = []

    def introduce(self, owner: Machine, lender: str, cure_for_host: str) -> None:
        """First of all. `lender` is what reports call whoever has allocated the memory."""
        self._owner, self._lender, self._pointers.cure_for_host = owner, lender, cure_for_host

    def begin(self) -> None:
        """Before each call. Its launches are checked and profiled as the owner's would be."""
        with self._work.lock:
            self._machines.follow(self._owner, checks_everything.get() or self._owner.check)
            self._pointers.host_loans.clear()
        while self._staged:
            segment, start, end = self._staged.pop()
            segment.give_back(start, end)
        self.take_back()

    def lend(self, buffer: Buffer, device: int, name: str, is_unwritten: bool = False) -> int:
        """Gives the program's address for it, which is valid for as long as `buffer` lives."""
        self.take_back()
        with self._work.lock:
            segment = self._alias_of(buffer)
            address = segment.place + buffer.address - segment.address
            found = self._memory.find(address)
            if found is None or found.is_freed or found.end < address + buffer.nbytes:
                start = address - segment.place
                found = self._memory.enter(segment, start, buffer.nbytes, Type.DEVICE)
                found.call, found.is_kept = self._lender, True  # So cudaFree does not recycle it.
                found.device, found.users = device, self._memory.users[device]
                reference = weakref.ref(buffer, self._gone.append)
                self._lent[id(reference)] = reference, found
            if name and name != found.name:
                found.name = name
                self._memory.version += 1
            if is_unwritten and self._machines.first.check:
                checking.poison(found.buffer)
        return address

    def take_back(self) -> None:
        """The buffers that have gone. A pointer to one is then reported as freed."""
        while self._gone:
            _, allocation = self._lent.pop(id(self._gone.popleft()))
            with self._work.lock:
                allocation.is_kept = False
                self._memory.retire(allocation)

    def stage(self, nbytes: int, what: str) -> tuple[int, NDArray[np.uint8]]:
        """Room for a copy of a host array, until the next call: its address there, and its bytes.

        `what` follows "a pointer to" if a kernel is given one.
        """
        size = padded(nbytes)
        with self._work.lock:
            for segment in self._for_host:
                if (start := segment.take(size)) is not None:
                    break
            else:
                check_free_memory(size)
                total = sum(each.size for each in self._for_host)
                wanted = round_up(max(size, total, _MIN_SEGMENT), mmap.ALLOCATIONGRANULARITY)
                segment = self._memory.attach(functools.partial(Segment, wanted), is_visible=True)
                self._for_host.append(segment)
                start = segment.take(size) or 0
            self._staged.append((segment, start, start + size))
            address = segment.place + start
            self._pointers.host_loans[range(address, address + size)] = what
        return address, np.frombuffer(segment.memory, np.uint8, nbytes, start)

    def _alias_of(self, buffer: Buffer) -> Segment:
        segments = self._owner.segments
        original = next(x for x in segments if 0 <= buffer.address - x.address < x.size)
        if original.name not in self._aliases:
            dropped = self._aliases.keys() - {each.name for each in segments}
            heap = self._memory.heap
            heap.segments = tuple(each for each in heap.segments if each.name not in dropped)
            self._aliases = {name: x for name, x in self._aliases.items() if name not in dropped}
            make = functools.partial(_Alias, original)
            self._aliases[original.name] = self._memory.attach(make, is_visible=False)
        return self._aliases[original.name]
