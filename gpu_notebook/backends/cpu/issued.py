"""What a kernel's threads have put in streams, and the memory that their pointers lead to."""

from __future__ import annotations

import bisect
import ctypes
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gpu_notebook.backends.cpu.footprints import Touch
from gpu_notebook.backends.cpu.heap_faults import HeapWords
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.cpu.tiling import position
from gpu_notebook.backends.faults import FaultReport, Thread
from gpu_notebook.backends.interface import NULL_PAGE, Buffer, LaunchShape, PointerField, Stray
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.llvm.names import variable_name
from gpu_notebook.support.integers import round_up
from gpu_notebook.toolchain.source import Source

_HEADER_BYTES = ctypes.sizeof(abi.Issued)
_ONLY_GLOBAL = (
    "A child runs apart from its parent, and can be given only global memory: that of a\n"
    "  `__device__` variable, of cudaMalloc, or of malloc in a kernel."
)


class Parent(NamedTuple):
    name: str
    source: Source
    tables: Tables
    shape: LaunchShape


class Issued(NamedTuple):
    """A launch, a copy or a fill."""

    parent: Parent
    record: abi.Issued
    arguments: bytes
    late: Sequence[Touch] = ()  # What the parent does that nothing orders with it, if known.
    twin: Issued | None = None  # The same launch by an earlier block, if that is known.

    @property
    def line(self) -> int | None:
        return self.parent.tables.sites[int(self.record.site)].line

    @property
    def thread(self) -> Thread:
        grid, block, _ = self.parent.shape
        return Thread(position(self.record.thread, block), position(self.record.block, grid))

    @property
    def shape(self) -> LaunchShape:
        gx, gy, gz, bx, by, bz, shared_bytes = self.record.order.values
        return LaunchShape((gx, gy, gz), (bx, by, bz), shared_bytes)

    def report(self, kind: str, title: str, what: str, *advice: str) -> FaultReport:
        """Of the thread that issued it."""
        name, source = self.parent.name, self.parent.source
        return FaultReport(kind, title, name, [self.line], self.thread, what, advice, source)

    def as_cause(self, report: FaultReport) -> FaultReport:
        """A child's own report, with where the child came from."""
        origin = f"It is a child of {self.thread} of {self.parent.name}."
        return dataclasses.replace(report, advice=[*report.advice, origin], launch_line=self.line)

    def check_global(self, address: int, use: str) -> None:
        """Raises KernelError for a pointer into the parent's own memory."""
        if self.record.scratch <= address <= self.record.scratch_end:
            memory = "shared" if address < self.record.locals else "local"
            what = f"passed a pointer to its {memory} memory {use}."
            title = f"{memory} memory passed to a child"
            raise self.report("out-of-bounds", title, what, _ONLY_GLOBAL).error()


def take(queue: abi.Queue, parent: Parent) -> Iterator[Issued]:
    data, start = ctypes.string_at(queue.data, queue.bytes), 0
    while start < len(data):
        record = abi.Issued.from_buffer_copy(data, start)
        start += _HEADER_BYTES
        yield Issued(parent, record, data[start : start + record.bytes])
        start += round_up(record.bytes, 8)


class Arrays:
    """All that the descendants of one launch can reach: its `fields`, variables, and the heap."""

    def __init__(
        self,
        fields: Sequence[PointerField],
        variables: Mapping[str, Buffer],
        machine: Machine,
        source: Source,
    ) -> None:
        heap, worker = machine.device_heap, machine.worker()
        self.fields, self._heap, self._worker = tuple(fields), heap, worker
        self._words = HeapWords(heap, source)
        named = [PointerField(0, variable_name(key), each, 0) for key, each in variables.items()]
        placed = sorted(
            ((worker.translate(field.buffer.address), field) for field in (*fields, *named)),
            key=lambda pair: (pair[0], -pair[1].buffer.nbytes, not pair[1].itemsize),
        )
        self._starts: list[int] = []
        self._arrays: list[PointerField] = []
        for start, field in placed:  # Without those that are a part of another.
            if not self._starts or start + field.buffer.nbytes > self._end(-1):
                self._starts.append(start)
                self._arrays.append(field)

    def _end(self, index: int) -> int:
        return self._starts[index] + self._arrays[index].buffer.nbytes

    def _index(self, address: int) -> int | None:
        index = bisect.bisect(self._starts, address) - 1
        return index if index >= 0 and address <= self._end(index) else None

    def is_named(self, address: int) -> bool:
        """Whether it is in an argument or a variable."""
        return self._index(address) is not None

    def element(self, address: int) -> str:
        if (index := self._index(address)) is None:
            return "memory that a kernel has allocated"
        array, offset = self._arrays[index], address - self._starts[index]
        if array.itemsize:
            return f"{array.name}[{offset // array.itemsize}]"
        return f"byte {offset:,} of {array.name}"

    def find(self, address: int) -> tuple[Buffer | Stray, int]:
        """The array that a pointer is in or at the end of, and its offset."""
        if (index := self._index(address)) is not None:
            return self._arrays[index].buffer, address - self._starts[index]
        if self._heap.buffer is not None:
            offset = address - self._worker.translate(self._heap.buffer.address)
            if 0 <= offset < self._heap.buffer.nbytes:
                return self._words.pointer(offset, address)
        what = "a null pointer" if address < NULL_PAGE else "a pointer to no array of this launch"
        return Stray(address, what), address
