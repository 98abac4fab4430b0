// CUDA's keywords and version macros.
#pragma once

#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define CUDA_VERSION 13000
#define CUDART_VERSION 13000

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __forceinline__ __inline__ __attribute__((__always_inline__))
#define __align__(__bytes) __attribute__((__aligned__(__bytes)))
#define __builtin_align__(__bytes) __align__(__bytes)
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

// Hints to a GPU's code generator, which change no result.
#define __grid_constant__
#define __inline_hint__
#define __maxnreg__(__registers)

// Without debug information of its own, a library function's faults get the caller's line.
#define __GN_FN __device__ inline __attribute__((__always_inline__, __nodebug__))
#define __GN_CONSTEXPR __host__ __GN_FN constexpr

// Declares a function whose use is a compile error that gives the reason.
#define __GN_UNAVAILABLE(__reason) __device__ __attribute__((__unavailable__(__reason)))
#define __GN_NEEDS_CUDA(__what) __what " not supported on cpu: use the cuda device"

// Each use of a declaration with this gives a warning in just these words.
#define __GN_WARNS(__text) __attribute__((__deprecated__("gn: " __text)))
// For what works here, and with an older nvcc.
#define __GN_REMOVED_API(__name, __cure) \
  __GN_WARNS("CUDA 13 has removed " __name ", so its nvcc rejects this: " __cure)
