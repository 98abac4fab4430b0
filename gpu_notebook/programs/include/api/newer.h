// What only newer GPUs have. It runs here, but nvcc declares it only for their architectures.
#pragma once

#define __GN_NEEDS(what, architecture)                                                  \
  __GN_WARNS(what " needs a newer GPU, so nvcc rejects it unless it is given -arch=sm_" \
             #architecture " or more")
#define __GN_NEWER_REDUCTION(name, T) \
  __GN_NEEDS("__reduce_" #name "_sync", 80) __device__ T __reduce_##name##_sync(unsigned, T);

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
__GN_NEWER_REDUCTION(add, int)
__GN_NEWER_REDUCTION(min, int)
__GN_NEWER_REDUCTION(max, int)
__GN_NEWER_REDUCTION(add, unsigned)
__GN_NEWER_REDUCTION(min, unsigned)
__GN_NEWER_REDUCTION(max, unsigned)
__GN_NEWER_REDUCTION(and, unsigned)
__GN_NEWER_REDUCTION(or, unsigned)
__GN_NEWER_REDUCTION(xor, unsigned)
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
__GN_NEEDS("atomicAdd of a float2", 90) __device__ float2 atomicAdd(float2*, float2);
__GN_NEEDS("atomicAdd of a float4", 90) __device__ float4 atomicAdd(float4*, float4);
#endif
