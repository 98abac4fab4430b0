// Atomic addition for each of PyTorch's floating types. See torch_api.h.
#pragma once

#include <torch/extension.h>

__device__ inline at::Half atomicAdd(at::Half* address, at::Half value) {
  return atomicAdd((__half*)address, __half(value));
}
__device__ inline at::BFloat16 atomicAdd(at::BFloat16* address, at::BFloat16 value) {
  return atomicAdd((__nv_bfloat16*)address, __nv_bfloat16(value));
}
__device__ inline void atomicAdd(int64_t* address, int64_t value) {
  atomicAdd((unsigned long long*)address, (unsigned long long)value);
}

template <class T> __device__ auto gpuAtomicAdd(T* address, std::common_type_t<T> value) {
  return atomicAdd(address, value);
}
template <class T> __device__ void gpuAtomicAddNoReturn(T* address, std::common_type_t<T> value) {
  atomicAdd(address, value);
}
