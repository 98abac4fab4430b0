"""Putting a launch in the worker's mailbox."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpu_notebook.backends.cpu import scratch
from gpu_notebook.backends.cpu.builds import Build
from gpu_notebook.backends.cpu.device_heap import DeviceHeap
from gpu_notebook.backends.cpu.faults import FinishedLaunch
from gpu_notebook.backends.cpu.variables import Variables
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    LaunchShape,
    PointerField,
    Reaching,
    Struct,
)
from gpu_notebook.backends.signature import Signature
from gpu_notebook.backends.structured import struct_code
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.worker import Worker
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.toolchain.source import Source

_REGIONS, _PARAMETERS = abi.Mailbox.regions.offset, abi.Mailbox.parameters.offset
_LAUNCH = abi.Mailbox.launch.offset
_EXTENT = struct.Struct("<QQ")


class Image(NamedTuple):
    """A launch as it lies in the mailbox."""

    parameters: bytes
    header: bytes  # With the regions.
    places: Sequence[int]  # Of the parameters.


class Packed:
    """One build at one shape. All that does not depend on the arguments is packed once."""

    def __init__(
        self,
        build: Build,
        shape: LaunchShape,
        signature: Signature,
        source: Source,
        variables: Variables,
        heap: DeviceHeap,
        is_trial: bool,
    ) -> None:
        self._build, self.shape, self.tables = build, shape, build.compiled.tables
        self._signature, self._source, self._variables = signature, source, variables
        self._launch, self._own_extents = scratch.lay_out(build.compiled, shape, source)
        self._launch.is_trial = is_trial
        self._heap, self._may_reach_heap = heap, self.tables.follows_pointers
        self._allocates = abi.Service.ALLOCATE in self.tables.services
        self._issues = abi.Service.ISSUE in self.tables.services
        if self.tables.services:
            self._launch.heap_user = heap.add_user(self.tables, source)
        self.may_spin = bool(self._launch.resident)
        self._worker: Worker | None = None
        self._header = b""
        regions, offsets = self.tables.regions, build.compiled.parameter_offsets
        entries = {int(r.key): i for i, r in enumerate(regions) if r and r.space is Space.BUFFER}
        self._pointers = [(key, _REGIONS + _EXTENT.size * index) for key, index in entries.items()]
        # For the position of each pointer that it uses, whether it may write there.
        self.writes = {key: self.tables.uses[index].writes for key, index in entries.items()}
        self._values = [
            (position, _PARAMETERS + offsets[position], _packer(parameter.type.dtype))
            for position, parameter in enumerate(signature.parameters)
            if position not in entries
        ]

    def finished(
        self, arguments: Sequence[Argument], fields: Sequence[PointerField]
    ) -> FinishedLaunch:
        signature, source = self._signature, self._source
        own, offsets = self._launch.own_regions, self._build.compiled.parameter_offsets
        given = self.shape, arguments, fields, own, self._heap, offsets
        return FinishedLaunch(signature, source, self.tables, *given, self._build.compiled.gang)

    def write(self, worker: Worker, arguments: Sequence[Argument]) -> list[PointerField]:
        """Put the launch in the mailbox. Gives the pointers that structs hold."""
        if worker is not self._worker:
            self._header, self._worker = self._pack_header(worker), worker
        memory = worker.memory
        memory[_LAUNCH : _LAUNCH + len(self._header)] = self._header
        if worker.mailbox.failed:  # The worker spins on that cache line.
            worker.mailbox.failed = 0
        for position, entry in self._pointers:
            buffer = arguments[position]
            if isinstance(buffer, Buffer):
                _EXTENT.pack_into(memory, entry, worker.translate(buffer.address), buffer.nbytes)
        fields: list[PointerField] = []
        for position, place, packer in self._values:
            value = arguments[position]
            if not isinstance(value, Struct):
                packer.pack_into(memory, place, value)
                continue
            memory[place : place + len(value.data)] = value.data
            for field in value.pointers:
                address = _add_region(worker, field.buffer)
                struct.pack_into("<Q", memory, place + field.offset, address)
            fields += value.pointers
        if isinstance(arguments, Reaching):
            for field in arguments.reached:
                _add_region(worker, field.buffer)
            fields += arguments.reached
        if self._issues:
            queue = worker.mailbox.queue
            queue.bytes = queue.has_refusal = 0
        if self._may_reach_heap and (self._allocates or self._heap.buffer):
            fields.append(self._add_heap(worker))
        return fields

    def image(self, worker: Worker, arguments: Sequence[Argument]) -> Image:
        self.write(worker, arguments)
        places = self._build.compiled.parameter_offsets
        values = zip(places, arguments, strict=True)
        ends = (place + (len(x.data) if isinstance(x, Struct) else 8) for place, x in values)
        end = _REGIONS + _EXTENT.size * worker.mailbox.launch.region_count
        header = worker.memory[_LAUNCH:end]
        parameters = worker.memory[_PARAMETERS : _PARAMETERS + max(ends, default=0)]
        return Image(bytes(parameters), bytes(header), places)

    def _add_heap(self, worker: Worker) -> PointerField:
        buffer, launch = self._heap.open(), worker.mailbox.launch
        launch.heap = worker.translate(buffer.address), buffer.nbytes
        launch.heap_region = launch.region_count
        worker.mailbox.regions[launch.region_count] = launch.heap
        launch.region_count += 1
        return PointerField(0, "(heap)", buffer, 0)

    def _pack_header(self, worker: Worker) -> bytes:
        """The abi.Launch and the regions that follow it, with null for every buffer."""
        compiled, launch = self._build.compiled, self._launch
        launch.entry, launch.libm = self._build.addresses(worker)
        if not launch.is_trial:  # That has a scratch of its own.
            worker.reserve(launch.end)
        extents = list(self._own_extents)
        for region in compiled.tables.regions[len(extents) :]:
            assert region is not None
            if isinstance(region.key, str):
                address = self._variables.address(region.key, worker)
            elif region.space is Space.ARGUMENT:
                offset = compiled.parameter_offsets[region.key]
                address = worker.mailbox_address + _PARAMETERS + offset
            else:
                address = 0
            extents.append((address, region.size or 0))
        assert _LAUNCH + ctypes.sizeof(launch) == _REGIONS
        return bytes(launch) + b"".join(_EXTENT.pack(*extent) for extent in extents)


def _add_region(worker: Worker, buffer: Buffer) -> int:
    """Gives its address in the worker."""
    address, launch = worker.translate(buffer.address), worker.mailbox.launch
    worker.mailbox.regions[launch.region_count] = address, buffer.nbytes
    launch.region_count += 1
    return address


def _packer(dtype: Any) -> struct.Struct:
    """For a parameter that is a number."""
    return struct.Struct("<" if dtype is None else f"<{struct_code(dtype)}")
