"""Explaining a fault: what, where and who, in the user's own names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_notebook.devices.interface import Argument, Dim3, LaunchShape, PointerField, Stray
from gpu_notebook.devices.signature import Signature
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.ir import Region, Space
from gpu_notebook.emulator.types import Array
from gpu_notebook.errors import KernelError
from gpu_notebook.runtime import abi
from gpu_notebook.toolchain.source import Source

_WORDS = {
    "load": ("read", "read"),
    "print": ("read", "read"),
    "store": ("write", "wrote"),
    "atomic": ("atomic", "updated"),
}
_NULL_PAGE = 1 << 20


@dataclass(frozen=True)
class _Array:
    name: str
    item_bytes: int
    inner: tuple[int, ...] = ()  # The lengths of all dimensions but the first.

    def element(self, offset: int) -> str:
        index, indices = offset // self.item_bytes, ""
        for length in reversed(self.inner):
            index, last = divmod(index, length)
            indices = f"[{last}]{indices}"
        return f"{self.name}[{index}]{indices}"

    def elements(self, size: int) -> str:
        count = size // self.item_bytes
        lengths = count // math.prod(self.inner), *self.inner
        return f"{' x '.join(map(str, lengths))} element{'s' * (count != 1)}"


@dataclass(frozen=True)
class Report:
    signature: Signature
    source: Source
    tables: Tables
    shape: LaunchShape

    def error(
        self, fault: abi.Fault, arguments: Sequence[Argument], fields: Sequence[PointerField]
    ) -> KernelError:
        site = self.tables.sites[fault.site]
        if site.failure is not None:
            kind, title, deed = site.failure.kind, site.failure.title, site.failure.deed
        else:
            noun, verb = _WORDS[site.op]
            kind, title = "out-of-bounds", f"out-of-bounds {noun}"
            deed = f"{verb} {self._access(fault, site, arguments, fields)}"
        where = f"{title} in {self.signature.name}" + f", line {site.line}" * bool(site.line)
        story = f"{self.who(fault.thread, fault.block)} {deed}" + "." * (deed[-1] not in ".?")
        return KernelError(f"{where}{self.source.quote(site.line)}\n  {story}", kind, site.line)

    def who(self, thread: int, block: int | None) -> str:
        named = f"thread {_place(thread, self.shape.block)}"
        return named if block is None else f"{named} of block {_place(block, self.shape.grid)}"

    def element(self, site: Site, number: int, offset: int, fields: Sequence[PointerField]) -> str:
        """What a site touched in the region that has that number."""
        regions = self.tables.regions
        if region := site.region or (regions[number] if number < len(regions) else None):
            array = self._array(region, site)
            is_one = (
                region.type is not None
                and region.size == array.item_bytes
                and not isinstance(region.type, Array)
            )
            return array.name if is_one else array.element(offset)
        field = fields[number - len(regions)]
        return _Array(field.name, field.itemsize or site.bytes).element(offset)

    def _access(
        self,
        fault: abi.Fault,
        site: Site,
        arguments: Sequence[Argument],
        fields: Sequence[PointerField],
    ) -> str:
        offset, regions = fault.offset - (fault.offset >> 63 << 64), self.tables.regions
        region = site.region or (regions[fault.region] if fault.region < len(regions) else None)
        if region is not None:
            array = self._array(region, site)
        elif 0 <= fault.region - len(regions) < len(fields):
            field = fields[fault.region - len(regions)]
            array = _Array(field.name, field.itemsize or site.bytes)
        elif fault.region == 0:
            return "outside its local arrays"
        elif abs(offset) < _NULL_PAGE:
            return "through a null pointer"
        elif self.source.is_program:
            return (
                f"at address {fault.offset:#x}, which is in no allocation on the device.\n  "
                "Does a struct or an array hold a host pointer, or one to freed memory?"
            )
        else:
            return f"at address {fault.offset:#x}, which is in no array of this launch"
        if region and region.space is Space.BUFFER:
            given = arguments[int(region.key)] or Stray(0, "None, a null pointer")
            if isinstance(given, Stray):
                return f"{array.element(offset - given.address)}, but {array.name} is {given.what}"
        facts = f"{array.element(offset)}, but {array.name} has {array.elements(fault.size)}."
        if 0 <= offset < fault.size // array.item_bytes * array.item_bytes:
            facts = f"{site.bytes} bytes from {facts}"
        return facts + self._advice(fault, region, offset // array.item_bytes)

    def _array(self, region: Region, site: Site) -> _Array:
        if region.space is Space.BUFFER:
            parameter = self.signature.parameters[int(region.key)]
            return _Array(parameter.name, parameter.type.size or site.bytes)
        lengths, type = [], region.type
        while isinstance(type, Array):
            lengths.append(type.count)
            type = type.element
        assert type is not None
        # Clang gives a partly initialised array the type of a struct.
        is_whole_array = bool(lengths) and type.size > 0 and all(lengths[1:])
        if not is_whole_array:
            return _Array(region.name, site.bytes)
        return _Array(region.name, type.size, tuple(lengths[1:]))

    def _advice(self, fault: abi.Fault, region: Region | None, index: int) -> str:
        if region is not None and region.space is Space.DYNAMIC_SHARED and index >= 0:
            form = "<<<grid, block, bytes>>>" if self.source.is_program else "[grid, block, bytes]"
            return (
                f"\n  The launch gave it {self.shape.shared_bytes} bytes: the size of an "
                f"`extern __shared__` array is the third value in kernel{form}."
            )
        blocks, threads = math.prod(self.shape.grid), math.prod(self.shape.block)
        is_own_index = index == fault.block * threads + fault.thread
        if region is not None and region.space is Space.BUFFER and is_own_index:
            launch = f"{blocks} blocks of {threads} are" if blocks > 1 else "The block has"
            return f"\n  {launch} {blocks * threads} threads: guard the access with `if (i < n)`."
        return ""


def _place(number: int, size: Dim3) -> Dim3:
    return number % size[0], number // size[0] % size[1], number // (size[0] * size[1])
