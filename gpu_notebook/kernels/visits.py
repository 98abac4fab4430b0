"""How `gn.compare` runs the kernels of one device on another."""

from __future__ import annotations

import functools
from typing import TypeVar, cast

from gpu_notebook.kernels.module import Kernel
from gpu_notebook.support.interrupts import Cleanup
from gpu_notebook.support.memo import Memo

_K = TypeVar("_K", bound=Kernel)


class Visit:
    """While `gn.compare` times a device, kernels of any other run as their copies on that one."""

    current: Visit | None = None

    def __init__(self, device: str) -> None:
        self.device = device
        self.is_used = False
        self._copies = Memo()

    def entered(self) -> Cleanup[Visit]:
        leave = functools.partial(setattr, Visit, "current", Visit.current)
        Visit.current = self
        return Cleanup(leave, self)

    def copy_of(self, kernel: _K) -> _K | None:
        """None for a kernel that is on the device already."""
        self.is_used = True
        if kernel.device == self.device:
            return None
        module = self._copies.get(kernel.module, lambda: kernel.module._copy(self.device))
        return cast(_K, self._copies.get(kernel, lambda: kernel._in(module)))
