// The device's properties. Their values are in programs/properties.py.
#pragma once

// Each attribute, with its number and its member of cudaDeviceProp.
#define __GN_ATTRIBUTES(X)                                                               \
  X(MaxThreadsPerBlock, 1, maxThreadsPerBlock)                                           \
  X(MaxBlockDimX, 2, maxThreadsDim[0])                                                   \
  X(MaxBlockDimY, 3, maxThreadsDim[1])                                                   \
  X(MaxBlockDimZ, 4, maxThreadsDim[2])                                                   \
  X(MaxGridDimX, 5, maxGridSize[0])                                                      \
  X(MaxGridDimY, 6, maxGridSize[1])                                                      \
  X(MaxGridDimZ, 7, maxGridSize[2])                                                      \
  X(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock)                                       \
  X(TotalConstantMemory, 9, totalConstMem)                                               \
  X(WarpSize, 10, warpSize)                                                              \
  X(MaxPitch, 11, memPitch)                                                              \
  X(MaxRegistersPerBlock, 12, regsPerBlock)                                              \
  X(ClockRate, 13, clockRate)                                                            \
  X(TextureAlignment, 14, textureAlignment)                                              \
  X(GpuOverlap, 15, deviceOverlap)                                                       \
  X(MultiProcessorCount, 16, multiProcessorCount)                                        \
  X(KernelExecTimeout, 17, kernelExecTimeoutEnabled)                                     \
  X(Integrated, 18, integrated)                                                          \
  X(CanMapHostMemory, 19, canMapHostMemory)                                              \
  X(ComputeMode, 20, computeMode)                                                        \
  X(MaxTexture1DWidth, 21, maxTexture1D)                                                 \
  X(MaxTexture2DWidth, 22, maxTexture2D[0])                                              \
  X(MaxTexture2DHeight, 23, maxTexture2D[1])                                             \
  X(MaxTexture3DWidth, 24, maxTexture3D[0])                                              \
  X(MaxTexture3DHeight, 25, maxTexture3D[1])                                             \
  X(MaxTexture3DDepth, 26, maxTexture3D[2])                                              \
  X(MaxTexture2DLayeredWidth, 27, maxTexture2DLayered[0])                                \
  X(MaxTexture2DLayeredHeight, 28, maxTexture2DLayered[1])                               \
  X(MaxTexture2DLayeredLayers, 29, maxTexture2DLayered[2])                               \
  X(SurfaceAlignment, 30, surfaceAlignment)                                              \
  X(ConcurrentKernels, 31, concurrentKernels)                                            \
  X(EccEnabled, 32, ECCEnabled)                                                          \
  X(PciBusId, 33, pciBusID)                                                              \
  X(PciDeviceId, 34, pciDeviceID)                                                        \
  X(TccDriver, 35, tccDriver)                                                            \
  X(MemoryClockRate, 36, memoryClockRate)                                                \
  X(GlobalMemoryBusWidth, 37, memoryBusWidth)                                            \
  X(L2CacheSize, 38, l2CacheSize)                                                        \
  X(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor)                        \
  X(AsyncEngineCount, 40, asyncEngineCount)                                              \
  X(UnifiedAddressing, 41, unifiedAddressing)                                            \
  X(MaxTexture1DLayeredWidth, 42, maxTexture1DLayered[0])                                \
  X(MaxTexture1DLayeredLayers, 43, maxTexture1DLayered[1])                               \
  X(PciDomainId, 50, pciDomainID)                                                        \
  X(TexturePitchAlignment, 51, texturePitchAlignment)                                    \
  X(MaxTexture1DLinearWidth, 69, maxTexture1DLinear)                                     \
  X(ComputeCapabilityMajor, 75, major)                                                   \
  X(ComputeCapabilityMinor, 76, minor)                                                   \
  X(StreamPrioritiesSupported, 78, streamPrioritiesSupported)                            \
  X(GlobalL1CacheSupported, 79, globalL1CacheSupported)                                  \
  X(LocalL1CacheSupported, 80, localL1CacheSupported)                                    \
  X(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor)                    \
  X(MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor)                            \
  X(ManagedMemory, 83, managedMemory)                                                    \
  X(IsMultiGpuBoard, 84, isMultiGpuBoard)                                                \
  X(MultiGpuBoardGroupID, 85, multiGpuBoardGroupID)                                      \
  X(HostNativeAtomicSupported, 86, hostNativeAtomicSupported)                            \
  X(SingleToDoublePrecisionPerfRatio, 87, singleToDoublePrecisionPerfRatio)              \
  X(PageableMemoryAccess, 88, pageableMemoryAccess)                                      \
  X(ConcurrentManagedAccess, 89, concurrentManagedAccess)                                \
  X(ComputePreemptionSupported, 90, computePreemptionSupported)                          \
  X(CooperativeLaunch, 95, cooperativeLaunch)                                            \
  X(MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin)                            \
  X(HostRegisterSupported, 99, hostRegisterSupported)                                    \
  X(PageableMemoryAccessUsesHostPageTables, 100, pageableMemoryAccessUsesHostPageTables) \
  X(DirectManagedMemAccessFromHost, 101, directManagedMemAccessFromHost)                 \
  X(MaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor)                         \
  X(ReservedSharedMemoryPerBlock, 111, reservedSharedMemPerBlock)                        \
  X(MemoryPoolsSupported, 115, memoryPoolsSupported)                                     \
  X(ClusterLaunch, 120, clusterLaunch)

