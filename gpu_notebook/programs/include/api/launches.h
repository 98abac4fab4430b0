// Launching kernels, and what a program may ask about them.
#pragma once

enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
  cudaFuncAttributePreferredSharedMemoryCarveout,
};
enum cudaSharedCarveout {
  cudaSharedmemCarveoutDefault = -1,
  cudaSharedmemCarveoutMaxL1 = 0,
  cudaSharedmemCarveoutMaxShared = 100,
};

struct cudaFuncAttributes {
  size_t sharedSizeBytes;
  int maxThreadsPerBlock, maxDynamicSharedSizeBytes;
  size_t constSizeBytes = 0, localSizeBytes = 0;
  int numRegs = 32, ptxVersion = 75, binaryVersion = 75;  // Nominal.
};

// `<<<>>>` calls the first, and then a stub that calls the second.
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0,
                                                cudaStream_t = 0, __gn::Line = {});
extern "C" cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared = 0, cudaStream_t = 0);

namespace __gn {

struct Kernel {
  word stub;
  template <class T> Kernel(T* function) : stub(word(function)) {}
};

void forget_plans();

}  // namespace __gn

inline cudaError_t cudaLaunchKernel(__gn::Kernel kernel, dim3 grid, dim3 block, void** arguments,
                                    size_t shared = 0, cudaStream_t stream = 0) {
  return cudaLaunchKernel((const void*)kernel.stub, grid, block, arguments, shared, stream);
}

inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* found, __gn::Kernel kernel) {
  const __gn::Reply reply = __gn::ask({"attributes", {kernel.stub}}, __func__);
  *found = {reply.values[0], int(reply.values[1]), int(reply.values[2])};
  return reply.error;
}

inline cudaError_t cudaFuncSetAttribute(__gn::Kernel kernel, cudaFuncAttribute attribute, int value,
                                        __gn::Line line = {}) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  __gn::forget_plans();
  return __gn::ask({"allow_shared", {kernel.stub, __gn::word(value)}, line}, __func__).error;
}

inline cudaError_t cudaFuncSetCacheConfig(__gn::Kernel, cudaFuncCache) { return cudaSuccess; }

// As for a GPU with this device's properties, on which registers never run out.
inline cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, __gn::Kernel kernel,
                                                                 int threads, size_t shared) {
  cudaFuncAttributes function;
  cudaDeviceProp device;
  if (threads < 1) return __gn::noted(cudaErrorInvalidValue);
  if (const cudaError_t error = cudaFuncGetAttributes(&function, kernel)) return error;
  cudaGetDeviceProperties(&device, 0);
  const bool fits = threads <= function.maxThreadsPerBlock &&
                    shared <= size_t(function.maxDynamicSharedSizeBytes);
  const int by_warps = device.maxThreadsPerMultiProcessor / warpSize / ((threads + 31) / warpSize);
  const size_t bytes = max(shared + function.sharedSizeBytes, size_t(1));
  const int by_memory = device.sharedMemPerMultiprocessor / bytes;
  *blocks = fits ? min(min(by_warps, by_memory), device.maxBlocksPerMultiProcessor) : 0;
  return cudaSuccess;
}

inline cudaError_t cudaOccupancyMaxPotentialBlockSize(int* grid, int* block, __gn::Kernel kernel,
                                                      size_t shared = 0, int limit = 0) {
  cudaFuncAttributes function;
  int blocks = 0, cores = 0;
  if (const cudaError_t error = cudaFuncGetAttributes(&function, kernel)) return error;
  *block = min(function.maxThreadsPerBlock, limit > 0 ? limit : INT_MAX);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, *block, shared);
  cudaDeviceGetAttribute(&cores, cudaDevAttrMultiProcessorCount, 0);
  return *grid = blocks * cores, cudaSuccess;
}
