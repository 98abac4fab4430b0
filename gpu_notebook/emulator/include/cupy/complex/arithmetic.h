// The operators and parts of complex numbers. See complex.cuh.
#pragma once

#define __GN_OF(_Result) template <class _Tp> __GN_CUPY _Result
#define __GN_Z const complex<_Tp>&

namespace cupy {

__GN_OF(_Tp) real(__GN_Z __z) { return __z.real(); }
__GN_OF(_Tp) imag(__GN_Z __z) { return __z.imag(); }
__GN_OF(_Tp) abs(__GN_Z __z) { return ::hypot(__z.real(), __z.imag()); }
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
// Scaling first keeps the divisor's square from overflowing.
__GN_OF(complex<_Tp>) operator/(__GN_Z __a, __GN_Z __b) {
  const _Tp __scale = ::fmax(::fabs(__b.real()), ::fabs(__b.imag()));
  const complex<_Tp> __scaled = __b / __scale;
  return __a / __scale * conj(__scaled) / norm(__scaled);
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
