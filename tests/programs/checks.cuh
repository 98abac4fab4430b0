#pragma once
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                          \
  do {                                                                       \
    const cudaError_t status = (call);                                       \
    if (status != cudaSuccess) {                                             \
      fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(status)); \
      exit(EXIT_FAILURE);                                                    \
    }                                                                        \
  } while (0)

template <class T> __global__ void block_sums(const T* x, T* sums, int n) {
  extern __shared__ unsigned char raw[];
  T* part = reinterpret_cast<T*>(raw);
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  part[t] = i < n ? x[i] : T(0);
  for (int reach = blockDim.x / 2; reach > 0; reach /= 2) {
    __syncthreads();
    if (t < reach) part[t] += part[t + reach];
  }
  if (t == 0) sums[blockIdx.x] = part[0];
}
