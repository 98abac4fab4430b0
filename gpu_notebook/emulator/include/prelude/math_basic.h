// Floating-point functions that are one instruction, or exact work on the bits.
#pragma once

__GN_FN int __float_as_int(float __x) { return __GN_BITS(int, __x); }
__GN_FN unsigned __float_as_uint(float __x) { return __GN_BITS(unsigned, __x); }
__GN_FN float __int_as_float(int __x) { return __GN_BITS(float, __x); }
__GN_FN float __uint_as_float(unsigned __x) { return __GN_BITS(float, __x); }
__GN_FN long long __double_as_longlong(double __x) { return __GN_BITS(long long, __x); }
__GN_FN double __longlong_as_double(long long __x) { return __GN_BITS(double, __x); }
__GN_FN int __double2hiint(double __x) { return __GN_BITS(uint64_t, __x) >> 32; }
__GN_FN int __double2loint(double __x) { return __GN_BITS(uint64_t, __x); }
__GN_FN double __hiloint2double(int __high, int __low) {
  return __GN_BITS(double, (uint64_t)__high << 32 | (unsigned)__low);
}

// __f is the suffix of the C names: f for float and nothing for double.
#define __GN_BASIC_MATH(_Tp, __f)                                                               \
  __GN_FN _Tp fabs##__f(_Tp __x) { return __builtin_fabs##__f(__x); }                           \
  __GN_FN _Tp sqrt##__f(_Tp __x) { return __builtin_sqrt##__f(__x); }                           \
  __GN_FN _Tp rsqrt##__f(_Tp __x) { return 1 / __builtin_sqrt##__f(__x); }                      \
  __GN_FN _Tp floor##__f(_Tp __x) { return __builtin_floor##__f(__x); }                         \
  __GN_FN _Tp ceil##__f(_Tp __x) { return __builtin_ceil##__f(__x); }                           \
  __GN_FN _Tp trunc##__f(_Tp __x) { return __builtin_trunc##__f(__x); }                         \
  __GN_FN _Tp round##__f(_Tp __x) { return __builtin_round##__f(__x); }                         \
  __GN_FN _Tp rint##__f(_Tp __x) { return __builtin_rint##__f(__x); }                           \
  __GN_FN _Tp nearbyint##__f(_Tp __x) { return __builtin_rint##__f(__x); }                      \
  __GN_FN long lround##__f(_Tp __x) { return __builtin_round##__f(__x); }                       \
  __GN_FN long lrint##__f(_Tp __x) { return __builtin_rint##__f(__x); }                         \
  __GN_FN long long llround##__f(_Tp __x) { return __builtin_round##__f(__x); }                 \
  __GN_FN long long llrint##__f(_Tp __x) { return __builtin_rint##__f(__x); }                   \
  __GN_FN _Tp fmin##__f(_Tp __x, _Tp __y) { return __builtin_fmin##__f(__x, __y); }             \
  __GN_FN _Tp fmax##__f(_Tp __x, _Tp __y) { return __builtin_fmax##__f(__x, __y); }             \
  __GN_FN _Tp fdim##__f(_Tp __x, _Tp __y) { return __x <= __y ? 0 : __x - __y; }                \
  __GN_FN _Tp copysign##__f(_Tp __x, _Tp __y) { return __builtin_copysign##__f(__x, __y); }     \
  __GN_FN _Tp fma##__f(_Tp __x, _Tp __y, _Tp __z) { return __builtin_fma##__f(__x, __y, __z); } \
  __GN_FN _Tp nan##__f(const char*) { return __builtin_nan##__f(""); }                          \
  __GN_FN _Tp abs(_Tp __x) { return __builtin_fabs##__f(__x); }                                 \
  __GN_FN _Tp min(_Tp __x, _Tp __y) { return __builtin_fmin##__f(__x, __y); }                   \
  __GN_FN _Tp max(_Tp __x, _Tp __y) { return __builtin_fmax##__f(__x, __y); }                   \
  __GN_FN bool isnan(_Tp __x) { return __x != __x; }                                            \
  __GN_FN bool isinf(_Tp __x) { return __builtin_fabs##__f(__x) == INFINITY; }                  \
  __GN_FN bool isfinite(_Tp __x) { return __builtin_fabs##__f(__x) < INFINITY; }

__GN_BASIC_MATH(float, f)
__GN_BASIC_MATH(double, )
