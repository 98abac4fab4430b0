// PyTorch's streams. In an extension the current one is always CUDA's default stream.
#pragma once

#include <c10/cuda/CUDAException.h>

namespace c10::cuda {

DeviceIndex current_device();
void set_device(DeviceIndex);
using torch::cuda::device_count;
inline void device_synchronize() { torch::cuda::synchronize(); }

class CUDAStream {
 public:
  explicit CUDAStream(DeviceIndex index) : __index(index < 0 ? current_device() : index) {}
  cudaStream_t stream() const { return nullptr; }
  operator cudaStream_t() const { return stream(); }
  DeviceIndex device_index() const { return __index; }
  Device device() const { return {kCUDA, __index}; }
  void synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(stream())); }

 private:
  DeviceIndex __index;
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex index = -1) { return CUDAStream(index); }
inline CUDAStream getDefaultCUDAStream(DeviceIndex index = -1) { return CUDAStream(index); }

}  // namespace c10::cuda

namespace at::cuda {
using namespace c10::cuda;
}
namespace torch::cuda {
using namespace c10::cuda;
}
