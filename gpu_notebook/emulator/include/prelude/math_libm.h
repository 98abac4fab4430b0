// Double and rarer float functions. Those that math_double.h lacks or declines call the host's C
// library, once for each thread.
#pragma once

#pragma STDC FP_CONTRACT OFF
namespace __gn_doubles {
using _Real = double;
using _Bits = uint64_t;
#include <prelude/math_double.h>
#include <prelude/math_double_more.h>
}  // namespace __gn_doubles
#pragma STDC FP_CONTRACT DEFAULT

// A function's body. The hook gives the value if that is valid, and else calls the C library.
#define __GN_OR_LIBM(__name, ...)                                           \
  __gn_doubles::_Result __result = __gn_doubles::__##__name(__VA_ARGS__); \
  return __gn_or_libm_##__name(__result.__is_valid, __result.__value, __VA_ARGS__)
#define __GN_DOUBLE(__name)                                                 \
  extern "C" __device__ double __gn_or_libm_##__name(bool, double, double); \
  __GN_FN double __name(double __x) { __GN_OR_LIBM(__name, __x); }
#define __GN_DOUBLE_OF_TWO(__name)                                                  \
  extern "C" __device__ double __gn_or_libm_##__name(bool, double, double, double); \
  __GN_FN double __name(double __x, double __y) { __GN_OR_LIBM(__name, __x, __y); }
