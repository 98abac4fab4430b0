"""The first launches with an empty build cache, which an unoptimised runtime serves."""

import time

import numpy as np
import psutil
import pytest

import gpu_notebook as gn
from gpu_notebook.backends import selection
from gpu_notebook.backends.cpu import interim
from gpu_notebook.backends.cpu.device import CpuDevice
from gpu_notebook.emulator.runtime import library
from gpu_notebook.toolchain import clang

SOURCE = """
__device__ int depth(int n) { return n ? depth(n - 1) + 1 : 0; }
__global__ void mixed(const int* order, int* out, int* total) {
  __shared__ int tile[64];
  int t = threadIdx.x, *own = (int*)malloc(4);
  *own = order[order[t]];
  tile[t] = depth(*own);
  free(own);
  __syncthreads();
  out[blockIdx.x * 64 + t] = __shfl_xor_sync(~0u, tile[63 - t], 1);
  if (atomicAdd(total, 1) == 255) printf("last %.1f\\n", 0.5);
}
__global__ void racy(int* x) { *x = threadIdx.x; }
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("GPU_NOTEBOOK_CACHE", str(tmp_path))
    monkeypatch.setitem(selection._opened, "cpu", device := CpuDevice())
    yield device.machine
    device.machine.close()


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_launches_agree_before_and_after_the_change(machine, is_interrupted, monkeypatch, capsys):
    def launch():
        order = np.random.default_rng(0).permutation(64).astype(np.int32)
        out, total = np.zeros((4, 64), np.int32), np.zeros(1, np.int32)
        module["mixed"][4, 64](order, out, total)
        np.testing.assert_array_equal(out, [order[order][63 - (np.arange(64) ^ 1)]] * 4)
        assert capsys.readouterr().out == "last 0.5\n"
        with pytest.raises(gn.KernelError, match=r"(?s)line 6.*order\[64\]"):
            module["mixed"][4, 64](order + 1, out, total)

    module = gn.compile(SOURCE, device="cpu")
    with monkeypatch.context() as held:
        held.setattr(interim.Interim, "is_over", False)
        launch()
        with pytest.warns(gn.KernelWarning, match="race"):
            module["racy"][1, 64](np.zeros(1, np.int32))
    assert machine.interim
    worker = machine.worker()
    if is_interrupted:
        for child in psutil.Process().children():
            if child.name().startswith("zig"):
                child.kill()
        machine.interim.seconds = 1
    deadline = time.monotonic() + 120
    while not machine.interim.is_over:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    launch()
    assert machine.interim is None
    assert machine.worker() is worker
    assert library.planned(clang.host_target()).is_done
    machine.expect_launches()
    assert machine.interim is None


def test_a_launch_that_looks_long_waits_for_the_optimised_runtime(machine, monkeypatch):
    monkeypatch.setattr(clang.LibraryBuild, "is_done", False)
    source = "__global__ void k(int* x, int n) { for (int i = 0; i < n && !*x; i++) ++*x; }"
    kernel, x = gn.compile(source, device="cpu", check=False)["k"], np.zeros(1, np.int32)
    assert machine.interim
    kernel[1, 1](x, 1 << 30)
    assert machine.interim is None
    assert x == 1
