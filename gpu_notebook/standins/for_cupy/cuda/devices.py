"""`cupy.cuda.Device`."""

from __future__ import annotations

import functools
import threading
from typing import Any

from gpu_notebook.standins.for_cupy.array import extends, ndarray
from gpu_notebook.standins.for_cupy.cuda.errors import published
from gpu_notebook.standins.for_cupy.errors import lacking
from gpu_notebook.standins.runtime import devices, memory

_published = published("cupy.cuda.device")


class _Thread(threading.local):
    def __init__(self) -> None:
        self.earlier: list[int] = []  # The device before each `with` that is open.


_thread = _Thread()


def _handle(name: str) -> Any:
    def refuse(device: Device) -> None:
        raise lacking(f"cupy.cuda.Device.{name}")

    return property(refuse)


@_published
@functools.total_ordering
class Device:
    """An emulated GPU, by default the current one. It is current inside a `with` block."""

    def __init__(self, device: Any = None) -> None:
        self.id = devices.current() if device is None else int(device)

    @classmethod
    @_published
    def from_pci_bus_id(cls, pci_bus_id: str) -> Device:
        return cls(devices.at_bus(pci_bus_id))

    def __enter__(self) -> Device:
        before = devices.current()
        devices.set_current(self.id)
        _thread.earlier.append(before)
        return self

    def __exit__(self, *args: object) -> None:
        devices.set_current(_thread.earlier.pop())

    def use(self) -> Device:
        devices.set_current(self.id)
        return self

    def synchronize(self) -> None:
        devices.checked(self.id)

    @property
    def compute_capability(self) -> str:
        devices.checked(self.id)
        return str(devices.gpu().architecture)

    @property
    def mem_info(self) -> tuple[int, int]:
        """The free bytes and the total."""
        with self:
            return devices.memory_info()

    @property
    def attributes(self) -> dict[str, int]:
        return devices.attributes(self.id)

    @property
    def pci_bus_id(self) -> str:
        return devices.bus_id(self.id)

    cublas_handle, cusparse_handle = _handle("cublas_handle"), _handle("cusparse_handle")
    cusolver_handle, cusolver_sp_handle = _handle("cusolver_handle"), _handle("cusolver_sp_handle")

    def __int__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.id == other.id

    def __lt__(self, other: Device) -> bool:
        return self.id < other.id if isinstance(other, Device) else NotImplemented

    def __repr__(self) -> str:
        return f"<CUDA Device {self.id}>"


@_published
def get_device_id() -> int:
    return devices.current()


@_published
def get_compute_capability() -> str:
    return Device().compute_capability


@extends(ndarray)
class _Place:
    @property
    def device(self: Any) -> Device:
        """The GPU that holds it."""
        return Device(memory.device_of(self._array))
