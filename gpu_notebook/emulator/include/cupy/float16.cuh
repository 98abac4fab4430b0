// `float16`, which is stored as a `half` and computed with as a `float`.
#pragma once

#include <cuda_fp16.h>
#include <cupy/carray.cuh>

class float16 {
  __half __value;

 public:
  float16() = default;
  __GN_CUPY float16(float __x) : __value(__x) {}
  __GN_CUPY explicit float16(bool __x) : __value(float(__x)) {}
#define __GN_FROM(_Tp) __GN_CUPY explicit float16(_Tp __x) : __value(__x) {}
  __GN_FROM(double) __GN_FROM(int) __GN_FROM(unsigned) __GN_FROM(long long) __GN_FROM(unsigned long long)
  __GN_FROM(__half)
#undef __GN_FROM

  __GN_CUPY operator float() const { return __half2float(__value); }
  __GN_CUPY unsigned short to_bits() const { return __half_as_ushort(__value); }
  __GN_CUPY static float16 from_bits(unsigned short __bits) { return float16(__ushort_as_half(__bits)); }

  template <class _Tp> __GN_CUPY float16& operator=(const _Tp& __x) { return *this = static_cast<float16>(__x); }
  template <class _Tp> __GN_CUPY float16& operator+=(const _Tp& __x) { return *this = *this + __x; }
  template <class _Tp> __GN_CUPY float16& operator-=(const _Tp& __x) { return *this = *this - __x; }
  template <class _Tp> __GN_CUPY float16& operator*=(const _Tp& __x) { return *this = *this * __x; }
  template <class _Tp> __GN_CUPY float16& operator/=(const _Tp& __x) { return *this = *this / __x; }
};

#define __GN_AS_FLOATS(__name) \
  __GN_CUPY float16 __name(float16 __x, float16 __y) { return __name(float(__x), float(__y)); }
__GN_AS_FLOATS(min) __GN_AS_FLOATS(max) __GN_AS_FLOATS(fmin) __GN_AS_FLOATS(fmax) __GN_AS_FLOATS(copysign)
#undef __GN_AS_FLOATS

__GN_CUPY int iszero(float16 __x) { return float(__x) == 0; }
__GN_CUPY int isnan(float16 __x) { return isnan(float(__x)); }
__GN_CUPY int isinf(float16 __x) { return isinf(float(__x)); }
__GN_CUPY int isfinite(float16 __x) { return isfinite(float(__x)); }
__GN_CUPY int signbit(float16 __x) { return __x.to_bits() >> 15; }

__GN_CUPY float16 atomicAdd(float16* __address, float16 __x) {
  return float16(atomicAdd((__half*)__address, __ushort_as_half(__x.to_bits())));
}
