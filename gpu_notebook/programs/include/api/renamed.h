// The older names of some calls, which CUDA 13 has removed.
#pragma once

#define __GN_RENAMED(old, now, parameters, ...) \
  __GN_REMOVED_API(#old, "use " #now)           \
  inline cudaError_t old parameters { return now(__VA_ARGS__); }

__GN_RENAMED(cudaThreadSynchronize, cudaDeviceSynchronize, ())
__GN_RENAMED(cudaThreadExit, cudaDeviceReset, ())
__GN_RENAMED(cudaThreadSetLimit, cudaDeviceSetLimit, (cudaLimit limit, size_t value), limit, value)
__GN_RENAMED(cudaThreadGetLimit, cudaDeviceGetLimit, (size_t* value, cudaLimit limit), value, limit)
__GN_RENAMED(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig, (cudaFuncCache cache), cache)
__GN_RENAMED(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig, (cudaFuncCache* cache), cache)
