"""Host arrays that `cuda.mapped` lends to the device.

Kernels run in another process, which sees only the heap. So each array has a mirror there, and the
two are brought into agreement around each launch and copy, and at each synchronisation.
"""

from __future__ import annotations

import ctypes

import numpy as np

from gpu_notebook.standins.runtime import memory

_mirrors: dict[int, _Mirror] = {}  # By the host's address.


class _Mirror:
    def __init__(self, address: int, size: int) -> None:
        self.host = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))
        self.device = memory.run(self.host.copy)
        self.agreed = self.host.copy()

    def reconcile(self) -> None:
        """Each side takes the bytes that the other has changed."""
        np.copyto(self.device, self.host, where=self.host != self.agreed)
        np.copyto(self.host, self.device, where=self.device != self.agreed)
        self.agreed[:] = self.device


def add(address: int, size: int) -> None:
    _mirrors[address] = _Mirror(address, size)


def remove(address: int) -> None:
    if mirror := _mirrors.pop(address, None):
        mirror.reconcile()


def on_device(address: int) -> int:
    """The mirror's address for one in a mapped array, and any other as it is."""
    for start, mirror in list(_mirrors.items()):
        if 0 <= address - start < mirror.host.size:
            return memory.address_of(mirror.device) + address - start
    return address


def reconcile() -> None:
    for mirror in list(_mirrors.values()):
        mirror.reconcile()
