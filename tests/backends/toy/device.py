"""All that a new device must write. Its memory and its compiler are borrowed from `cpu`.

Like a GPU it shares no memory with NumPy, so every operation on a tensor is a generated kernel.
"""

import numpy as np

from gpu_notebook.backends import grids
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.cpu.program import CpuProgram
from gpu_notebook.backends.interface import Buffer, Description, Device, Limits
from gpu_notebook.toolchain import clang


class ToyDevice(Device):
    name = "toy"
    limits = Limits(threads_per_block=512)
    tuning = grids.tuning(has_blas=False)
    user_languages = frozenset(["cuda", "js"])
    dlpack_type = 12  # The one for devices that DLPack does not know.

    def __init__(self):
        self._machine = Machine()

    def describe(self):
        return Description("a toy", {"maker": "the tests"})

    def allocate(self, nbytes):
        return self._machine.allocate(nbytes)

    def part(self, buffer, start, end):
        return Buffer(buffer.address + start, end - start, buffer.owner[start:end])

    def upload(self, buffer, array):
        np.ndarray(array.shape, array.dtype, buffer.owner)[...] = array

    def download(self, buffer, array):
        array[...] = np.ndarray(array.shape, array.dtype, buffer.owner)

    def copy(self, target, source):
        target.owner[: source.nbytes] = source.owner

    def synchronize(self):
        """A launch has finished when it returns."""

    def build(self, source):
        return CpuProgram(source, self._machine, clang.host_target())

    def source(self, kernels):
        return grids.source(kernels)

    def kernel_source(self, kernel, number=0):
        return grids.kernel_source(kernel, number)

    def launcher(self, kernel):
        return grids.launcher(self, kernel)

    def replay(self, calls, tf32):
        return grids.GridReplay(self, calls)
