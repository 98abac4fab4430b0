"""What a pointer from host code is to, and the words for one that may not be used."""

from __future__ import annotations

from typing import NamedTuple

from gpu_notebook.backends.interface import Stray
from gpu_notebook.emulator.llvm.names import variable_name
from gpu_notebook.programs.link import Code, Failed
from gpu_notebook.programs.memory import Allocation, Memory, Type

_CURE = "A kernel can use memory from cudaMalloc, cudaMallocManaged or cudaMallocHost."
_IN_HEAP = "memory from malloc or new in a kernel, which is for kernels alone"


class _Shadow(NamedTuple):
    """What stands for a device variable in host code."""

    address: int
    copies: list[Allocation]  # One for each device.

    @property
    def variable(self) -> Allocation:
        return self.copies[0]


class Pointers:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._shadows: list[_Shadow] = []
        self.cure_for_host = (  # For host code that has touched device memory.
            "Only kernels can: copy with cudaMemcpy, or allocate with cudaMallocManaged."
        )
        self.host_loans: dict[range, str] = {}  # What lies at those addresses. See loans.py.

    def add_variable(self, symbol: str, shadow: int, addresses: list[int]) -> None:
        """With its address on each device. A `__managed__` one is its own shadow."""
        copies = [found for address in addresses if (found := self._memory.find(address))]
        for device, copy in enumerate(copies):
            copy.name = variable_name(symbol)
            if copy.type is Type.DEVICE:
                copy.device, copy.users = device, self._memory.users[device]
        self._memory.variables[symbol] = copies
        self._shadows.append(_Shadow(shadow, copies))

    def symbol(self, address: int, device: int = 0) -> tuple[int, int]:
        """A variable's address, as copies take it, and its size."""
        shadow = self._shadow(address)
        if shadow is None or shadow.address != address:
            why = "pass a `__device__` or `__constant__` variable itself, with no `&` or quotes."
            raise Failed(why, Code.cudaErrorInvalidSymbol)
        return shadow.copies[device].address, shadow.variable.buffer.nbytes

    def type_of(self, address: int) -> Type | None:
        """None for ordinary host memory."""
        found = self._memory.find(address)
        return found.type if found and not self._memory.is_gone(found) else None

    def type_for_cuda(self, address: int) -> Type | None:
        """The same, but registered memory is pinned, though only the program can reach it."""
        found = self._memory.holder(address)
        return (
            self.type_of(address) if found is None or isinstance(found, Allocation) else found.type
        )

    def for_kernel(self, address: int, device: int = 0) -> tuple[Allocation, int] | Stray:
        found = self._memory.find(address)
        if found and not found.is_freed:
            if found.is_reached_by(device):
                return found, address
            cure = f"cudaDeviceEnablePeerAccess({found.device}, 0)"
            return Stray(
                address,
                f"a pointer to memory of device {found.device}: {found}.\n"
                f"The kernel runs on device {device}. Give that a copy, or access with "
                f"{'cudaMemPoolSetAccess' if found.usage else cure}.",
            )
        if found is None and (pinned := self._memory.holder(address)):
            if pinned.mirror:
                return pinned.mirror, address - pinned.address + pinned.mirror.address
            cure = "On cpu, a kernel needs the address that cudaHostGetDevicePointer gives for it."
            return Stray(address, f"a pointer into {pinned}.\n{cure}")
        for addresses, lent in self.host_loans.items():
            if address in addresses:
                return Stray(address, f"a pointer to {lent}")
        what = self._what(address)
        if what == "a host pointer":
            what += f".\n{_CURE}"
        return Stray(address, what)

    def out_of_reach(self, device: int) -> list[str]:
        """Advice for a fault in a kernel that follows stored pointers."""
        for other in self._memory.live():
            if other.call and not other.is_reached_by(device):
                return [
                    f"Or is it a stored pointer to memory of device {other.device}? The kernel "
                    f"runs on device {device}, which has no access to that."
                ]
        return [f"Or is it a stored pointer to {lent}" for lent in self.host_loans.values()][:1]

    def to_free(self, address: int, is_pinned: bool) -> Allocation:
        found = self._memory.find(address)
        if found is None or found.is_freed:
            raise Failed(f"it was given {self._what(address)}.")
        if found.address != address or not found.call:
            raise Failed(f"it was given a pointer to byte {address - found.address} of {found}.")
        if found.original:
            raise Failed(f"{found} need cudaHostUnregister.")
        if is_pinned != (found.type is Type.PINNED):
            raise Failed(f"{found} need {'cudaFree' if is_pinned else 'cudaFreeHost'}.")
        return found

    def managed(self, address: int) -> Allocation:
        """The GPU has no `pageableMemoryAccess`, so it takes hints about no other memory."""
        found = self._memory.find(address)
        if found is None or found.is_freed:
            what = self._what(address)
        elif found.type is not Type.MANAGED:
            what = f"a pointer into {found}"
        else:
            return found
        raise Failed(f"it takes only managed memory, and was given {what}.")

    def check_rows(
        self, role: str, on_device: bool | None, width: int, address: int, span: int, pitch: int
    ) -> None:
        """One side of a copy or a fill. `on_device` is what the call says of it, if anything."""
        if width > pitch:
            why = f"a row has {width:,} bytes, but the {role}'s pitch is {pitch:,}."
            raise Failed(why, Code.cudaErrorInvalidPitchValue)
        found = self._memory.find(address)
        if found is None and (shadow := self._shadow(address)):
            cure = "cudaMemcpyFromSymbol" if role == "source" else "cudaMemcpyToSymbol"
            raise Failed(
                f"the {role} is the host's stand-in for `{shadow.variable.name}`: use {cure}, or "
                "the device's address from cudaGetSymbolAddress."
            )
        if self._memory.heap_offset(address) is not None:
            raise Failed(f"the {role} is {_IN_HEAP}: have a kernel copy it.")
        if found is None and not on_device and address and not self._memory.before(address):
            return
        if found is None or self._memory.is_gone(found):
            needed = ", and must be on the device" if on_device else ""
            raise Failed(f"the {role} is {self._what(address)}{needed}.")
        if on_device is False and found.type is Type.DEVICE:
            raise Failed(
                f"the direction says that the {role} is on the host, but it is in {found}. "
                "The order is destination, source."
            )
        if address + span > found.end:
            start = f" from byte {address - found.address:,}" if address > found.address else ""
            raise Failed(f"{span:,} bytes{start} do not fit the {role}, which is {found}.")

    def device_memory_at(self, address: int) -> str | None:
        """In words, if an address at which host code has faulted is the device's."""
        if self._memory.heap_offset(address) is not None:
            return _IN_HEAP
        found = self._memory.before(address)
        if found is None or found.type is not Type.DEVICE:
            return None
        return f"byte {address - found.address:,} of {found}"

    def _shadow(self, address: int) -> _Shadow | None:
        within = (s for s in self._shadows if 0 <= address - s.address < s.variable.buffer.nbytes)
        return next(within, None)

    def _what(self, address: int) -> str:
        """For an address that is in no live allocation."""
        if address == 0:
            return "a null pointer"
        if self._memory.heap_offset(address) is not None:
            return _IN_HEAP
        if shadow := self._shadow(address):
            name = shadow.variable.name
            return f"the host's stand-in for `{name}` (cudaGetSymbolAddress gives the device's)"
        found = self._memory.before(address)
        if found is None:
            return "a host pointer"
        if found.is_freed and found.is_kept:
            return f"a pointer to memory that a graph has freed, or not allocated yet: {found}"
        if found.is_freed:
            return f"a pointer to freed memory: {found}"
        return f"a pointer past the end of {found}"
