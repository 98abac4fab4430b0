// The operators and parts of complex numbers. See complex.cuh.
#pragma once

#define __GN_OF(_Result) template <class _Tp> __GN_CUPY _Result
#define __GN_Z const complex<_Tp>&

namespace cupy {

// A product that is never fused with an addition.
__GN_CUPY float __rounded(float __x, float __y) { return __fmul_rn(__x, __y); }
__GN_CUPY double __rounded(double __x, double __y) { return __dmul_rn(__x, __y); }

__GN_OF(_Tp) real(__GN_Z __z) { return __z.real(); }
__GN_OF(_Tp) imag(__GN_Z __z) { return __z.imag(); }
__GN_OF(_Tp) abs(__GN_Z __z) {
  const _Tp __x = ::fabs(__z.real()), __y = ::fabs(__z.imag());
  const _Tp __large = __x < __y ? __y : __x, __ratio = (__x < __y ? __x : __y) / __large;
  if (::isinf(__x) || ::isinf(__y)) return ::fmax(__x, __y);
  return __large == 0 ? __y : __large * ::sqrt(::fma(__ratio, __ratio, _Tp(1)));
}
__GN_OF(_Tp) arg(__GN_Z __z) { return ::atan2(__z.imag(), __z.real()); }
__GN_OF(_Tp) norm(__GN_Z __z) { return __z.real() * __z.real() + __z.imag() * __z.imag(); }
__GN_OF(complex<_Tp>) conj(__GN_Z __z) { return {__z.real(), -__z.imag()}; }
__GN_OF(bool) isnan(__GN_Z __z) { return ::isnan(__z.real()) || ::isnan(__z.imag()); }
__GN_OF(bool) isinf(__GN_Z __z) { return ::isinf(__z.real()) || ::isinf(__z.imag()); }
__GN_OF(bool) isfinite(__GN_Z __z) { return ::isfinite(__z.real()) && ::isfinite(__z.imag()); }

__GN_OF(complex<_Tp>) operator+(__GN_Z __z) { return __z; }
__GN_OF(complex<_Tp>) operator-(__GN_Z __z) { return {-__z.real(), -__z.imag()}; }

__GN_OF(complex<_Tp>) operator+(__GN_Z __a, __GN_Z __b) { return {__a.real() + __b.real(), __a.imag() + __b.imag()}; }
__GN_OF(complex<_Tp>) operator+(const volatile complex<_Tp>& __a, const volatile complex<_Tp>& __b) {
  return {__a.real() + __b.real(), __a.imag() + __b.imag()};
}
__GN_OF(complex<_Tp>) operator+(__GN_Z __a, const _Tp& __b) { return {__a.real() + __b, __a.imag()}; }
__GN_OF(complex<_Tp>) operator+(const _Tp& __a, __GN_Z __b) { return __b + __a; }

__GN_OF(complex<_Tp>) operator-(__GN_Z __a, __GN_Z __b) { return {__a.real() - __b.real(), __a.imag() - __b.imag()}; }
__GN_OF(complex<_Tp>) operator-(__GN_Z __a, const _Tp& __b) { return {__a.real() - __b, __a.imag()}; }
__GN_OF(complex<_Tp>) operator-(const _Tp& __a, __GN_Z __b) { return {__a - __b.real(), -__b.imag()}; }

__GN_OF(complex<_Tp>) operator*(__GN_Z __a, __GN_Z __b) {
  return {__a.real() * __b.real() - __a.imag() * __b.imag(), __a.real() * __b.imag() + __a.imag() * __b.real()};
}
__GN_OF(complex<_Tp>) operator*(__GN_Z __a, const _Tp& __b) { return {__a.real() * __b, __a.imag() * __b}; }
__GN_OF(complex<_Tp>) operator*(const _Tp& __a, __GN_Z __b) { return __b * __a; }

__GN_OF(complex<_Tp>) operator/(__GN_Z __a, const _Tp& __b) { return {__a.real() / __b, __a.imag() / __b}; }
// Smith's method, rounded as in NumPy, so that a kernel agrees with the emulated CuPy's `/`.
__GN_OF(complex<_Tp>) operator/(__GN_Z __a, __GN_Z __b) {
  if (__b.real() == 0 && __b.imag() == 0) return __a / _Tp(0);
  const bool __is_wide = ::fabs(__b.real()) >= ::fabs(__b.imag());
  const _Tp __large = __is_wide ? __b.real() : __b.imag(), __small = __is_wide ? __b.imag() : __b.real();
  const _Tp __ratio = __small / __large, __scale = 1 / (__large + __rounded(__small, __ratio));
  const _Tp __x = __a.real(), __y = __a.imag(), __xr = __rounded(__x, __ratio), __yr = __rounded(__y, __ratio);
  return {(__is_wide ? __x + __yr : __xr + __y) * __scale, (__is_wide ? __y - __xr : __yr - __x) * __scale};
}
__GN_OF(complex<_Tp>) operator/(const _Tp& __a, __GN_Z __b) { return complex<_Tp>(__a) / __b; }

// They are ordered as in NumPy: by the real part, and then by the imaginary one.
__GN_OF(bool) operator==(__GN_Z __a, __GN_Z __b) { return __a.real() == __b.real() && __a.imag() == __b.imag(); }
__GN_OF(bool) operator!=(__GN_Z __a, __GN_Z __b) { return !(__a == __b); }
__GN_OF(bool) operator<(__GN_Z __a, __GN_Z __b) {
  return __a.real() == __b.real() ? __a.imag() < __b.imag() : __a.real() < __b.real();
}
__GN_OF(bool) operator>(__GN_Z __a, __GN_Z __b) { return __b < __a; }
__GN_OF(bool) operator<=(__GN_Z __a, __GN_Z __b) { return __a < __b || __a == __b; }
__GN_OF(bool) operator>=(__GN_Z __a, __GN_Z __b) { return __b <= __a; }

#define __GN_WITH_REAL(__op)                                                                        \
  __GN_OF(bool) operator __op(__GN_Z __a, const _Tp& __b) { return __a __op complex<_Tp>(__b); } \
  __GN_OF(bool) operator __op(const _Tp& __a, __GN_Z __b) { return complex<_Tp>(__a) __op __b; }
__GN_WITH_REAL(==) __GN_WITH_REAL(!=) __GN_WITH_REAL(<) __GN_WITH_REAL(>) __GN_WITH_REAL(<=) __GN_WITH_REAL(>=)
#undef __GN_WITH_REAL

__GN_OF(complex<_Tp>) min(__GN_Z __a, __GN_Z __b) { return !isnan(__a) && (isnan(__b) || __a < __b) ? __a : __b; }
__GN_OF(complex<_Tp>) max(__GN_Z __a, __GN_Z __b) { return !isnan(__a) && (isnan(__b) || __a >= __b) ? __a : __b; }

}  // namespace cupy