#define __GN_LIBM_DOUBLE(__name)                           \
  extern "C" __device__ double __gn_libm_##__name(double); \
  __GN_FN double __name(double __x) { return __gn_libm_##__name(__x); }
#define __GN_THROUGH_DOUBLE(__name) \
  __GN_FN float __name##f(float __x) { return __name(__x); }

// math_overloads.h uses these lists too. The first has its floats in math_simd*.h.
#define __GN_FOR_EACH_COMMON(__macro) \
  __macro(exp)                        \
  __macro(exp2)                       \
  __macro(log)                        \
  __macro(log2)                       \
  __macro(log10)                      \
  __macro(sin)                        \
  __macro(cos)                        \
  __macro(tan)                        \
  __macro(tanh)                       \
  __macro(atan)                       \
  __macro(erf)                        \
  __macro(erfc)
#define __GN_FOR_EACH_RARE(__macro) \
  __macro(expm1)                    \
  __macro(log1p)                    \
  __macro(cbrt)                     \
  __macro(asin)                     \
  __macro(acos)                     \
  __macro(sinh)                     \
  __macro(cosh)                     \
  __macro(asinh)                    \
  __macro(acosh)                    \
  __macro(atanh)
#define __GN_FOR_EACH_LIBM(__macro) \
  __macro(logb)                     \
  __macro(tgamma)                   \
  __macro(lgamma)
__GN_FOR_EACH_COMMON(__GN_DOUBLE)
__GN_FOR_EACH_RARE(__GN_DOUBLE)
__GN_FOR_EACH_RARE(__GN_THROUGH_DOUBLE)
__GN_FOR_EACH_LIBM(__GN_LIBM_DOUBLE)
__GN_FOR_EACH_LIBM(__GN_THROUGH_DOUBLE)
__GN_DOUBLE_OF_TWO(atan2)
__GN_DOUBLE_OF_TWO(hypot)
__GN_DOUBLE_OF_TWO(fmod)
__GN_FN float hypotf(float __x, float __y) { return hypot((double)__x, (double)__y); }
__GN_FN float fmodf(float __x, float __y) { return fmod((double)__x, (double)__y); }

extern "C" __device__ double __gn_libm_remainder(double, double);
__GN_FN double remainder(double __x, double __y) { return __gn_libm_remainder(__x, __y); }
__GN_FN float remainderf(float __x, float __y) { return __gn_libm_remainder(__x, __y); }

extern "C" __device__ double __gn_or_libm_pow(bool, double, double, double);
__GN_FN double pow(double __x, double __y) {
  if (__gn_is_simple_power(__y)) return __gn_simple_power(__x, __y);
  __GN_OR_LIBM(pow, __x, __y);
}
__GN_FN double exp10(double __x) {  // Not every C library has it.
  return __gn_or_libm_pow(true, __gn_doubles::__exp10(__x).__value, 10, __x);
}
__GN_FN double rcbrt(double __x) { return 1 / cbrt(__x); }

// Both reduce exactly, to a distance from the nearest zero of at most 1/2.
__GN_FN double sinpi(double __x) {
  double __n = rint(__x), __sine = sin(M_PI * (__x - __n));
  return __x - __n == 0 ? copysign(0.0, __x) : trunc(__n / 2) == __n / 2 ? __sine : -__sine;
}
__GN_FN double cospi(double __x) { return sin(M_PI * (0.5 - fabs(__x - 2 * rint(__x / 2)))); }

// erfc(__high + __low) for a tiny __low, whose effect the steep tail would otherwise magnify.
__GN_FN double __gn_erfc_sum(double __high, double __low) {
  return erfc(__high) - __low * M_2_SQRTPI * exp(-__high * __high);
}
__GN_FN double normcdf(double __x) {
  __x = __gn_clamp(-__x, -40.0, 40.0);
  double __high = __x * M_SQRT1_2;
  double __low = fma(__x, -4.833646656726457e-17, fma(__x, M_SQRT1_2, -__high));
  return __gn_erfc_sum(__high, __low) / 2;
}

#include <prelude/math_erf.h>

#define __GN_FOR_EACH_DERIVED(__macro) \
  __macro(rcbrt)                       \
  __macro(sinpi)                       \
  __macro(cospi)                       \
  __macro(erfcx)                       \
  __macro(erfinv)                      \
  __macro(erfcinv)                     \
  __macro(normcdfinv)
__GN_FOR_EACH_DERIVED(__GN_THROUGH_DOUBLE)

// Gives the quotient's sign and its last three bits, as C requires.
__GN_FN double remquo(double __x, double __y, int* __quotient) {
  double __step = fabs(__y), __reduced = fmod(fabs(__x), 8 * __step);
  int __count = (int)rint(__reduced / __step - remainder(__reduced, __step) / __step) & 7;
  *__quotient = signbit(__x) == signbit(__y) ? __count : -__count;
  return remainder(__x, __y);
}
__GN_FN float remquof(float __x, float __y, int* __quotient) {
  return remquo(__x, __y, __quotient);
}

template <class _Tp> __GN_FN double __gn_norm(int __count, const _Tp* __values) {
  double __norm = 0;
  for (int __i = 0; __i < __count; ++__i) __norm = hypot(__norm, (double)__values[__i]);
  return __norm;
}

#define __GN_COMPOSED_MATH(_Tp, __f)                                                           \
  __GN_FN void sincos##__f(_Tp __x, _Tp* __sine, _Tp* __cosine) {                              \
    *__sine = sin##__f(__x);                                                                   \
    *__cosine = cos##__f(__x);                                                                 \
  }                                                                                            \
  __GN_FN void sincospi##__f(_Tp __x, _Tp* __sine, _Tp* __cosine) {                            \
    *__sine = sinpi(__x);                                                                      \
    *__cosine = cospi(__x);                                                                    \
  }                                                                                            \
  __GN_FN _Tp rhypot##__f(_Tp __x, _Tp __y) { return 1 / hypot(__x, __y); }                    \
  __GN_FN _Tp norm3d##__f(_Tp __x, _Tp __y, _Tp __z) { return hypot(hypot(__x, __y), __z); }   \
  __GN_FN _Tp rnorm3d##__f(_Tp __x, _Tp __y, _Tp __z) { return rhypot(hypot(__x, __y), __z); } \
  __GN_FN _Tp norm4d##__f(_Tp __x, _Tp __y, _Tp __z, _Tp __w) {                                \
    return hypot(hypot(__x, __y), hypot(__z, __w));                                            \
  }                                                                                            \
  __GN_FN _Tp rnorm4d##__f(_Tp __x, _Tp __y, _Tp __z, _Tp __w) {                               \
    return 1 / norm4d(__x, __y, __z, __w);                                                     \
  }                                                                                            \
  __GN_FN _Tp norm##__f(int __count, const _Tp* __p) { return __gn_norm(__count, __p); }       \
  __GN_FN _Tp rnorm##__f(int __count, const _Tp* __p) { return 1 / __gn_norm(__count, __p); }

__GN_COMPOSED_MATH(double, )
__GN_COMPOSED_MATH(float, f)
