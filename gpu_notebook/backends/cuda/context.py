"""The one GPU that this process uses."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager

from cupy.cuda import driver, runtime

from gpu_notebook.backends.adapters import after_fork
from gpu_notebook.backends.cuda.failures import translated
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.locks import new_lock


class Context:
    """The GPU that was CuPy's current one when the device was first used."""

    def __init__(self) -> None:
        self.index: int = runtime.getDevice()
        self.capturing = new_lock()  # CUDA refuses to wait while any thread makes a graph.
        self._lost: str | None = None
        after_fork("cuda", functools.partial(setattr, self, "_lost"))

    def synchronize(self) -> None:
        with self.capturing, self.entered():
            runtime.deviceSynchronize()

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Make sure that this thread works on our GPU, and turn CUDA's errors into ours."""
        if self._lost:
            raise DeviceError(self._lost)
        with translated():
            if not driver.ctxGetCurrent():
                runtime.setDevice(self.index)
            if (current := runtime.getDevice()) != self.index:
                raise DeviceError(
                    f"the cuda device is GPU {self.index}, but GPU {current} is current. Switch "
                    "back, or choose the GPU with CUDA_VISIBLE_DEVICES before starting Python."
                )
            yield
