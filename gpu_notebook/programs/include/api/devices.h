// The one device, and what a program may ask about it.
#pragma once

// Each attribute, with its number and its member of cudaDeviceProp.
#define __GN_ATTRIBUTES(X)                                            \
  X(MaxThreadsPerBlock, 1, maxThreadsPerBlock)                        \
  X(MaxBlockDimX, 2, maxThreadsDim[0])                                \
  X(MaxBlockDimY, 3, maxThreadsDim[1])                                \
  X(MaxBlockDimZ, 4, maxThreadsDim[2])                                \
  X(MaxGridDimX, 5, maxGridSize[0])                                   \
  X(MaxGridDimY, 6, maxGridSize[1])                                   \
  X(MaxGridDimZ, 7, maxGridSize[2])                                   \
  X(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock)                    \
  X(TotalConstantMemory, 9, totalConstMem)                            \
  X(WarpSize, 10, warpSize)                                           \
  X(MaxPitch, 11, memPitch)                                           \
  X(MaxRegistersPerBlock, 12, regsPerBlock)                           \
  X(ClockRate, 13, clockRate)                                         \
  X(TextureAlignment, 14, textureAlignment)                           \
  X(GpuOverlap, 15, deviceOverlap)                                    \
  X(MultiProcessorCount, 16, multiProcessorCount)                     \
  X(KernelExecTimeout, 17, kernelExecTimeoutEnabled)                  \
  X(Integrated, 18, integrated)                                       \
  X(CanMapHostMemory, 19, canMapHostMemory)                           \
  X(ComputeMode, 20, computeMode)                                     \
  X(ConcurrentKernels, 31, concurrentKernels)                         \
  X(EccEnabled, 32, ECCEnabled)                                       \
  X(PciBusId, 33, pciBusID)                                           \
  X(PciDeviceId, 34, pciDeviceID)                                     \
  X(MemoryClockRate, 36, memoryClockRate)                             \
  X(GlobalMemoryBusWidth, 37, memoryBusWidth)                         \
  X(L2CacheSize, 38, l2CacheSize)                                     \
  X(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor)     \
  X(AsyncEngineCount, 40, asyncEngineCount)                           \
  X(UnifiedAddressing, 41, unifiedAddressing)                         \
  X(PciDomainId, 50, pciDomainID)                                     \
  X(ComputeCapabilityMajor, 75, major)                                \
  X(ComputeCapabilityMinor, 76, minor)                                \
  X(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor) \
  X(MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor)         \
  X(ManagedMemory, 83, managedMemory)                                 \
  X(PageableMemoryAccess, 88, pageableMemoryAccess)                   \
  X(ConcurrentManagedAccess, 89, concurrentManagedAccess)             \
  X(CooperativeLaunch, 95, cooperativeLaunch)                         \
  X(MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin)         \
  X(MaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor)      \
  X(MemoryPoolsSupported, 115, memoryPoolsSupported)

#define __GN_ATTRIBUTE_CODE(name, code, member) cudaDevAttr##name = code,
#define __GN_ATTRIBUTE_VALUE(name, code, member) \
  case code: return *value = properties.member, cudaSuccess;

enum cudaDeviceAttr { __GN_ATTRIBUTES(__GN_ATTRIBUTE_CODE) };
enum cudaComputeMode {
  cudaComputeModeDefault,
  cudaComputeModeExclusive,
  cudaComputeModeProhibited,
  cudaComputeModeExclusiveProcess,
};
enum cudaFuncCache {
  cudaFuncCachePreferNone,
  cudaFuncCachePreferShared,
  cudaFuncCachePreferL1,
  cudaFuncCachePreferEqual,
};
enum cudaSharedMemConfig {
  cudaSharedMemBankSizeDefault,
  cudaSharedMemBankSizeFourByte,
  cudaSharedMemBankSizeEightByte,
};
enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize };

constexpr unsigned cudaDeviceScheduleAuto = 0, cudaDeviceScheduleSpin = 1;
constexpr unsigned cudaDeviceScheduleYield = 2, cudaDeviceScheduleBlockingSync = 4;
constexpr unsigned cudaDeviceMapHost = 8;
constexpr int cudaCpuDeviceId = -1;

// The limits are those that launches are held to. Clocks, buses and registers are nominal.
struct cudaDeviceProp {
  char name[256] = "gpu_notebook CPU";
  int major = 7, minor = 5, multiProcessorCount = 0, warpSize = 32;
  int maxThreadsPerBlock = 1024, maxThreadsPerMultiProcessor = 1024;
  int maxThreadsDim[3] = {1024, 1024, 64}, maxGridSize[3] = {INT_MAX, 65535, 65535};
  int maxBlocksPerMultiProcessor = 16, regsPerBlock = 65536, regsPerMultiprocessor = 65536;
  size_t totalGlobalMem = 0, totalConstMem = 65536, memPitch = INT_MAX, textureAlignment = 512;
  size_t sharedMemPerBlock = 48 << 10, sharedMemPerBlockOptin = 0, sharedMemPerMultiprocessor = 0;
  size_t reservedSharedMemPerBlock = 0;
  int clockRate = 1000000, memoryClockRate = 1000000, memoryBusWidth = 64, l2CacheSize = 1 << 20;
  int canMapHostMemory = 1, unifiedAddressing = 1, managedMemory = 1, concurrentManagedAccess = 1;
  int deviceOverlap = 1, asyncEngineCount = 1, memoryPoolsSupported = 1;
  int concurrentKernels = 0, cooperativeLaunch = 0, pageableMemoryAccess = 0, integrated = 0;
  int kernelExecTimeoutEnabled = 0, computeMode = 0, ECCEnabled = 0, tccDriver = 0;
  int pciBusID = 0, pciDeviceID = 0, pciDomainID = 0, isMultiGpuBoard = 0;
  int streamPrioritiesSupported = 0, maxTexture1D = 0, maxTexture2D[2] = {}, maxTexture3D[3] = {};
};

inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaSetDevice(int device) {
  return __gn::noted(device ? cudaErrorInvalidDevice : cudaSuccess);
}
inline cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp*) {
  return cudaGetDevice(device);
}

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device) return cudaSetDevice(device);
  const auto [cores, shared, free, total] = __gn::ask({"describe"}).values;
  *properties = {};
  properties->multiProcessorCount = cores, properties->totalGlobalMem = total;
  properties->sharedMemPerBlockOptin = properties->sharedMemPerMultiprocessor = shared;
  return cudaSuccess;
}

inline cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const __gn::Reply reply = __gn::ask({"describe"});
  return *free = reply.values[2], *total = reply.values[3], cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  cudaDeviceProp properties;
  if (const cudaError_t error = cudaGetDeviceProperties(&properties, device)) return error;
  switch (attribute) { __GN_ATTRIBUTES(__GN_ATTRIBUTE_VALUE) }
  return __gn::noted(cudaErrorInvalidValue);
}

inline cudaError_t cudaDeviceSynchronize() { return __gn::ask({"synchronize"}).error; }
inline cudaError_t cudaDeviceReset() { return __gn::ask({"reset"}).error; }
inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

inline cudaError_t cudaRuntimeGetVersion(int* version) {
  return *version = CUDART_VERSION, cudaSuccess;
}
inline cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }
inline cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) { return *can = 0, cudaSuccess; }

// These only tune a GPU.
inline cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetLimit(cudaLimit, size_t) { return cudaSuccess; }
inline cudaError_t cudaProfilerStart() { return cudaSuccess; }
inline cudaError_t cudaProfilerStop() { return cudaSuccess; }
