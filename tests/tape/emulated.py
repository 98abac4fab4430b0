"""A device that takes the `cuda` device's path through tapes, and checks the CUDA on the CPU."""

import dataclasses
import functools

from gpu_notebook.backends import grids
from gpu_notebook.backends.cpu.device import CpuDevice


class EmulatedDevice(CpuDevice):
    name = "emulated"
    tuning = grids.tuning(has_blas=False)
    uses_numpy = False
    nvrtc = None

    def source(self, kernels):
        return grids.source(kernels)

    def kernel_source(self, kernel, number=0):
        return grids.kernel_source(kernel, number)

    def replay(self, calls, tf32):
        return grids.GridReplay(self, calls)

    def launcher(self, kernel):
        return grids.launcher(self, kernel)

    def build(self, source):
        if self.nvrtc:
            self.nvrtc(source)
        return super().build(dataclasses.replace(source, check=True))


@functools.cache
def emulated_device(nvrtc, has_nvrtc):
    device = EmulatedDevice()
    device.nvrtc = nvrtc if has_nvrtc else None
    return device
