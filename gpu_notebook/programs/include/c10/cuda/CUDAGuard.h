// Guards that make a device the current one for as long as they live.
#pragma once

#include <c10/cuda/CUDAStream.h>

namespace c10::cuda {

class OptionalCUDAGuard {
 public:
  explicit OptionalCUDAGuard(optional<Device> device = nullopt) {
    if (!device) return;
    TORCH_CHECK(device->is_cuda(), "CUDAGuard was given a tensor or a device that is not CUDA's: ", *device);
    if (device->has_index()) cuda::set_device(device->index());
  }
  explicit OptionalCUDAGuard(DeviceIndex index) : OptionalCUDAGuard(Device(kCUDA, index)) {}
  OptionalCUDAGuard(const OptionalCUDAGuard&) = delete;
  ~OptionalCUDAGuard() { cudaSetDevice(__before); }

 private:
  DeviceIndex __before = cuda::current_device();
};

struct CUDAGuard : OptionalCUDAGuard {
  explicit CUDAGuard(Device device) : OptionalCUDAGuard(device) {}
  explicit CUDAGuard(DeviceIndex index) : OptionalCUDAGuard(index) {}
};

struct CUDAStreamGuard : CUDAGuard {
  explicit CUDAStreamGuard(CUDAStream stream) : CUDAGuard(stream.device()) {}
};

}  // namespace c10::cuda
