// A thread's position, and the barriers, fences and clocks.
#pragma once

// The members are properties, so that each use reads the register and no object exists.
#define __GN_AXIS(__register, __axis)                         \
  __declspec(property(get = __get_##__axis)) unsigned __axis; \
  static __GN_FN unsigned __get_##__axis() {                  \
    return __nvvm_read_ptx_sreg_##__register##_##__axis();    \
  }

#define __GN_POSITION(__name, __register)                                        \
  struct __gn_##__name {                                                         \
    __GN_AXIS(__register, x)                                                     \
    __GN_AXIS(__register, y)                                                     \
    __GN_AXIS(__register, z)                                                     \
    __GN_FN operator uint3() const { return {__get_x(), __get_y(), __get_z()}; } \
    __GN_FN operator dim3() const { return {__get_x(), __get_y(), __get_z()}; }  \
  };                                                                             \
  extern const __device__ __gn_##__name __name;

__GN_POSITION(threadIdx, tid)
__GN_POSITION(blockIdx, ctaid)
__GN_POSITION(blockDim, ntid)
__GN_POSITION(gridDim, nctaid)

constexpr int warpSize = 32;

// __syncthreads itself is built into clang.
__GN_FN int __syncthreads_count(int __predicate) { return __nvvm_bar0_popc(__predicate); }
__GN_FN int __syncthreads_and(int __predicate) { return __syncthreads_count(!__predicate) == 0; }
__GN_FN int __syncthreads_or(int __predicate) { return __syncthreads_count(__predicate) != 0; }

__GN_FN void __threadfence_block() { __nvvm_membar_cta(); }
__GN_FN void __threadfence() { __nvvm_membar_gl(); }
__GN_FN void __threadfence_system() { __nvvm_membar_sys(); }

__GN_FN clock_t clock() { return (unsigned)__nvvm_read_ptx_sreg_clock(); }
__GN_FN long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }

// CUDA allows any delay from zero to twice the request.
__GN_FN void __nanosleep(unsigned) {}

__GN_FN void __trap() { __builtin_trap(); }
__GN_FN void __brkpt() { __builtin_trap(); }
