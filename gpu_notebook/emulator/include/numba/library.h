// What Numba's IR calls, apart from the functions of libdevice that the prelude has as they are.
#include <cuda_fp16.h>

#pragma once

#define EXPORT extern "C" __device__ __attribute__((__always_inline__, __nodebug__))

// As in PTX's `shfl`, whose modes are index, up, down and xor.
EXPORT bool __numba_has_source_lane(int mode, int operand, int clamp) {
  int lane = __gn_lane(), segment = clamp >> 8 & 31, step = operand & 31;
  int limit = (lane & segment) | (clamp & 31 & ~segment);
  if (mode == 1) return lane - step >= limit;
  if (mode == 2) return lane + step <= limit;
  return (mode == 3 ? lane ^ step : (lane & segment) | (step & ~segment)) <= limit;
}
EXPORT unsigned __numba_vote(unsigned mask, int mode, bool flag) {
  if (mode == 0) return __all_sync(mask, flag);
  if (mode == 1) return __any_sync(mask, flag);
  return mode == 2 ? __uni_sync(mask, flag) : __ballot_sync(mask, flag);
}
EXPORT unsigned __numba_match_any(unsigned mask, uint64_t value) {
  return __match_any_sync(mask, value);
}
EXPORT unsigned __numba_match_all(unsigned mask, uint64_t value) {
  int agree;
  return __match_all_sync(mask, value, &agree);
}
EXPORT int __numba_barrier_and(int flag) { return __syncthreads_and(flag); }
EXPORT int __numba_barrier_or(int flag) { return __syncthreads_or(flag); }

EXPORT double ___numba_atomic_double_add(double* p, double x) { return atomicAdd(p, x); }
EXPORT double ___numba_atomic_double_sub(double* p, double x) { return atomicAdd(p, -x); }
EXPORT float ___numba_atomic_float_sub(float* p, float x) { return atomicAdd(p, -x); }
EXPORT unsigned ___numba_atomic_i32_cas_hack(unsigned* p, unsigned old, unsigned x) {
  return atomicCAS(p, old, x);
}
EXPORT uint64_t ___numba_atomic_i64_cas_hack(uint64_t* p, uint64_t old, uint64_t x) {
  return atomicCAS(p, old, x);
}
EXPORT uint64_t ___numba_atomic_u64_inc(uint64_t* p, uint64_t x) {
  return __atomic_fetch_uinc(p, x, __ATOMIC_RELAXED);
}
EXPORT uint64_t ___numba_atomic_u64_dec(uint64_t* p, uint64_t x) {
  return __atomic_fetch_udec(p, x, __ATOMIC_RELAXED);
}

// It writes `x` for as long as `replaces` holds of the old value.
#define EXTREME(name, T, Bits, replaces)                                              \
  EXPORT T ___numba_atomic_##T##_##name(T* p, T x) {                                  \
    Bits expected = __atomic_load_n((Bits*)p, __ATOMIC_RELAXED);                      \
    for (T old = __GN_BITS(T, expected); replaces; old = __GN_BITS(T, expected)) {    \
      Bits found = atomicCAS((Bits*)p, expected, __GN_BITS(Bits, x));                 \
      if (found == expected) break;                                                   \
      expected = found;                                                               \
    }                                                                                 \
    return __GN_BITS(T, expected);                                                    \
  }
#define EXTREMES(T, Bits)                          \
  EXTREME(max, T, Bits, old < x)                   \
  EXTREME(min, T, Bits, old > x)                   \
  EXTREME(nanmax, T, Bits, (x == x) & !(old >= x)) \
  EXTREME(nanmin, T, Bits, (x == x) & !(old <= x))
EXTREMES(float, unsigned)
EXTREMES(double, uint64_t)

#define BYTE_CASTS(byte, T)                               \
  EXPORT T __numba_cvt_rni_##byte##_f16(short x) {        \
    asm("cvt.rni." #byte ".f16 %0, %0;" : "+h"(x));       \
    return x;                                             \
  }                                                       \
  EXPORT short __numba_cvt_rn_f16_##byte(T x) {           \
    short wide = x;                                       \
    asm("cvt.rn.f16." #byte " %0, %0;" : "+h"(wide));     \
    return wide;                                          \
  }
BYTE_CASTS(s8, signed char)
BYTE_CASTS(u8, unsigned char)

#ifndef __GN_FOR_PTX
extern "C" __device__ void __gn_grid_arrive();
EXPORT uint64_t cudaCGGetIntrinsicHandle(int) { return 0; }
EXPORT int cudaCGSynchronize(uint64_t, int) { return __gn_grid_arrive(), __syncthreads(), 0; }

// These are called as device functions are: they give a status.
#define HALF(name)                                           \
  EXPORT int __numba_wrapper_##name(short* result, short x) { \
    *result = __half_as_short(name(__short_as_half(x)));     \
    return 0;                                                \
  }
HALF(hsin) HALF(hcos) HALF(hlog) HALF(hlog10) HALF(hlog2) HALF(hexp) HALF(hexp10) HALF(hexp2)
HALF(hsqrt) HALF(hrsqrt) HALF(hfloor) HALF(hceil) HALF(hrcp) HALF(hrint) HALF(htrunc)
EXPORT int __numba_wrapper_hdiv(short* result, short x, short y) {
  *result = __half_as_short(__hdiv(__short_as_half(x), __short_as_half(y)));
  return 0;
}

EXPORT short __nv_float2half_rn(float x) { return __half_as_short(__float2half_rn(x)); }
EXPORT float __nv_half2float(short x) { return __half2float(__short_as_half(x)); }
EXPORT double __nv_powi(double x, int n) { return pow(x, (double)n); }
EXPORT float __nv_powif(float x, int n) { return n == 2 ? x * x : powf(x, n); }
#endif
