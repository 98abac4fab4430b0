// Functions of complex numbers. See complex.cuh.
//
// The inverse functions follow Kahan's "Branch cuts for complex elementary functions", so the sign
// of a zero chooses the side of a cut.
#pragma once

namespace cupy {

// Times i and -i. Unlike a product, they keep the signs of zeros.
__GN_OF(complex<_Tp>) __turned_left(__GN_Z __z) { return {-__z.imag(), __z.real()}; }
__GN_OF(complex<_Tp>) __turned_right(__GN_Z __z) { return {__z.imag(), -__z.real()}; }
// A zero stays one, though the other factor has overflowed.
__GN_OF(_Tp) __scaled(_Tp __scale, _Tp __x) { return __x == 0 ? __x * ::copysign(_Tp(1), __scale) : __scale * __x; }

__GN_OF(complex<_Tp>) polar(const _Tp& __length, const _Tp& __angle = 0) {
  return {__length * ::cos(__angle), __scaled(__length, ::sin(__angle))};
}
__GN_OF(complex<_Tp>) proj(__GN_Z __z) {
  return isinf(__z) ? complex<_Tp>(__int_as_float(0x7f800000), ::copysign(_Tp(0), __z.imag())) : __z;
}
__GN_OF(complex<_Tp>) rint(__GN_Z __z) { return {::rint(__z.real()), ::rint(__z.imag())}; }

__GN_OF(complex<_Tp>) exp(__GN_Z __z) { return polar(::exp(__z.real()), __z.imag()); }
__GN_OF(complex<_Tp>) expm1(__GN_Z __z) { return exp(__z) - _Tp(1); }
__GN_OF(complex<_Tp>) log(__GN_Z __z) {
  const _Tp __large = ::fmax(::fabs(__z.real()), ::fabs(__z.imag()));
  const _Tp __small = ::fmin(::fabs(__z.real()), ::fabs(__z.imag()));
  if (__large > _Tp(0.5) && __large < 2 && !isnan(__z))  // Near the unit circle, log(abs(z)) cancels.
    return {::log1p((__large - 1) * (__large + 1) + __small * __small) / 2, arg(__z)};
  return {::log(abs(__z)), arg(__z)};
}
__GN_OF(complex<_Tp>) log1p(__GN_Z __z) { return log(__z + _Tp(1)); }
__GN_OF(complex<_Tp>) log2(__GN_Z __z) { return log(__z) / _Tp(0.693147180559945309); }
__GN_OF(complex<_Tp>) log10(__GN_Z __z) { return log(__z) / _Tp(2.302585092994045684); }

__GN_OF(complex<_Tp>) sqrt(__GN_Z __z) {
  const _Tp __x = __z.real(), __y = __z.imag();
  if (::isinf(__y) || (__x == 0 && __y == 0)) return {::fabs(__y), __y};
  const _Tp __large = ::sqrt(::fabs(__x) / 2 + abs(__z / _Tp(2))), __small = ::fabs(__y) / (2 * __large);
  return {__x < 0 ? __small : __large, ::copysign(__x < 0 ? __large : __small, __y)};
}

template <class _Tp, class _Up, bool = (sizeof(_Tp) > sizeof(_Up))> struct __wider { typedef complex<_Tp> __type; };
template <class _Tp, class _Up> struct __wider<_Tp, _Up, false> { typedef complex<_Up> __type; };
// An integer never decides the type.
template <class _Tp> struct __wider<_Tp, int, false> { typedef complex<_Tp> __type; };
template <class _Tp> struct __wider<_Tp, long long, false> { typedef complex<_Tp> __type; };

__GN_OF(complex<_Tp>) pow(__GN_Z __a, __GN_Z __b) {
  if (__a == _Tp(0)) return _Tp(__b == _Tp(0));
  return exp(log(__a) * __b);
}
template <class _Tp, class _Up, class _Result = typename __wider<_Tp, _Up>::__type>
__GN_CUPY _Result pow(__GN_Z __a, const complex<_Up>& __b) { return pow(_Result(__a), _Result(__b)); }
template <class _Tp, class _Up, class _Result = typename __wider<_Tp, _Up>::__type>
__GN_CUPY _Result pow(__GN_Z __a, const _Up& __b) { return pow(_Result(__a), _Result(__b)); }
template <class _Tp, class _Up, class _Result = typename __wider<_Tp, _Up>::__type>
__GN_CUPY _Result pow(const _Up& __a, __GN_Z __b) { return pow(_Result(__a), _Result(__b)); }

__GN_OF(complex<_Tp>) sinh(__GN_Z __z) {
  return {::sinh(__z.real()) * ::cos(__z.imag()), __scaled(::cosh(__z.real()), ::sin(__z.imag()))};
}
__GN_OF(complex<_Tp>) cosh(__GN_Z __z) {
  return {::cosh(__z.real()) * ::cos(__z.imag()), __scaled(::sinh(__z.real()), ::sin(__z.imag()))};
}
__GN_OF(complex<_Tp>) tanh(__GN_Z __z) {
  const _Tp __x = __z.real(), __y = __z.imag();
  if (::fabs(__x) > 20)  // The real part has rounded to 1, and the squares below could overflow.
    return {::copysign(_Tp(1), __x), 2 * ::sin(2 * __y) * ::exp(-2 * ::fabs(__x))};
  const _Tp __sinh = ::sinh(__x), __cos = ::cos(__y);
  return complex<_Tp>(__sinh * ::cosh(__x), ::sin(__y) * __cos) / (__sinh * __sinh + __cos * __cos);
}
__GN_OF(complex<_Tp>) sin(__GN_Z __z) { return __turned_right(sinh(__turned_left(__z))); }
__GN_OF(complex<_Tp>) cos(__GN_Z __z) { return cosh(__turned_left(__z)); }
__GN_OF(complex<_Tp>) tan(__GN_Z __z) { return __turned_right(tanh(__turned_left(__z))); }

__GN_OF(complex<_Tp>) asin(__GN_Z __z) {
  const complex<_Tp> __product = conj(sqrt(_Tp(1) - __z)) * sqrt(_Tp(1) + __z);
  const _Tp __across = (sqrt(_Tp(1) - __z) * sqrt(_Tp(1) + __z)).real();
  return {::atan2(__z.real(), __across), ::asinh(__product.imag())};
}
__GN_OF(complex<_Tp>) acos(__GN_Z __z) {
  const complex<_Tp> __below = sqrt(_Tp(1) - __z), __above = sqrt(_Tp(1) + __z);
  return {2 * ::atan2(__below.real(), __above.real()), ::asinh((conj(__above) * __below).imag())};
}
__GN_OF(complex<_Tp>) acosh(__GN_Z __z) {
  const complex<_Tp> __below = sqrt(__z - _Tp(1)), __above = sqrt(__z + _Tp(1));
  return {::asinh((conj(__below) * __above).real()), 2 * ::atan2(__below.imag(), __above.real())};
}
__GN_OF(complex<_Tp>) atanh(__GN_Z __z) {
  const _Tp __x = ::fabs(__z.real()), __y = __z.imag();
  const _Tp __part = ::log1p(4 * __x / ((1 - __x) * (1 - __x) + __y * __y)) / 4;
  return {::copysign(__part, __z.real()), ::atan2(2 * __y, (1 - __x) * (1 + __x) - __y * __y) / 2};
}
__GN_OF(complex<_Tp>) asinh(__GN_Z __z) { return __turned_left(asin(__turned_right(__z))); }
__GN_OF(complex<_Tp>) atan(__GN_Z __z) { return __turned_right(atanh(__turned_left(__z))); }

}  // namespace cupy

#undef __GN_OF
#undef __GN_Z
