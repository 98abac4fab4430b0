"""What stops a GPU also stops a tape, a profile and a whole program."""

import warnings

import numpy as np
import pytest

import gpu_notebook as gn

KERNELS = """
__device__ float at(float* a, int i) { return a[i]; }
__global__ void wide(const float* x, float* y, int n) { *(float4*)y = *(const float4*)(x + n); }
__global__ void past(const float* x, float* y, int n) { float a[2] = {*x}; *y = n ? at(a, 2) : 0; }
"""
PROGRAM = """
#include <cstdio>
__global__ void first(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }
__global__ void meet(volatile int* count, int goal) {
  if (threadIdx.x == 0) { atomicAdd((int*)count, 1); while (*count < goal) {} }
}
int main(int, char** arguments) {
  float *x, *y;
  cudaMalloc(&x, 256); cudaMalloc(&y, 256); cudaMemset(x, 0, 256);
  wide<<<1, 1>>>(x + 3, y, 1);
  int* count; cudaMalloc(&count, 4); cudaMemset(count, 0, 4);
  cudaDeviceProp device; cudaGetDeviceProperties(&device, 0);
  meet<<<device.multiProcessorCount, 1024>>>(count, device.multiProcessorCount);
  cudaDeviceSynchronize();
  if (*arguments[1] == 'w') wide<<<1, 1>>>(x + 1, y, 0);
  if (*arguments[1] == 'f') first<<<1, 8>>>((float*)((char*)x + 2), y);
  if (*arguments[1] == 'p') past<<<1, 1>>>(x, y, 1);
  if (*arguments[1] == 'm') meet<<<41, 1024>>>(count, 81);
  cudaDeviceSynchronize();
}
"""
KINDS = {"wide": "misaligned", "past": "out-of-bounds"}


@pytest.mark.parametrize("name", KINDS)
def test_profiles_and_checked_launches(name):
    x, y = np.zeros(8, "f4"), np.zeros(8, "f4")
    kernel, checked = (gn.compile(KERNELS, device="cpu", check=on)[name] for on in (False, True))
    for launch in (kernel[1, 1].profile, kernel[1, 1].time, checked[1, 1]):
        with pytest.raises(gn.KernelError) as caught:
            launch(x, y, 1)
        assert caught.value.kind == KINDS[name]


@pytest.mark.parametrize(
    ("case", "told"),
    [
        ("w", "misaligned read in wide, line 3"),
        ("f", "misaligned read in first, line 7"),
        ("p", "out-of-bounds read in past, line 2"),
    ],
)
def test_programs(case, told):
    with pytest.raises(gn.KernelError, match=told):
        gn.run_program(KERNELS + PROGRAM, args=[case], device="cpu", check=False)


def test_a_program_is_warned_while_its_launch_waits():
    """The warning is made an error, since nothing else would end the program."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", gn.KernelWarning)
        with pytest.raises(gn.KernelWarning, match="blocks that cannot start in meet, line 9"):
            gn.run_program(KERNELS + PROGRAM, args=["m"], device="cpu")


@pytest.mark.parametrize("name", KINDS)
def test_tapes(name):
    kernel = gn.compile(KERNELS, device="cpu")[name]
    x, y = gn.zeros(8, device="cpu"), gn.zeros(8, device="cpu")
    with gn.Tape() as tape:
        kernel[1, 1](x, y, 1)
    with pytest.raises(gn.KernelError) as caught:
        tape.run()
    assert caught.value.kind == KINDS[name]
