"""Explaining a fault: what, where and who, in the user's own names."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpu_notebook.backends.counts import element_name
from gpu_notebook.backends.interface import (
    NULL_PAGE,
    Argument,
    Dim3,
    LaunchShape,
    PointerField,
    Stray,
    Struct,
)
from gpu_notebook.backends.signature import Signature
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.ir import Region, Space
from gpu_notebook.emulator.types import Array, dimensions
from gpu_notebook.errors import KernelError
from gpu_notebook.toolchain.source import Source

_WORDS = {
    "load": ("read", "read"),
    "print": ("read", "read"),
    "store": ("write", "wrote"),
    "atomic": ("atomic", "updated"),
}
_NO_RETURN = "Do not return early: every thread must still reach each barrier and warp operation."


@dataclass(frozen=True)
class _Array:
    name: str
    item_bytes: int
    inner: tuple[int, ...] = ()  # The lengths of all dimensions but the first.

    def element(self, offset: int) -> str:
        return element_name(self.name, offset // self.item_bytes, self.inner)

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
        region, array = self._find(site, number, fields)
        assert array is not None
        is_one = region and region.size == array.item_bytes and not isinstance(region.type, Array)
        return array.name if is_one else array.element(offset)

    def _find(
        self, site: Site, number: int, fields: Sequence[PointerField]
    ) -> tuple[Region | None, _Array | None]:
        """The arrays that structs point to are numbered after the regions."""
        regions = self.tables.regions
        if region := site.region or (regions[number] if number < len(regions) else None):
            return region, self._array(region, site)
        if 0 <= number - len(regions) < len(fields):
            field = fields[number - len(regions)]
            return None, _Array(field.name, field.itemsize or site.bytes)
        return None, None

    def _access(
        self,
        fault: abi.Fault,
        site: Site,
        arguments: Sequence[Argument],
        fields: Sequence[PointerField],
    ) -> str:
        offset = fault.offset - (fault.offset >> 63 << 64)
        region, array = self._find(site, fault.region, fields)
        if array is None:
            return self._nowhere(fault, offset)
        if region and region.space is Space.BUFFER:
            given = arguments[int(region.key)] or Stray(0, "None, a null pointer")
            if isinstance(given, Stray):
                return f"{array.element(offset - given.address)}, but {array.name} is {given.what}"
        facts = f"{array.element(offset)}, but {array.name} has {array.elements(fault.size)}."
        if 0 <= offset < fault.size // array.item_bytes * array.item_bytes:
            facts = f"{site.bytes} bytes from {facts}"
        index = offset // array.item_bytes
        is_argument = region is not None and region.space is Space.BUFFER
        if is_argument and (limit := self._loose_limit(site, array, index, arguments)):
            return f"{facts}\n  {limit}"
        return facts + self._advice(fault, region, array, index)

    def _nowhere(self, fault: abi.Fault, offset: int) -> str:
        if fault.region == 0:
            return "outside its local arrays"
        if abs(offset) < NULL_PAGE:
            return "through a null pointer"
        if self.source.is_program:
            return (
                f"at address {fault.offset:#x}, which is in no allocation on the device.\n  "
                "Does a struct or an array hold a host pointer, or one to freed memory?"
            )
        return f"at address {fault.offset:#x}, which is in no array of this launch"

    def _array(self, region: Region, site: Site) -> _Array:
        if region.space is Space.BUFFER:
            parameter = self.signature.parameters[int(region.key)]
            return _Array(parameter.name, parameter.type.size or site.bytes)
        assert region.type is not None
        lengths, type = dimensions(region.type)
        # Clang gives a partly initialised array the type of a struct.
        is_whole_array = bool(lengths) and type.size > 0 and all(lengths[1:])
        if not is_whole_array:
            return _Array(region.name, site.bytes)
        return _Array(region.name, type.size, lengths[1:])

    def _subscript(self, site: Site, array: _Array) -> str:
        """The name that is the array's index on the site's line, if there is just one."""
        found = set(
            re.findall(rf"\b{re.escape(array.name)}\[([^\]]*)\]", self.source.line(site.line))
        )
        name = found.pop().strip() if len(found) == 1 else ""
        return name if re.fullmatch(r"[^\W\d][\w.]*", name) else ""

    def _loose_limit(
        self, site: Site, array: _Array, index: int, arguments: Sequence[Argument]
    ) -> str | None:
        """If the kernel does compare the index with a parameter, but that lets it through."""
        if index < 0 or not (name := self._subscript(site, array)):
            return None
        before = "\n".join(self.source.text.split("\n")[: site.line])
        limits = re.findall(rf"\b{re.escape(name)}\s*(?:<|>=)\s*(\w+)\s*[);&|]", before)
        for parameter, value in zip(self.signature.parameters, arguments, strict=True):
            if self.source.is_program and isinstance(value, Struct):  # It gives only bytes.
                value = int.from_bytes(value.data, "little", signed=True)
            if parameter.name in limits and isinstance(value, int) and value > index:
                return f"`{parameter.name}` is {value}: is that more than {array.name} holds?"
        return None

    def _advice(self, fault: abi.Fault, region: Region | None, array: _Array, index: int) -> str:
        if region is not None and region.space is Space.DYNAMIC_SHARED and index >= 0:
            form = "<<<grid, block, bytes>>>" if self.source.is_program else "[grid, block, bytes]"
            return (
                f"\n  The launch gave it {self.shape.shared_bytes} bytes: the size of an "
                f"`extern __shared__` array is the third value in kernel{form}."
            )
        if region is None or region.space is not Space.BUFFER:
            return ""
        guard = self._guard(fault, array, index)
        return f"\n  {guard}" + f"\n  {_NO_RETURN}" * self.tables.has_meetings if guard else ""

    def _guard(self, fault: abi.Fault, array: _Array, index: int) -> str | None:
        """The cure, if the launch seems just to have more threads than the array has elements."""
        grid, block, _ = self.shape
        blocks, threads = math.prod(grid), math.prod(block)
        if (blocks, threads) != (grid[0], block[0]):
            is_first = fault.block == fault.thread == 0  # It is never the surplus one.
            if is_first or not fault.size // array.item_bytes <= index < blocks * threads:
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


def _place(number: int, size: Dim3) -> Dim3:
    return number % size[0], number // size[0] % size[1], number // (size[0] * size[1])
