"""`cuda.core`, as courses use it with CuPy's arrays."""

import ctypes
import subprocess
import sys

import cupy as cp
import numpy as np
import pytest
from cuda.core import (
    CUDAError,
    Device,
    LaunchConfig,
    NVRTCError,
    Program,
    ProgramOptions,
    launch,
    system,
)

from gpu_notebook.errors import KernelError

SOURCE = """
extern "C" __global__ void scale(const float* x, float* y, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + OFFSET;
}
template <typename T> __global__ void reverse(T* x) {
  extern __shared__ int room[];
  room[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = room[blockDim.x - 1 - threadIdx.x];
}
__global__ void mangled() {}
"""
CONFIG = LaunchConfig(grid=2, block=(4, 1))


@pytest.fixture(scope="module")
def gpu():
    (made := Device()).set_current()
    return made


@pytest.fixture(scope="module")
def module(gpu):
    options = ProgramOptions(std="c++17", arch=f"sm_{gpu.arch}", define_macro=("OFFSET", "1"))
    return Program(SOURCE, "c++", options).compile("cubin", name_expressions=["reverse<int>"])


@pytest.mark.parametrize("factor", [np.float32(2), ctypes.c_float(2)])
def test_a_launch_through_a_buffer_between_two_events(gpu, module, factor):
    stream, scale = gpu.create_stream(), module.get_kernel("scale")
    x, y = cp.arange(6, dtype="f"), cp.zeros(6, "f")
    gpu.sync()
    between = gpu.allocate(x.nbytes, stream=stream)
    start = stream.record(gpu.create_event({"timing_enabled": True}))
    launch(stream, CONFIG, scale, x.data.ptr, between, factor, 6)
    launch(stream, CONFIG, scale, between.copy_to(stream=stream), y.data.ptr, factor, 6)
    end = stream.record(options={"timing_enabled": True})
    end.sync()
    assert y.tolist() == (4 * np.arange(6) + 3).tolist()
    assert end - start > 0
    with pytest.raises(RuntimeError, match="timing"):
        stream.record() - start


def test_a_template_with_shared_memory_on_a_stream_of_cupys(gpu, module):
    x, stream = cp.arange(4, dtype="i"), gpu.create_stream(cp.cuda.get_current_stream())
    config = LaunchConfig(grid=1, block=4, shmem_size=16)
    launch(stream, config, module.get_kernel("reverse<int>"), x.data.ptr)
    assert x.tolist() == [3, 2, 1, 0]


def test_the_device_is_the_one_that_cupy_sees(gpu):
    assert gpu is Device(0)
    assert system.get_num_devices() == cp.cuda.runtime.getDeviceCount()
    assert gpu.arch == cp.cuda.Device().compute_capability == "%d%d" % gpu.compute_capability  # noqa: UP031
    assert gpu.properties.multiprocessor_count == cp.cuda.Device().attributes["MultiProcessorCount"]


def test_what_the_real_one_refuses(gpu, module):
    stream, scale, x = gpu.create_stream(), module.get_kernel("scale"), cp.zeros(8, "f")
    with pytest.raises(TypeError, match="unsupported type"):
        launch(stream, CONFIG, scale, x, x, np.float32(1), 8)
    with pytest.raises(CUDAError, match="CUDA_ERROR_INVALID_VALUE"):
        launch(stream, LaunchConfig(grid=1, block=2048), scale, 0, 0, np.float32(1), 0)
    with pytest.raises(CUDAError, match="CUDA_ERROR_NOT_FOUND"):
        module.get_kernel("mangled")
    with pytest.raises(NVRTCError, match=r"stdio\.h"):
        Program("#include <stdio.h>\n", "c++").compile("cubin")
    for grid in 0, [1], 1.0, np.int64(1), (1, 1, 1, 1):
        with pytest.raises(ValueError, match=r"LaunchConfig\.grid"):
            LaunchConfig(grid=grid, block=1)


@pytest.mark.emulation_only
def test_what_would_be_garbage_is_named(gpu, module):
    stream, scale, x = gpu.create_stream(), module.get_kernel("scale"), cp.zeros(6, "f")
    with pytest.raises(TypeError, match=r"np\.float32"):
        launch(stream, CONFIG, scale, x.data.ptr, x.data.ptr, 2.0, 6)
    with pytest.raises(KernelError, match="out-of-bounds"):
        launch(stream, CONFIG, scale, x.data.ptr, x.data.ptr, np.float32(2), 8)
    with pytest.raises(NotImplementedError, match=r"Device\.create_graph_builder is not available"):
        gpu.create_graph_builder()


@pytest.mark.emulation_only
def test_it_needs_none_of_nvidias_packages():
    code = """
import sys, gpu_notebook.standins.for_cuda_core.programs
sys.path = [entry for entry in sys.path if "site-packages" not in entry]
from cuda.core.experimental import Device
import cuda
print(Device().device_id, "standins" in cuda.__file__)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["0", "True"]
