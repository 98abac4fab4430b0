// PyTorch's checks of CUDA's calls. See torch_api.h.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <torch/extension.h>

namespace __gn_torch {
void check_cuda(cudaError_t);
}

#define C10_CUDA_CHECK(call) do { ::__gn_torch::check_cuda(call); } while (false)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
