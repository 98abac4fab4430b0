"""The one GPU that this process uses, its error codes as our exceptions, and what it prints."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from cupy.cuda import driver, memory, runtime

from gpu_notebook.backends import streams
from gpu_notebook.backends.adapters import after_fork
from gpu_notebook.backends.cuda import spelling
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.errors import DeviceError, KernelError
from gpu_notebook.support.locks import new_lock
from gpu_notebook.toolchain.source import USER_FILE, Source

CUDA_ERRORS = (driver.CUDADriverError, runtime.CUDARuntimeError, memory.OutOfMemoryError)

_OUT_OF_MEMORY = 2
_NOT_INITIALIZED = 3
_ASSERT = 710
# The errors after which CUDA refuses all work in this process. Driver and runtime share the codes.
_STICKY = {
    700: ("out-of-bounds", "accessed an illegal address"),
    702: ("crash", "ran for longer than the display driver allows"),
    _ASSERT: ("assert", "failed an assertion"),
    714: ("crash", "overflowed its stack"),
    715: ("crash", "ran an illegal instruction"),
    716: ("misaligned", "accessed a misaligned address"),
    717: ("crash", "used an address in the wrong memory space"),
    718: ("crash", "jumped to an invalid address"),
    719: ("crash", "crashed"),
}
_RESTART = (
    "CUDA cannot be used again in this process, and its arrays are lost: restart Python (in "
    "Jupyter, Kernel > Restart).\nTo find the line and the thread, run the kernel on the cpu "
    'device, with `%%gpukernel --device cpu` or `gn.use("cpu")`.'
)
_ASSERTION = re.compile(rf"^{USER_FILE}:(\d+): .*?(block: .*)$", re.M)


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


def translate(error: Exception) -> Exception:
    status = getattr(error, "status", _OUT_OF_MEMORY)
    if status == _OUT_OF_MEMORY:
        return MemoryError(f"the GPU is out of memory: {error}")
    if status == _NOT_INITIALIZED:
        return DeviceError(
            f"CUDA failed with {error}. If this process is a fork of one that has used CUDA, start "
            'it with `multiprocessing.get_context("spawn")`.'
        )
    if status not in _STICKY:
        return DeviceError(f"CUDA failed with {error}")
    kind, what = _STICKY[status]
    title = f"a kernel {what} on the GPU, in this launch or an earlier one."
    return FaultReport(kind, title, aftermath=_RESTART).error()


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except CUDA_ERRORS as error:
        raise translate(error) from None


@contextmanager
def forwarding_output(kernel: str, source: Source) -> Iterator[None]:
    """Send what the driver prints to `sys.stdout`, and give a failed assertion its line.

    The driver writes to the process's own streams when the host waits for a kernel, and a notebook
    does not show those in the right cell.
    """
    try:
        with streams.forwarded() as printed:
            yield
    except KernelError as error:
        failed = _ASSERTION.search(printed.decode(errors="replace"))
        if error.kind != "assert" or failed is None:
            raise
        what = spelling.restore(failed[2].strip())
        report = FaultReport("assert", "assertion failed", kernel, [int(failed[1])], what=what)
        raise replace(report, source=source, aftermath=_RESTART).error() from None
