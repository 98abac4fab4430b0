"""The memory in which a profiled launch counts, and reading it afterwards."""

from __future__ import annotations

import collections
import ctypes
import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import counts
from gpu_notebook.backends.counts import Choice, Counted, Counts, Layout
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.interface import Argument, LaunchShape, pointer_fields
from gpu_notebook.backends.signature import Parameter, Signature
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.worker import Worker
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.ir.nodes import Region, Space
from gpu_notebook.emulator.ir.ops import Event, Probe
from gpu_notebook.emulator.profiler import library
from gpu_notebook.emulator.profiler.library import Memory, memory_of
from gpu_notebook.emulator.types import Scalar, dimensions
from gpu_notebook.support.integers import ceil_divide, round_up
from gpu_notebook.toolchain import clang

# The most Records of the chosen warp, and of each other one. Together they take under 10 MB.
MAX_CHOSEN, MAX_OTHER = 2048, 256
_APART_BYTES = 128  # So that no two cores count in one cache line, on any CPU.


@dataclasses.dataclass
class Total:
    """The counts of a launch and of its descendants, so far."""

    chosen: Choice | None  # None once the launch's own grid has run.
    counted: Counted

    def add(self, counted: Counted) -> None:
        self.counted = counted if self.chosen else self.counted.with_child(counted)
        self.chosen = None


class Counter:
    """For one grid. Without a chosen warp it keeps no requests."""

    def __init__(
        self, machine: Machine, tables: Tables, shape: LaunchShape, chosen: Choice | None
    ) -> None:
        self._machine, self._tables = machine, tables
        traced = _traced(shape, chosen) if chosen else []
        self._capacities = {warp: MAX_CHOSEN if warp == chosen else MAX_OTHER for warp in traced}
        self._arrays: dict[str, NDArray[Any]] = {}

    def prepare(self, worker: Worker) -> None:
        """For the launch that is in the mailbox."""
        probes = self._tables.probes
        tallies = Memory.UNCOUNTED * len(probes) * ctypes.sizeof(library.Tally)
        core_bytes = round_up(ctypes.sizeof(library.Core) + tallies, _APART_BYTES)
        state = library.Profiler(core_bytes=core_bytes, trace_count=len(self._capacities))
        self._loaded = worker.load(library.build(clang.host_target()), [])
        state.entry = self._loaded.entry
        for number, region in enumerate(self._tables.regions):
            state.memories[number] = memory_of(region)
        end = 0
        for index, (warp, capacity) in enumerate(self._capacities.items()):
            state.traces[index] = warp.block, end, capacity, 0
            end += capacity
        state.probes = self._allocate(worker, "probes", library.Probe, len(probes))
        state.records = self._allocate(worker, "records", library.Record, end)
        state.cores = self._allocate(worker, "cores", ctypes.c_uint8 * core_bytes, worker.cores)
        worker.mailbox.launch.profiler = self._allocate(worker, "state", library.Profiler, 1)
        self._arrays["probes"][:] = [self._described(probe) for probe in probes]
        self._arrays["cores"][:] = 0
        self._arrays["state"].view(np.uint8)[:] = memoryview(bytes(state))

    def result(self, signature: Signature, arguments: Sequence[Argument]) -> Counted:
        probes = list(self._tables.probes)
        cores = self._arrays["cores"][:, ctypes.sizeof(library.Core) :].view(np.uint64)
        shape = len(probes), Memory.UNCOUNTED, ctypes.sizeof(library.Tally) // 8
        tallies = cores.sum(axis=0)[: math.prod(shape)].reshape(shape)[..., :4].tolist()
        lines: dict[int | None, Counts] = collections.defaultdict(Counts)
        for probe, tally in zip(probes, tallies, strict=True):
            lines[probe.line] += _counts(probe.event, *tally)
        sites = [counts.Site(p.line, p.event.name.lower(), p.amount) for p in probes]
        return Counted(dict(lines), sites, self._layouts(signature, arguments), self._traces())

    def _allocate(self, worker: Worker, name: str, kind: Any, count: int) -> int:
        buffer = self._machine.allocate(ctypes.sizeof(kind) * count)
        self._arrays[name] = np.ndarray(count, np.dtype(kind), buffer.owner)
        return worker.translate(buffer.address)

    def _described(self, probe: Probe) -> tuple[int, int, int]:
        amount = self._tables.probes[probe.branch] if probe.branch else probe.amount
        return probe.event, amount, self._tables.regions.index(probe.region)

    def _layouts(self, signature: Signature, arguments: Sequence[Argument]) -> dict[int, Layout]:
        regions = self._tables.regions
        found = {n: layout_of(x, signature, arguments) for n, x in enumerate(regions) if x}
        fields = pointer_fields(arguments)
        for number, field in enumerate(fields, len(regions)):
            found[number] = Layout(field.name, "global", field.itemsize)
        found[len(regions) + len(fields)] = Layout("(heap)", "global", 0)  # It comes last.
        return found

    def _traces(self) -> dict[Choice, counts.Trace]:
        written = self._arrays["state"]["traces"][0].tolist()
        records = self._arrays["records"]
        return {
            warp: counts.Trace(records[first : first + min(count, room)].copy(), count <= room)
            for warp, (_, first, room, count) in zip(self._capacities, written, strict=False)
        }


