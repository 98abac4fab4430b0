// Complex numbers as float2 and double2.
#pragma once

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define __GN_COMPLEX(_Complex, _Tp, __f)                                                        \
  __GN_CONSTEXPR _Complex make_##_Complex(_Tp __x, _Tp __y) { return {__x, __y}; }              \
  __GN_FN _Tp cuCreal##__f(_Complex __a) { return __a.x; }                                      \
  __GN_FN _Tp cuCimag##__f(_Complex __a) { return __a.y; }                                      \
  __GN_FN _Complex cuConj##__f(_Complex __a) { return {__a.x, -__a.y}; }                        \
  __GN_FN _Complex cuCadd##__f(_Complex __a, _Complex __b) {                                    \
    return {__a.x + __b.x, __a.y + __b.y};                                                      \
  }                                                                                             \
  __GN_FN _Complex cuCsub##__f(_Complex __a, _Complex __b) {                                    \
    return {__a.x - __b.x, __a.y - __b.y};                                                      \
  }                                                                                             \
  __GN_FN _Complex cuCmul##__f(_Complex __a, _Complex __b) {                                    \
    return {__a.x * __b.x - __a.y * __b.y, __a.x * __b.y + __a.y * __b.x};                      \
  }                                                                                             \
  __GN_FN _Complex cuCfma##__f(_Complex __a, _Complex __b, _Complex __c) {                      \
    return cuCadd##__f(cuCmul##__f(__a, __b), __c);                                             \
  }                                                                                             \
  /* Scaling first keeps the divisor's square from overflowing. */                              \
  __GN_FN _Complex cuCdiv##__f(_Complex __a, _Complex __b) {                                    \
    _Tp __scale = fmax(fabs(__b.x), fabs(__b.y)), __x = __b.x / __scale, __y = __b.y / __scale; \
    _Complex __top = cuCmul##__f({__a.x / __scale, __a.y / __scale}, {__x, -__y});              \
    _Tp __bottom = __x * __x + __y * __y;                                                       \
    return {__top.x / __bottom, __top.y / __bottom};                                            \
  }

__GN_COMPLEX(cuFloatComplex, float, f)
__GN_COMPLEX(cuDoubleComplex, double, )

__GN_FN float cuCabsf(cuFloatComplex __a) {
  return sqrt((double)__a.x * __a.x + (double)__a.y * __a.y);
}
__GN_FN double cuCabs(cuDoubleComplex __a) { return hypot(__a.x, __a.y); }
__GN_CONSTEXPR cuComplex make_cuComplex(float __x, float __y) { return {__x, __y}; }
__GN_FN cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex __a) { return {__a.x, __a.y}; }
__GN_FN cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex __a) {
  return {(float)__a.x, (float)__a.y};
}
