"""Reporting a fault that stopped a launch on `cpu`, in the user's own names."""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpu_notebook.backends.counts import Layout
from gpu_notebook.backends.cpu import cooperation, index_faults
from gpu_notebook.backends.cpu.device_heap import DeviceHeap
from gpu_notebook.backends.cpu.heap_faults import ONLY_FROM_KERNELS, HeapWords
from gpu_notebook.backends.cpu.profiling import layout_of
from gpu_notebook.backends.cpu.tiling import position, untiled
from gpu_notebook.backends.faults import FaultReport, Thread, elements
from gpu_notebook.backends.interface import (
    NULL_PAGE,
    Argument,
    LaunchShape,
    PointerField,
    Stray,
    Struct,
)
from gpu_notebook.backends.signature import Signature
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.gang import Gang
from gpu_notebook.emulator.emission.tables import MISSED_GRID_SYNC, Site, Tables
from gpu_notebook.emulator.ir.nodes import IndexFailure, Region, Space
from gpu_notebook.emulator.types import Array, Record
from gpu_notebook.toolchain.source import Source

_WORDS = {
    "load": ("read", "read"),
    "print": ("read", "read"),
    "store": ("write", "wrote"),
    "atomic": ("atomic", "updated"),
}
_CURAND, _MIN_STATE_BYTES = re.compile(r"\bcurand"), 48
_LOCAL_ATOMIC = "A GPU has atomics only for global and `__shared__` memory."
_NO_RETURN = "Do not return early: every thread must still reach each barrier and warp operation."


class _Array(NamedTuple):
    name: str
    item_bytes: int
    region: Region | None  # None for one that a struct points to.
    inner: tuple[int, ...] = ()  # The lengths of all dimensions but the first.
    axes: tuple[tuple[int, int], ...] = ()  # As a Layout's.

    def is_in(self, space: Space) -> bool:
        return self.region is not None and self.region.space is space

    @property
    def is_struct(self) -> bool:
        return self.region is not None and isinstance(self.region.type, Record)

    def element(self, offset: int) -> str:
        return Layout(self.name, "", self.item_bytes, self.inner, self.axes).element(offset, 0)


