// The C++ overloads of the math functions, and their names in namespace std.
#pragma once

// The type in which a call with mixed arguments is computed. NVRTC keeps pow(float, int) in float,
// so an integer does not widen a float here, as it would in standard C++.
template <class _Tp> using __gn_number = __gn_if<__is_arithmetic(_Tp) || __is_enum(_Tp), _Tp>;
template <class _Sum> struct __gn_real_of { typedef double __type; };
template <> struct __gn_real_of<float> { typedef float __type; };
template <class _Left, class _Right>
using __gn_real =
    typename __gn_real_of<decltype(__gn_number<_Left>() + __gn_number<_Right>())>::__type;

#define __GN_IN_STD(__name) namespace std { using ::__name, ::__name##f; }
#define __GN_OVERLOADS(_Float, _Double, __name)                                       \
  __GN_FN _Float __name(float __x) { return __name##f(__x); }                         \
  template <class _Tp> __GN_FN __gn_if<__is_integral(_Tp), _Double> __name(_Tp __x) { \
    return __name((double)__x);                                                       \
  }
#define __GN_CUDA_ONLY(__name) __GN_OVERLOADS(float, double, __name)
#define __GN_UNARY(__name) __GN_OVERLOADS(float, double, __name) __GN_IN_STD(__name)
#define __GN_INTEGRAL(_Tp, __name) __GN_OVERLOADS(_Tp, _Tp, __name) __GN_IN_STD(__name)
#define __GN_BINARY(__name)                                                    \
  __GN_FN float __name(float __x, float __y) { return __name##f(__x, __y); }   \
  template <class _Left, class _Right, class _Real = __gn_real<_Left, _Right>> \
  __GN_FN _Real __name(_Left __x, _Right __y) {                                \
    return __name((_Real)__x, (_Real)__y);                                     \
  }                                                                            \
  __GN_IN_STD(__name)

__GN_FOR_EACH_COMMON(__GN_UNARY)
__GN_FOR_EACH_RARE(__GN_UNARY)
__GN_FOR_EACH_LIBM(__GN_UNARY)
__GN_UNARY(fabs)
__GN_UNARY(sqrt)
__GN_UNARY(floor)
__GN_UNARY(ceil)
__GN_UNARY(trunc)
__GN_UNARY(round)
__GN_UNARY(rint)
__GN_UNARY(nearbyint)
__GN_FOR_EACH_DERIVED(__GN_CUDA_ONLY)
__GN_CUDA_ONLY(rsqrt)
__GN_CUDA_ONLY(exp10)
__GN_CUDA_ONLY(normcdf)
__GN_INTEGRAL(long, lround)
__GN_INTEGRAL(long, lrint)
__GN_INTEGRAL(long long, llround)
__GN_INTEGRAL(long long, llrint)
__GN_INTEGRAL(int, ilogb)
__GN_BINARY(fmin)
__GN_BINARY(fmax)
__GN_BINARY(fdim)
__GN_BINARY(copysign)
__GN_BINARY(nextafter)
__GN_BINARY(pow)
__GN_BINARY(atan2)
__GN_BINARY(hypot)
__GN_BINARY(fmod)
__GN_BINARY(remainder)

// --use_fast_math does not replace pow with an integer exponent.
template <class _Tp> __GN_FN __gn_if<!__is_floating_point(__gn_number<_Tp>), float>
pow(float __x, _Tp __y) { return __gn_powf(__x, __y); }
namespace std { using ::pow; }

__GN_FN float fma(float __x, float __y, float __z) { return fmaf(__x, __y, __z); }
template <class _Xp, class _Yp, class _Zp,
          class _Real = __gn_real<decltype(__gn_number<_Xp>() + __gn_number<_Yp>()), _Zp>>
__GN_FN _Real fma(_Xp __x, _Yp __y, _Zp __z) {
  return fma((_Real)__x, (_Real)__y, (_Real)__z);
}

__GN_FN float ldexp(float __x, int __n) { return ldexpf(__x, __n); }
__GN_FN float scalbn(float __x, int __n) { return scalbnf(__x, __n); }
__GN_FN float scalbln(float __x, long __n) { return scalblnf(__x, __n); }
__GN_FN float frexp(float __x, int* __exponent) { return frexpf(__x, __exponent); }
__GN_FN float modf(float __x, float* __integer) { return modff(__x, __integer); }
__GN_FN float remquo(float __x, float __y, int* __quotient) {
  return remquof(__x, __y, __quotient);
}
__GN_FN void sincos(float __x, float* __sine, float* __cosine) { sincosf(__x, __sine, __cosine); }
__GN_FN void sincospi(float __x, float* __sine, float* __cosine) {
  sincospif(__x, __sine, __cosine);
}

namespace std {
using ::abs, ::labs, ::llabs, ::isnan, ::isinf, ::isfinite, ::signbit;
using ::ldexp, ::ldexpf, ::scalbn, ::scalbnf, ::scalbln, ::scalblnf, ::frexp, ::frexpf;
using ::modf, ::modff, ::remquo, ::remquof, ::fma, ::fmaf, ::nan, ::nanf;
}  // namespace std
