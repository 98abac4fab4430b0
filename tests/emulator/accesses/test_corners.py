"""Indices that wrap, misaligned rows, and the tuned builds' helpers on other machines."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.emulator.compiler import compile_kernel
from gpu_notebook.emulator.emission import windows
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.modes import RUN, Units
from gpu_notebook.toolchain.source import Source
from tests.toolchain.test_targets import TARGETS, is_library, label

SOURCE = """
__global__ void by_bytes(const int* x, int* y, int n) {
  const int* row = x + threadIdx.x * 300;
  unsigned char at = 250 - threadIdx.x;
  for (int k = 0; k < n; k++) y[threadIdx.x * n + k] = row[at++];
}
__global__ void past_the_maximum(const int* x, int* y, int n, int start) {
  const int* row = x + threadIdx.x * 100 - start;
  int sum = 0;
  for (unsigned k = 0; k < n; k++) sum += row[int(start + k)];
  y[threadIdx.x] = sum;
}
__global__ void shifted(const int* x, int* y, const int* at, int by) {
  const int t = threadIdx.x;
  y[t] = (x + by)[at[t]];
  y[t] += (x + by)[unsigned(at[t + 32])];
}
__global__ void quads(const float* x, float* y, int n, int pitch) {
  float sum = 0;
  for (int k = 0; k < n; k += 4) {
    float4 v = *(const float4*)(x + threadIdx.x * pitch + k);
    sum += v.x + 2 * v.y + 3 * v.z + 4 * v.w;
  }
  y[threadIdx.x] = sum;
}
__global__ void halo(const int* x, int* y, unsigned first) {
  __shared__ int tile[2][16];
  tile[threadIdx.y][threadIdx.x] = x[threadIdx.y * 16 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x >= first) y[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.y][threadIdx.x - 2];
}
__device__ int bump(int* p, int n) { return n < 2 ? ++*p : bump(p, n - 1) * bump(p, n - 2); }
__global__ void rereads(int* x, int* y, int n, int rounds) {
  int t = threadIdx.x, sum = 0;
  for (int j = 0; j < rounds; j++) {
    for (int k = 0; k < n; k++) sum += x[t * 40 + k];
    y[t + 32] = bump(x + t * 40, rounds);
  }
  y[t] = sum;
}"""
X = np.arange(32 * 300, dtype=np.int32)


@pytest.fixture
def module(tuned):
    return gn.compile(SOURCE, device="cpu", check=False)


def test_an_index_of_one_byte_wraps_along_a_row(module):
    y, t = np.zeros((32, 50), np.int32), np.arange(32)[:, None]
    module["by_bytes"][1, 32](X, y, 50)
    assert (y == t * 300 + (250 - t + np.arange(50)) % 256).all()


def test_an_index_that_overflows_along_a_row_faults(module):
    y, start = np.zeros(32, np.int32), 2**31 - 5
    module["past_the_maximum"][1, 32](X, y, 5, start)
    assert (y == np.arange(32) * 500 + 10).all()
    with pytest.raises(gn.KernelError, match=rf"read x\[{5 - 2**32}\]"):
        module["past_the_maximum"][1, 32](X, y, 6, start)


@pytest.mark.parametrize("by", [-7, 7])
def test_a_gather_from_a_shifted_pointer(module, by):
    y, at = np.zeros(32, np.int32), np.arange(64, dtype=np.int32)[::-1] ** 2 % 101 + 7
    at[3] = -by
    module["shifted"][1, 32](X, y, at, by)
    assert (y == at[:32] + at[32:] + 2 * by).all()
    for thread, index, line, named in (9, -by - 1, 15, -1), (41, -9, 16, 2**32 - 9 + by):
        wrong = at.copy()
        wrong[thread] = index
        with pytest.raises(gn.KernelError, match=rf"\(9, 0, 0\).* read x\[{named}\]") as caught:
            module["shifted"][1, 32](X, y, wrong, by)
        assert caught.value.line == line


def test_rows_of_float4_must_be_aligned(module):
    x, y = (X % 7).astype(np.float32), np.zeros(32, np.float32)
    module["quads"][1, 32](x, y, 40, 300)
    assert (y == (x.reshape(32, -1, 4)[:, :10] @ [1, 2, 3, 4]).sum(1)).all()
    with pytest.raises(gn.KernelError, match=r"thread \(1, 0, 0\)") as caught:
        module["quads"][1, 32](x, y, 40, 298)
    assert caught.value.kind == "misaligned"


def test_an_unsigned_index_may_wrap_only_in_idle_lanes(module):
    y = np.zeros((2, 16), np.int32)
    module["halo"][1, (16, 2)](X, y, 2)
    assert (y[:, 2:] == X[:32].reshape(2, 16)[:, :-2]).all()
    with pytest.raises(gn.KernelError, match=r"thread \(1, [01], 0\)"):
        module["halo"][1, (16, 2)](X, y, 1)


def test_a_row_is_read_again_after_a_call_that_may_write_it(module):
    y = np.zeros(64, np.int32)
    module["rereads"][1, 32](np.zeros(33 * 40, np.int32), y, 10, 3)
    assert (y[:32] == 0 + 3 + 6).all()


def test_a_store_is_not_put_off_past_an_atomic(tuned, monkeypatch):
    """Another core could see the atomic first, though too seldom for a test."""
    source = """__global__ void k(int* x, int* ready) {
      int t = threadIdx.x;
      x[3 * t] = 1;
      __atomic_fetch_add(ready + t, 1, __ATOMIC_RELEASE);
      x[3 * t + 1] = 2, x[3 * t + 2] = 3;
    }"""
    lengths = []
    monkeypatch.setattr(windows, "_window", lambda _, __, group: lengths.append(group.length))
    gn.compile(source, device="cpu", check=False)["k"][1, 32](X.copy(), X.copy())
    assert lengths == [1, 2]


@pytest.mark.parametrize("target", [TARGETS[1], TARGETS[2], TARGETS[4], TARGETS[5]], ids=label)
def test_outlined_functions_link(target):
    source = Source(
        """extern "C" __global__ void k(char* x, double* y, int n) {
          int t = threadIdx.x;
          if (x[t]) x[t + n] = y[x[t]];
          for (int k = 0; k < n; k++) y[t * n + k] *= 2;
        }"""
    )
    unit = Units(source, frontend.emit_ir(source)[0]).of(RUN)
    code = compile_kernel(unit, "k", target, RUN.tuned((1, 1, 1), (64, 1, 1))).code
    assert is_library(code, target.system)