@dataclass(frozen=True)
class FinishedLaunch:
    """All that is needed to put names to the numbers in the worker's mailbox."""

    signature: Signature
    source: Source
    tables: Tables
    shape: LaunchShape
    arguments: Sequence[Argument]
    fields: Sequence[PointerField]  # The pointers that structs among the arguments hold.
    own_regions: int  # How many regions lie in a core's scratch: local and shared memory.
    heap: DeviceHeap
    parameter_offsets: Sequence[int]
    gang: Gang

    def report(self, fault: abi.Fault) -> FaultReport:
        fault = untiled(fault, self.gang, self.tables, self.shape)
        site = self.tables.sites[fault.site]
        array = self._array(site, fault.region)
        advice: list[str] = []
        if isinstance(site.failure, IndexFailure):
            noun, verb = _WORDS[site.failure.action]
            access, *advice = self._bad_index(fault, site.failure, site.line)
            kind, title, what = "out-of-bounds", f"out-of-bounds {noun}", f"{verb} {access}"
        elif site.failure is not None:
            kind, title, what = site.failure.kind, site.failure.title, site.failure.action
            if site.failure.explain:
                what = site.failure.explain(fault.offset, fault.size)
            if site.failure == MISSED_GRID_SYNC:
                what, *advice = cooperation.missed_sync(self.thread(0, fault.offset), fault.size)
        elif site.service is abi.Service.FREE:
            kind, (title, what, *advice) = "crash", self._bad_free(fault, site, array)
        elif self.is_heap(fault.region) and not fault.alignment:
            noun, verb = _WORDS[site.op]
            is_freed, access = self._heap_words.access(fault.offset, site.bytes)
            title = f"{noun} of freed memory" if is_freed else f"out-of-bounds {noun}"
            kind, what = "out-of-bounds", f"{verb} {access}"
        elif site.op == "atomic" and array and array.is_in(Space.LOCAL):
            kind, title = "crash", "atomic on a local variable"
            what = f"used an atomic on {array.name}, of which each thread has its own copy"
            advice = [_LOCAL_ATOMIC]
        elif fault.alignment:
            noun, verb = _WORDS[site.op]
            access, *advice = self._misaligned(fault, site)
            kind, title, what = "misaligned", f"misaligned {noun}", f"{verb} {access}"
        else:
            noun, verb = _WORDS[site.op]
            access, *advice = self._access(fault, site)
            kind, title, what = "out-of-bounds", f"out-of-bounds {noun}", f"{verb} {access}"
        if not what.endswith((".", "?")):
            what += "."
        who, kernel = self.thread(fault.thread, fault.block), self.signature.name
        return FaultReport(kind, title, kernel, [site.line], who, what, advice, self.source)

    def thread(self, thread: int, block: int | None = None) -> Thread:
        block_index = None if block is None else position(block, self.shape.grid)
        return Thread(position(thread, self.shape.block), block_index)

    def element(self, site: Site, number: int, offset: int) -> str:
        """What a site touched in the region that has that number."""
        if self.is_heap(number):
            return self._heap_words.element(offset)
        array = self._array(site, number)
        assert array is not None
        region = array.region
        if region and region.size == array.item_bytes and not isinstance(region.type, Array):
            return array.name
        return array.element(offset)

    def is_random_state(self, site: Site, number: int) -> bool:
        """Whether a site seems to have touched a state of cuRAND's in that region."""
        array = self._array(site, number)
        is_large = array is not None and array.item_bytes >= _MIN_STATE_BYTES
        return is_large and bool(_CURAND.search(self.source.line(site.line)))

    def is_heap(self, number: int) -> bool:
        """Whether the region of that number holds what kernels have allocated."""
        index = number - len(self.tables.regions)
        return 0 <= index < len(self.fields) and self.fields[index].buffer is self.heap.buffer

    @property
    def _heap_words(self) -> HeapWords:
        return HeapWords(self.heap, self.source)

    def _bad_free(self, fault: abi.Fault, site: Site, array: _Array | None) -> list[str]:
        """The title, what the thread did, and advice."""
        if self.is_heap(fault.region):
            return self._heap_words.bad_free(site.call, fault.offset)
        target = f"a pointer into {array.name}" if array else "a pointer to no allocation"
        return ["bad free", f"used {site.call} on {target}", ONLY_FROM_KERNELS]

    def _array(self, site: Site, number: int) -> _Array | None:
        """The arrays that structs point to are numbered after the regions."""
        regions, sites = self.tables.regions, self.tables.sites
        region = site.region or (regions[number] if number < len(regions) else None)
        if region is None and 0 <= number - abi.MAX_REGIONS < len(sites):
            region = sites[number - abi.MAX_REGIONS].region
        if region is None:
            if not 0 <= number - len(regions) < len(self.fields):
                return None
            field = self.fields[number - len(regions)]
            return _Array(field.name, field.itemsize or site.bytes, None)
        name, _, item_bytes, inner, axes = layout_of(region, self.signature, self.arguments)
        return _Array(name, item_bytes or site.bytes, region, inner or (), axes)

    def _bad_index(self, fault: abi.Fault, failure: IndexFailure, line: int | None) -> list[str]:
        """What was accessed and why that is wrong, and then any advice."""
        index = index_faults.index_of(failure, fault.offset)
        given = dict(zip(self.parameter_offsets, self.arguments, strict=True))
        facts = index_faults.facts(failure, index, fault.size, given)
        dynamic = [x.name for x in self.tables.regions if x and x.space is Space.DYNAMIC_SHARED]
        if failure.array in dynamic or (dynamic and not fault.size):
            return [facts, self._dynamic_size()]
        who = self.thread(fault.thread, fault.block)
        if guard := index_faults.guard(failure, index, who, self.shape, self.source.line(line)):
            return [facts, guard, _NO_RETURN] if self.tables.has_meetings else [facts, guard]
        return [facts]

    def _dynamic_size(self) -> str:
        form = "<<<grid, block, bytes>>>" if self.source.is_program else "[grid, block, bytes]"
        return (
            f"The launch gave it {self.shape.shared_bytes} bytes: the size of an "
            f"`extern __shared__` array is the third value in kernel{form}."
        )

    def _misaligned(self, fault: abi.Fault, site: Site) -> list[str]:
        """What was accessed and why that is wrong, and then advice."""
        width, array = fault.alignment, self._array(site, fault.region)
        rule = f"A GPU stops here: an access of {width} bytes must start at a multiple of {width}."
        if self.is_heap(fault.region):
            return [f"{width} bytes at once, at {self._heap_words.place(fault.offset)}", rule]
        if array is None:
            return [f"{width} bytes at an address that is {fault.excess} past a multiple", rule]
        place = f"byte {fault.offset} of {array.name}"
        if fault.offset % array.item_bytes == 0 and not array.is_struct:
            place = f"{self.element(site, fault.region, fault.offset)}, at byte {fault.offset}"
        rows = [f"{width} bytes at once, starting with {place}", rule]
        if start := (fault.excess - fault.offset) % width:
            rows.append(
                f"{array.name} itself starts {start} bytes past such a multiple, in the middle of "
                "its allocation."
            )
        return rows

    def _access(self, fault: abi.Fault, site: Site) -> list[str]:
        """What was accessed and why that is wrong, and then any advice."""
        offset = ctypes.c_int64(fault.offset).value
        array = self._array(site, fault.region)
        if array is None:
            return self._outside_all_arrays(fault, offset)
        name, index = array.name, offset // array.item_bytes
        length = fault.size // array.item_bytes
        shape = length // math.prod(array.inner), *array.inner
        facts = f"{array.element(offset)}, but {name} has {elements(shape)}"
        if 0 <= index < length:
            facts = f"{site.bytes} bytes from {facts}"
        if array.is_in(Space.DYNAMIC_SHARED) and index >= 0:
            return [facts, self._dynamic_size()]
        if array.region is None or not array.is_in(Space.BUFFER):
            return [facts]
        given = self.arguments[int(array.region.key)] or Stray(0, "None, a null pointer")
        if isinstance(given, Stray):
            element = array.element(offset - given.address)
            return [f"{element}, but {name} is {given.what}"]
        if limit := self._loose_limit(site, name, index):
            return [facts, limit]
        if guard := self._guard(fault, name, index, length):
            return [facts, guard, _NO_RETURN] if self.tables.has_meetings else [facts, guard]
        return [facts]

    def _outside_all_arrays(self, fault: abi.Fault, offset: int) -> list[str]:
        if fault.region == 0:
            return ["outside its local arrays"]
        if abs(offset) < NULL_PAGE:
            return ["through a null pointer", *self._heap_words.why_null()]
        if self.source.is_program:
            return [
                f"at address {fault.offset:#x}, which is in no allocation on the device",
                "Does a struct or an array hold a host pointer, or one to freed memory?",
            ]
        return [f"at address {fault.offset:#x}, which is in no array of this launch"]

    def _subscript(self, site: Site, array: str) -> str:
        """The name that is the array's index on the site's line, if there is just one."""
        found = set(re.findall(rf"\b{re.escape(array)}\[([^\]]*)\]", self.source.line(site.line)))
        name = found.pop().strip() if len(found) == 1 else ""
        return name if re.fullmatch(r"[^\W\d][\w.]*", name) else ""

    def _loose_limit(self, site: Site, array: str, index: int) -> str | None:
        """If the kernel does compare the index with a parameter, but that lets it through."""
        if index < 0 or not (name := self._subscript(site, array)):
            return None
        before = "\n".join(self.source.text.split("\n")[: site.line])
        limits = re.findall(rf"\b{re.escape(name)}\s*(?:<|>=)\s*(\w+)\s*[);&|]", before)
        for parameter, value in zip(self.signature.parameters, self.arguments, strict=True):
            if self.source.is_program and isinstance(value, Struct):  # It gives only bytes.
                value = int.from_bytes(value.data, "little", signed=True)
            if parameter.name in limits and isinstance(value, int) and value > index:
                return f"`{parameter.name}` is {value}: is that more than {array} holds?"
        return None

    def _guard(self, fault: abi.Fault, array: str, index: int, length: int) -> str | None:
        """The cure, if the launch seems just to have more threads than the array has elements."""
        grid, block, _ = self.shape
        blocks, threads = math.prod(grid), math.prod(block)
        if (blocks, threads) != (grid[0], block[0]):
            is_first = fault.block == fault.thread == 0  # It is never the surplus one.
            if is_first or not length <= index < blocks * threads:
                return None
            extents = [a * b for a, b in zip(grid, block, strict=True)]
            span = " x ".join(map(str, extents if extents[2] > 1 else extents[:2]))
            return (
                f"The launch has {span} threads: guard the access with an `if` on each axis. "
                "If there is one, check the index."
            )
        if index != fault.block * threads + fault.thread:
            return None
        launch = f"{blocks} blocks of {threads} are" if blocks > 1 else "The block has"
        name = self._subscript(self.tables.sites[fault.site], array)
        test = f"`if ({name} < n)`" if name else "an `if`"
        return f"{launch} {blocks * threads} threads: guard the access with {test}."
