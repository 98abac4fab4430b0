"""By default, a trial knows which of `cudaMalloc`'s memory nothing can have written."""

import warnings

import gpu_notebook as gn

PROGRAM = r"""
#include <cstdio>
#define SUM(name) __global__ void name(const int* x, int* s) { atomicAdd(s, x[threadIdx.x]); }
SUM(no_memset)
SUM(no_copy)
SUM(short_copy)
SUM(reused)
SUM(copied)
SUM(in_halves)
SUM(from_device)
SUM(in_rows)
SUM(by_kernel)
SUM(through_struct)
SUM(through_variable)
SUM(managed)
struct View { int* data; };
__device__ int* target;
__global__ void fill(int* x) { x[threadIdx.x] = 1; }
__global__ void fill_view(View view) { view.data[threadIdx.x] = 1; }
__global__ void fill_target() { target[threadIdx.x] = 1; }

int* fresh() { int* made; cudaMalloc(&made, 64 * sizeof(int)); return made; }

int main() {
  int host[64] = {}, *s = fresh(), *x, *full = fresh();
  cudaMemcpy(full, host, sizeof host, cudaMemcpyHostToDevice);
  no_memset<<<1, 64>>>(full, s);
  no_copy<<<1, 64>>>(fresh(), s);
  cudaMemcpy(x = fresh(), host, 64, cudaMemcpyHostToDevice);
  short_copy<<<1, 64>>>(x, s);
  cudaDeviceSynchronize();
  cudaMemset(x, 0, sizeof host);
  cudaFree(x);
  reused<<<1, 64>>>(x = fresh(), s);
  cudaFree(x);

  cudaMallocManaged(&x, sizeof host);
  for (int i = 0; i < 64; i++) x[i] = 1;
  managed<<<1, 64>>>(x, s);
  copied<<<1, 64>>>(full, s);
  cudaMemsetAsync((x = fresh()) + 32, 0, 128);
  cudaMemcpyAsync(x, host, 128, cudaMemcpyDefault);
  in_halves<<<1, 64>>>(x, s);
  cudaMemcpy(x = fresh(), full, sizeof host, cudaMemcpyDeviceToDevice);
  from_device<<<1, 64>>>(x, s);
  cudaMemcpy2D(x = fresh(), 32, host, 32, 32, 8, cudaMemcpyHostToDevice);
  in_rows<<<1, 64>>>(x, s);
  fill<<<1, 32>>>(x = fresh());
  fill<<<1, 32>>>(x + 32);
  by_kernel<<<1, 64>>>(x, s);
  fill_view<<<1, 64>>>({x = fresh()});
  through_struct<<<1, 64>>>(x, s);
  x = fresh();
  cudaMemcpyToSymbol(target, &x, sizeof x);
  fill_target<<<1, 64>>>();
  through_variable<<<1, 64>>>(x, s);
  return cudaDeviceSynchronize();
}
"""


def test_only_memory_that_nothing_has_written_is_reported():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert gn.run_program(PROGRAM, device="cpu").returncode == 0
    headlines = [str(each.message).partition(",")[0] for each in caught]
    wrong = "no_memset", "no_copy", "short_copy", "reused"
    assert headlines == [f"read of uninitialised memory in {name}" for name in wrong]
