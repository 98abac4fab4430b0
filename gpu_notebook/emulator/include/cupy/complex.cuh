// `complex<float>` and `complex<double>`.
//
// Thrust's own take seconds to compile, and mix types where CuPy's do not: there `z * 2` is an error.
#pragma once

#include <cupy/qualifiers.h>

namespace cupy {

template <class _Tp> struct alignas(2 * sizeof(_Tp)) complex {
  typedef _Tp value_type;

  complex() = default;
  __GN_CUPY complex(const _Tp& __re) : __x(__re), __y() {}
  __GN_CUPY complex(const _Tp& __re, const _Tp& __im) : __x(__re), __y(__im) {}
  template <class _Up> __GN_CUPY complex(const complex<_Up>& __z) : __x(__z.real()), __y(__z.imag()) {}

  __GN_CUPY complex& operator=(const _Tp& __re) { return *this = complex(__re); }
  __GN_CUPY complex& operator+=(complex __z) { return *this = *this + __z; }
  __GN_CUPY complex& operator-=(complex __z) { return *this = *this - __z; }
  __GN_CUPY complex& operator*=(complex __z) { return *this = *this * __z; }
  __GN_CUPY complex& operator/=(complex __z) { return *this = *this / __z; }

  __GN_CUPY _Tp real() const { return __x; }
  __GN_CUPY _Tp imag() const { return __y; }
  __GN_CUPY _Tp real() const volatile { return __x; }
  __GN_CUPY _Tp imag() const volatile { return __y; }
  __GN_CUPY void real(_Tp __re) { __x = __re; }
  __GN_CUPY void imag(_Tp __im) { __y = __im; }
  __GN_CUPY void real(_Tp __re) volatile { __x = __re; }
  __GN_CUPY void imag(_Tp __im) volatile { __y = __im; }

 private:
  _Tp __x, __y;
};

}  // namespace cupy

#include <cupy/complex/arithmetic.h>
#include <cupy/complex/functions.h>

// A name that Thrust itself declares wins over these.
namespace thrust { using namespace ::cupy; }

// The other functions are found through their arguments.
using cupy::arg;
using cupy::complex;
using cupy::conj;
using cupy::imag;
using cupy::real;
