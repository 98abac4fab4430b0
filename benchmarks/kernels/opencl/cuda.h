// CUDA's words in OpenCL C.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define __global__ kernel
#define __device__ static
#define __shared__ local
#define __constant__ constant
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define __threadfence() mem_fence(CLK_GLOBAL_MEM_FENCE)
#define static_assert _Static_assert

#define erfcf erfc
#define expf exp
#define fmaxf fmax
#define logf log
#define rsqrtf rsqrt
#define sqrtf(x) sqrt((float)(x))
#define tanhf tanh
#define __float_as_int as_int
#define __int_as_float as_float

// OpenCL's vectors of three take the room of four.
typedef struct { uchar x, y, z; } three_uchars;
typedef struct { float x, y, z; } three_floats;
#define uchar3 three_uchars
#define float3 three_floats
#define make_float3(...) (float3){__VA_ARGS__}
#define make_float4(...) (float4)(__VA_ARGS__)

#define atomicCAS atomic_cmpxchg
#define atomicExch atom_xchg
#define atomicOr atomic_or
#define ATOMIC_ADD(Type, space, function)                                      \
  static __attribute__((overloadable)) Type atomicAdd(space Type* p, Type v) { \
    return function(p, v);                                                     \
  }

static float add_by_swapping(global float* p, float v) {
  int seen = as_int(*p), expected;
  do {
    expected = seen;
    seen = atomic_cmpxchg((global int*)p, expected, as_int(as_float(expected) + v));
  } while (seen != expected);
  return as_float(seen);
}

ATOMIC_ADD(int, global, atomic_add)
ATOMIC_ADD(int, local, atomic_add)
ATOMIC_ADD(uint, global, atomic_add)
ATOMIC_ADD(uint, local, atomic_add)
ATOMIC_ADD(ulong, global, atom_add)
ATOMIC_ADD(float, global, add_by_swapping)