def _traced(shape: LaunchShape, chosen: Choice) -> list[Choice]:
    """The warps of the chosen block, of the last, and of as many of the first as fit."""
    blocks, warps = math.prod(shape.grid), ceil_divide(math.prod(shape.block), abi.WARP)
    max_blocks = library.MAX_TRACES // warps
    wanted = dict.fromkeys([chosen.block, blocks - 1, *range(min(blocks, max_blocks))])
    traced = sorted(list(wanted)[:max_blocks])
    return [Choice(block, warp) for block in traced for warp in range(warps)]


def _counts(event: Event, first: list[int], shared: list[int]) -> Counts:
    if event is Event.BRANCH:
        return Counts(branches=first[0], divergent_branches=first[1])
    if event is Event.FLOPS:
        return Counts(flops=first[1])
    if event in (Event.TEXTURE, Event.TEXELS):
        return Counts(textures=counts.TextureCounts(*first[:2]))
    if event > Event.ATOMIC:
        return Counts()
    fields: dict[str, Any] = {
        f"global_{event.name.lower()}s": counts.GlobalCounts(*first),
        f"shared_{event.name.lower()}s": counts.SharedCounts(*shared[:2]),
    }
    return Counts(**fields)


def layout_of(region: Region, signature: Signature, arguments: Sequence[Argument]) -> Layout:
    """How profiles and reports of faults name the elements of a region."""
    memory = memory_of(region).name.lower()
    if region.space is Space.BUFFER:
        parameter = signature.parameters[int(region.key)]
        axes = _axes(parameter, arguments[int(region.key) + 1 :])
        return Layout(parameter.name, memory, parameter.type.size, axes=axes)
    assert region.type is not None
    lengths, type = dimensions(region.type)
    if lengths and type.size > 0 and all(lengths[1:]):
        axes = _dense(lengths, type.size) if signature.is_python and lengths[0] else ()
        return Layout(region.name, memory, type.size, lengths[1:], axes)
    # Clang gives a partly initialised array the type of a struct.
    return Layout(region.name, memory, 0, None if isinstance(region.type, Scalar) else ())


def _axes(array: Parameter, following: Sequence[Any]) -> tuple[tuple[int, int], ...]:
    lengths, strides = following[: array.ndim], following[array.ndim : 2 * array.ndim]
    if array.order == "C":
        return _dense(lengths, array.type.size)
    if array.order == "F":
        return _dense(lengths[::-1], array.type.size)[::-1]
    return tuple(zip(lengths, strides, strict=True))


def _dense(lengths: Sequence[int], itemsize: int) -> tuple[tuple[int, int], ...]:
    return tuple((n, itemsize * math.prod(lengths[axis + 1 :])) for axis, n in enumerate(lengths))
