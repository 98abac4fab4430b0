// More float functions in the manner of math_simd.h, which are twice as quick as through double.
// tests/emulator/library/fit_polynomials.py gives their polynomials.
#pragma once

// erfc(__size), whose square is __a * __b. As for a double, with (x - 2) / (x + 2): error 2.4e-8.
__GN_FN float __gn_erfcf(float __size, float __a, float __b) {
#pragma clang fp contract(off)
  float __t = __GN_FMA(__size, 2 / (__size + 2), -1.0f), __square = __a * __b;
  float __flat = __GN_POLY9(__t, -0.09276399f, -0.16603073f, 0.1640556f, -0.054209966f,
                            -0.008062516f, 0.0086481655f, 0.0013236298f, -0.0012457264f,
                            -0.00041261557f);
  __flat = __GN_FMA(__flat, __t, 1.2769784f);
  // One step on the remainder undoes the rounding of 1 + 2x, and joins that of the square.
  float __inverse = 1 / __GN_FMA(2.0f, __size, 1.0f), __ratio = __flat * __inverse;
  float __rest = __GN_FMA(-2 * __size, __ratio, __flat - __ratio) * __inverse;
  __rest = __GN_FMA(__GN_FMA(-__a, __b, __square), __ratio, __rest);
  float __power = expf(-__square);
  return __GN_FMA(__ratio, __power, __rest * __power);
}

__GN_FN float erfcf(float __x) {  // 2.9 ulps
  float __size = __gn_clamp(fabsf(__x), 0.0f, 10.1f), __value = __gn_erfcf(__size, __size, __size);
  return __x < 0 ? 2 - __value : __value;
}

__GN_FN float normcdff(float __x) {  // 3.6 ulps
  float __size = __gn_clamp(fabsf(__x), 0.0f, 14.3f);
  float __value = 0.5f * __gn_erfcf(__size * float(M_SQRT1_2), 0.5f * __size, __size);
  return __x > 0 ? 1 - __value : __value;
}

// Some quarter turns, plus or minus the angle of a slope t of at most 1. Error 1.7e-8.
extern "C" __device__ float __gn_or_libm_atan2f(bool, float, float, float);
__GN_FN float atan2f(float __y, float __x) {  // 1.7 ulps
#pragma clang fp contract(off)
  float __rise = fabsf(__y), __run = fabsf(__x);
  bool __is_steep = __rise > __run, __is_behind = signbit(__x);
  float __small = __is_steep ? __run : __rise, __large = __is_steep ? __rise : __run;
  float __t = __small / (__large == 0 ? 1 : __large), __z = __t * __t;
  float __series = __GN_POLY8(__z, -0.33333144f, 0.19993566f, -0.14209399f, 0.10659566f,
                              -0.075386465f, 0.043053366f, -0.016271403f, 0.002896782f);
  float __quarters = __is_steep ? 1 : __is_behind ? 2 : 0;
  __t = __is_steep != __is_behind ? -__t : __t;
  float __rest = __t + __GN_FMA(__series, __z * __t, __quarters * -4.371139e-08f);
  float __angle = copysignf(__GN_FMA(__quarters, 1.5707964f, __rest), __y);
  return __gn_or_libm_atan2f(__rise + __run < INFINITY, __angle, __y, __x);
}
__GN_FN float atanf(float __x) { return atan2f(__x, 1); }  // 1.3 ulps
