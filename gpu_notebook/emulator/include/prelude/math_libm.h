// Functions that call the host's C library once per thread.
#pragma once

#define __GN_LIBM1(__name)                                                    \
  extern "C" __device__ double __gn_libm_##__name(double);                    \
  __GN_FN double __name(double __x) { return __gn_libm_##__name(__x); }       \
  __GN_FN float __name##f(float __x) { return __gn_libm_##__name(__x); }
#define __GN_LIBM2(__name)                                                                  \
  extern "C" __device__ double __gn_libm_##__name(double, double);                          \
  __GN_FN double __name(double __x, double __y) { return __gn_libm_##__name(__x, __y); }    \
  __GN_FN float __name##f(float __x, float __y) { return __gn_libm_##__name(__x, __y); }

__GN_LIBM1(exp) __GN_LIBM1(log) __GN_LIBM1(sin) __GN_LIBM1(cos) __GN_LIBM1(tanh) __GN_LIBM1(erf)
__GN_LIBM2(pow)
