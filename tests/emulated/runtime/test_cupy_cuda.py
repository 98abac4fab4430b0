"""`cupy.cuda` and `cupyx.profiler`."""

import os
import subprocess
import sys
import time

import cupy as cp
import cupyx
import numpy as np
import pytest
from cupy.cuda import runtime
from cupyx.profiler import benchmark

import gpu_notebook as gn

emulation_only = pytest.mark.emulation_only


def test_the_device_agrees_with_itself():
    device, properties = cp.cuda.Device(), runtime.getDeviceProperties(0)
    assert cp.zeros(1).device == device
    assert device.compute_capability == f"{properties['major']}{properties['minor']}"
    assert device.attributes["MultiProcessorCount"] == properties["multiProcessorCount"]
    assert properties["maxThreadsDim"] == (1024, 1024, 64)
    assert runtime.deviceGetAttribute(runtime.cudaDevAttrWarpSize, 0) == 32
    assert 0 < device.mem_info[0] <= device.mem_info[1] == properties["totalGlobalMem"]
    with pytest.raises(runtime.CUDARuntimeError, match="cudaErrorInvalidDevice: invalid device"):
        cp.cuda.Device(runtime.getDeviceCount()).use()


@emulation_only
def test_several_devices():
    code = """
import cupy as cp
with cp.cuda.Device(1):
    a, stream = cp.ones(4), cp.cuda.Stream()
    used = cp.get_default_memory_pool().used_bytes()
print(a.device.id, stream.device_id, cp.ones(1).device.id, used)
print(cp.get_default_memory_pool().used_bytes())"""
    environment = {**os.environ, "GPU_NOTEBOOK_GPUS": "2"}
    shown = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert shown.split() == ["1", "1", "0", "512", "0"]


def test_streams_nest():
    with cp.cuda.Stream(non_blocking=True) as outer:
        with cp.cuda.Stream() as inner:
            assert cp.zeros(1).__cuda_array_interface__["stream"] == inner.ptr
        assert cp.cuda.get_current_stream() is outer
        assert outer.is_non_blocking
    assert cp.cuda.get_current_stream() == cp.cuda.Stream.null


def test_events():
    stream = cp.cuda.Stream.null
    (start := stream.record()).synchronize()
    time.sleep(0.01)
    (end := stream.record()).synchronize()
    assert cp.cuda.get_elapsed_time(start, end) >= 9
    for other in cp.cuda.Event(), stream.record(cp.cuda.Event(disable_timing=True)):
        with pytest.raises(runtime.CUDARuntimeError, match="cudaErrorInvalidResourceHandle"):
            cp.cuda.get_elapsed_time(start, other)


@emulation_only
def test_events_leave_out_compiling():
    kernel = cp.RawKernel('extern "C" __global__ void timed(float* x) { *x = 18; }', "timed")
    x, stream, before = cp.zeros(1, np.float32), cp.cuda.Stream.null, time.perf_counter()
    start = stream.record()
    kernel((1,), (1,), (x,))
    assert cp.cuda.get_elapsed_time(start, stream.record()) < 500 * (time.perf_counter() - before)


def test_a_pool_counts_its_own_bytes():
    old, pool = cp.empty(1000), cp.cuda.MemoryPool()
    with cp.cuda.using_allocator(pool.malloc):
        a, b = cp.empty(100, np.float32), cp.empty(1000, np.float32)
        del old, b
        assert (pool.used_bytes(), pool.total_bytes(), a.data.mem.size) == (512, 4608, 512)
        pool.free_all_blocks()
        assert (pool.free_bytes(), pool.total_bytes()) == (0, 512)
        pool.set_limit(size=2048)
        with pytest.raises(cp.cuda.memory.OutOfMemoryError):
            cp.empty(2000, np.uint8)
    assert cp.empty(2000, np.uint8).size
    assert pool.used_bytes() == 512


def test_pointers_and_pinned_memory():
    host = np.frombuffer(cp.cuda.alloc_pinned_memory(16), np.float32, 4)
    host[:] = 1, 2, 3, 4
    pointer, result = cp.cuda.alloc(16), cupyx.zeros_pinned(4, np.float32)
    pointer.copy_from_host(host.ctypes.data, 16)
    (pointer + 4).memset(0, 4)
    a = cp.ndarray(4, np.float32, pointer)
    assert a[2:].data.ptr == pointer.ptr + 8
    assert a.data.mem is pointer.mem
    runtime.memcpy(result.ctypes.data, a.data.ptr, 16, runtime.memcpyDeviceToHost)
    assert result.tolist() == [1, 0, 3, 4]
    pool = cp.cuda.PinnedMemoryPool()
    view = np.frombuffer(pool.malloc(600), np.uint8)[1:]
    assert (view.size, pool.n_free_blocks()) == (1023, 0)
    del view
    assert pool.n_free_blocks() == 1


@emulation_only
def test_refusals():
    a = cp.zeros(4, np.float32)
    with pytest.raises(runtime.CUDARuntimeError, match="the target has 16 bytes, and not 32"):
        runtime.memset(a.data.ptr, 0, 32)
    with pytest.raises(NotImplementedError, match="allocator of your own"):
        cp.cuda.set_allocator(lambda size: cp.cuda.alloc(size))
    with pytest.raises(NotImplementedError, match="begin_capture"):
        cp.cuda.Stream().begin_capture()


def test_benchmark():
    calls = []
    result = benchmark(calls.append, (0,), n_repeat=5, n_warmup=2)
    assert (len(calls), result.cpu_times.shape, result.gpu_times.shape) == (7, (5,), (1, 5))
    assert str(result).startswith("append")
    assert "GPU-0:" in str(result)
    assert benchmark(time.sleep, (0.01,), n_warmup=0, max_duration=0.005).cpu_times.size == 1


@emulation_only
def test_the_magics(capsys):
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    kernel = gn.compile("__global__ void twice(float* x) { *x *= 2; }", device="cpu")["twice"]
    shell.user_ns.update(x=cp.ones(1, np.float32), kernel=kernel)
    cells = ["%load_ext gpu_notebook", "%load_ext cupyx.profiler", "%gpu_timeit -n 2 -w1 x += 1"]
    try:
        for cell in *cells, "%%gpuprofile\nkernel[1, 1](x)":
            shell.run_cell(cell).raise_error()
        assert shell.user_ns["x"][0] == 8
    finally:
        InteractiveShell.clear_instance()
    shown = capsys.readouterr().out
    assert "GPU-0:" in shown
    assert "Profile of twice" in shown