#define __GN_ATTRIBUTE_CODE(name, code, member) cudaDevAttr##name = code,
#define __GN_ATTRIBUTE_COUNT(name, code, member) +1
#define __GN_ATTRIBUTE_WORD(name, code, member) #name " "
#define __GN_ATTRIBUTE_NAME(name, code, member) case code: return #name;
#define __GN_ATTRIBUTE_COPY(name, code, member) properties->member = *next++;

#define __GN_REMOVED_MEMBER(member, attribute)                                              \
  __GN_REMOVED_API("cudaDeviceProp::" #member,                                              \
                   "use cudaDeviceGetAttribute(&value, cudaDevAttr" #attribute ", device)") \
  int member

enum cudaDeviceAttr { __GN_ATTRIBUTES(__GN_ATTRIBUTE_CODE) };

// It has no initialisers, so that a `goto` may pass its declaration.
struct cudaDeviceProp {
  char name[256];
  int major, minor, multiProcessorCount, warpSize;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  int maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor, regsPerBlock, regsPerMultiprocessor;
  size_t totalGlobalMem, totalConstMem, memPitch;
  size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor;
  size_t reservedSharedMemPerBlock, textureAlignment, texturePitchAlignment, surfaceAlignment;
  int memoryBusWidth, l2CacheSize, globalL1CacheSupported, localL1CacheSupported, ECCEnabled;
  int canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess;
  int pageableMemoryAccess, pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost;
  int hostRegisterSupported, hostNativeAtomicSupported, memoryPoolsSupported;
  int asyncEngineCount, concurrentKernels, streamPrioritiesSupported, computePreemptionSupported;
  int cooperativeLaunch, clusterLaunch, integrated, tccDriver;
  int pciBusID, pciDeviceID, pciDomainID, isMultiGpuBoard, multiGpuBoardGroupID;
  int maxTexture1D, maxTexture2D[2], maxTexture3D[3];
  int maxTexture1DLayered[2], maxTexture2DLayered[3];

  __GN_REMOVED_MEMBER(clockRate, ClockRate);
  __GN_REMOVED_MEMBER(memoryClockRate, MemoryClockRate);
  __GN_REMOVED_MEMBER(computeMode, ComputeMode);
  __GN_REMOVED_MEMBER(kernelExecTimeoutEnabled, KernelExecTimeout);
  __GN_REMOVED_MEMBER(maxTexture1DLinear, MaxTexture1DLinearWidth);
  __GN_REMOVED_MEMBER(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio);
  __GN_REMOVED_API("cudaDeviceProp::deviceOverlap", "use `asyncEngineCount > 0`") int deviceOverlap;
  __GN_REMOVED_API("cudaDeviceProp::cooperativeMultiDeviceLaunch", "nothing replaces it")
  int cooperativeMultiDeviceLaunch;
};

namespace __gn {

struct Description {
  char name[sizeof(cudaDeviceProp::name)];
  int values[0 __GN_ATTRIBUTES(__GN_ATTRIBUTE_COUNT)];
};

inline const char* name_of(cudaDeviceAttr attribute) {
  switch (attribute) { __GN_ATTRIBUTES(__GN_ATTRIBUTE_NAME) }
  return nullptr;
}

}  // namespace __gn

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (!properties) return __gn::noted(cudaErrorInvalidValue);
  if (device) return __gn::noted(cudaErrorInvalidDevice);
  __gn::Description found;
  const __gn::Reply reply = __gn::ask({"describe"}, __GN_ATTRIBUTES(__GN_ATTRIBUTE_WORD), &found);
  if (reply.error) return reply.error;
  *properties = {};
  memcpy(properties->name, found.name, sizeof found.name);
  properties->totalGlobalMem = reply.values[0];
  const int* next = found.values;
  __GN_ATTRIBUTES(__GN_ATTRIBUTE_COPY)
  return cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (!value || !__gn::name_of(attribute)) return __gn::noted(cudaErrorInvalidValue);
  if (device) return __gn::noted(cudaErrorInvalidDevice);
  __gn::Description found;
  const cudaError_t error = __gn::ask({"describe"}, __gn::name_of(attribute), &found).error;
  if (!error) *value = found.values[0];
  return error;
}
