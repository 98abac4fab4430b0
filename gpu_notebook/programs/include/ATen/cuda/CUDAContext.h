// What ATen says of the GPU. See torch_api.h.
#pragma once

#include <c10/cuda/CUDAStream.h>
#include <cublas_v2.h>

#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)
#define TORCH_CUDABLAS_CHECK(call) \
  do { \
    const cublasStatus_t __status = call; \
    TORCH_CHECK(!__status, "CUDA error: cuBLAS gave ", int(__status), " for `" #call "`") \
  } while (false)

namespace at::cuda {

using torch::cuda::is_available;
inline int warp_size() { return C10_WARP_SIZE; }

inline cudaDeviceProp* getDeviceProperties(DeviceIndex index) {
  static std::map<DeviceIndex, cudaDeviceProp> known;
  if (!known.count(index)) C10_CUDA_CHECK(cudaGetDeviceProperties(&known[index], index));
  return &known[index];
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(current_device()); }

inline cublasHandle_t getCurrentCUDABlasHandle() {
  static std::map<DeviceIndex, cublasHandle_t> made;
  cublasHandle_t& handle = made[current_device()];
  if (!handle) TORCH_CUDABLAS_CHECK(cublasCreate(&handle));
  return handle;
}

}  // namespace at::cuda
