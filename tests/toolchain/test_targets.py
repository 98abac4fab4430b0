"""Building for machines other than this one. Their libraries must link with no imports."""

import platform
import struct
import sys
import sysconfig

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.selection import resolve
from gpu_notebook.emulator.compiler import compile_kernel
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.modes import RUN, TRIAL
from gpu_notebook.emulator.profiler import library as profiler
from gpu_notebook.emulator.runtime import library
from gpu_notebook.emulator.screen import library as screen
from gpu_notebook.toolchain import clang
from gpu_notebook.toolchain.clang import Target
from gpu_notebook.toolchain.source import Source

# One kernel in lockstep and one a thread at a time, with all that LLVM might import a routine for.
SOURCE = """
#include <cuda_fp16.h>
__device__ double mix(double x, int t) {
  float y = x;
  double sum = floor(x) + ceil(x) + trunc(x) + rint(x) + round(x) + fma(x, x, 1.0) + fmin(x, 1.0);
  sum += floorf(y) + ceilf(y) + truncf(y) + rintf(y) + roundf(y) + fmaf(y, y, 1) + fmaxf(y, 1);
  sum += sqrt(x * x) + fmod(x, 2.0) + exp2f(t % 4) + __half2float(__float2half(y)) + __popc(t);
  sum += pow(x * x, 0.3) + tanh(x) + cbrt(x) + atan2f(y, 2) + (99ull * t << 33) % (gridDim.x + 6);
  return sum + (double)(unsigned long long)(x * x) + __umul64hi(1ull << 63, 2 * t) + 99ll / (t + 1);
}
__device__ int depth(int n) { return n ? depth(n - 1) + 1 : 0; }
template <bool Recurse> __device__ void body(const double* x, double* out, int* total) {
  __shared__ double tile[64];
  int t = threadIdx.x, local[300] = {};
  local[t] = 1;
  tile[t] = mix(x[t], t);
  __syncthreads();
  if constexpr (Recurse) t = depth(t);
  out[t] = __shfl_xor_sync(~0u, tile[63 - t], 1);
  atomicAdd(total, local[t] + local[t + 1]);
  __threadfence();
}
__global__ void together(const double* x, double* out, int* total) { body<false>(x, out, total); }
__global__ void apart(const double* x, double* out, int* total) { body<true>(x, out, total); }
"""
TARGETS = [
    Target("aarch64", "linux", "generic", ("+neon",)),
    Target("aarch64", "darwin", "apple-m1", ("+neon",)),
    Target("aarch64", "win32", "generic", ("+neon",)),
    Target("x86_64", "darwin", "haswell", ("+avx2", "+fma")),
    Target("x86_64", "win32", "x86-64"),
    Target("x86_64", "win32", "skylake-avx512", ("+avx512f", "+avx512bw", "+fma")),
]


def label(target):
    return f"{target.system}-{target.architecture}-{target.cpu}"


def is_library(code, system):
    magic = {"linux": b"\x7fELF", "darwin": b"\xcf\xfa\xed\xfe", "win32": b"MZ"}[system]
    return code.startswith(magic)


@pytest.fixture(scope="module")
def unit():
    return Unit(frontend.emit_ir(Source(SOURCE))[0])


@pytest.mark.parametrize("target", TARGETS, ids=label)
def test_kernels_and_the_runtime_link(unit, target):
    for runtime in library.build(target), library.planned(target, clang.UNOPTIMISED).result():
        assert is_library(runtime, target.system)
        assert b"gn_serve" in runtime
    for symbol in unit.kernels:
        for mode in RUN.for_any_block(), TRIAL:
            code = compile_kernel(unit, symbol, target, mode).code
            assert is_library(code, target.system)
            assert b"gn_kernel" in code


@pytest.mark.parametrize("target", [TARGETS[1], TARGETS[4]], ids=label)
def test_the_profiler_and_the_screen_link(target):
    assert is_library(profiler.build(target), target.system)
    assert is_library(screen.build(target), target.system)


@pytest.mark.parametrize("target", [TARGETS[1], TARGETS[3]], ids=label)
def test_a_library_for_macos_is_stamped_with_the_version_that_it_is_compiled_for(target):
    code = clang.shared_library("int seven(void) { return 7; }", "c", [], target)
    start, build_version = 32, 0x32  # Past the header of a Mach-O file; LC_BUILD_VERSION.
    while (command := struct.unpack_from("<4I", code, start))[0] != build_version:
        start += command[1]
    assert command[3] == 11 << 16


def test_the_target_is_pythons_and_not_the_hardwares(monkeypatch):
    """As for x64 Python on Windows on Arm."""
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(platform, "machine", lambda: "ARM64")
        windows.setattr(sysconfig, "get_platform", lambda: "win-amd64")
        assert clang._python_machine() == "amd64"
    monkeypatch.setattr(sys, "maxsize", 2**31 - 1)
    with pytest.raises(gn.DeviceError, match="on a 32-bit Python"):
        clang.host_target.__wrapped__()


def expected(x):
    t = np.arange(64)
    rounded = np.floor(x) + np.ceil(x) + np.trunc(x) + np.rint(x) + np.trunc(x + np.sign(x) / 2)
    mixed = 2 * (rounded + x * x + 1) + x + 1 + abs(x) + np.fmod(x, 2) + 2.0 ** (t % 4) + x
    mixed += (x * x) ** 0.3 + np.tanh(x) + np.cbrt(x) + np.arctan2(x, 2) + (99 * t << 33) % 7
    return (mixed + np.bitwise_count(t) + np.floor(x * x) + t + 99 // (t + 1))[63 - (t ^ 1)]


def test_the_oldest_processor_of_this_kind_gives_the_same_results(monkeypatch):
    host = clang.host_target()
    oldest = "x86-64" if host.architecture == "x86_64" else "generic"
    monkeypatch.setattr(resolve("cpu"), "_target", Target(host.architecture, host.system, oldest))
    module, x = gn.compile(SOURCE, device="cpu"), np.arange(-32, 32) / 4
    for name in module:
        out, total = np.zeros(64), np.zeros(1, np.int32)
        module[name][1, 64](x, out, total)
        np.testing.assert_allclose(out, expected(x), rtol=1e-6)
        assert total[0] == 64
