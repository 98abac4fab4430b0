// For `translate_cucomplex`: the names of cuComplex.h, on `complex`.
#pragma once

#include <cupy/complex.cuh>

typedef complex<float> cuFloatComplex, cuComplex;
typedef complex<double> cuDoubleComplex;

#define make_cuComplex cuComplex
#define make_cuFloatComplex cuFloatComplex
#define make_cuDoubleComplex cuDoubleComplex
#define cuComplexDoubleToFloat cuFloatComplex
#define cuComplexFloatToDouble cuDoubleComplex

// Each takes either precision, as in CuPy.
#define __GN_BRIDGE(__name, __parameters, __value)                                     \
  template <class _Ap, class _Bp = _Ap, class _Cp = _Ap>                               \
  __GN_CUPY auto __name __parameters { return __value; }                               \
  template <class... _Ts> __GN_CUPY auto __name##f(_Ts... __xs) { return __name(__xs...); }
__GN_BRIDGE(cuCreal, (_Ap __a), __a.real())
__GN_BRIDGE(cuCimag, (_Ap __a), __a.imag())
__GN_BRIDGE(cuConj, (_Ap __a), conj(__a))
__GN_BRIDGE(cuCabs, (_Ap __a), abs(__a))
__GN_BRIDGE(cuCadd, (_Ap __a, _Bp __b), __a + __b)
__GN_BRIDGE(cuCsub, (_Ap __a, _Bp __b), __a - __b)
__GN_BRIDGE(cuCmul, (_Ap __a, _Bp __b), __a * __b)
__GN_BRIDGE(cuCdiv, (_Ap __a, _Bp __b), __a / __b)
__GN_BRIDGE(cuCfma, (_Ap __a, _Bp __b, _Cp __c), __a * __b + __c)
#undef __GN_BRIDGE
