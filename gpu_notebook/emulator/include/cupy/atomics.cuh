// The atomics that CuPy adds to CUDA's. That for `float16` is in float16.cuh.
#pragma once

#include <cupy/carray.cuh>

__GN_CUPY long long atomicAdd(long long* __address, long long __x) {
  return atomicAdd((unsigned long long*)__address, (unsigned long long)__x);
}

// The bits of positive floats are ordered as signed integers, and of negative ones as unsigned in
// reverse. So one atomic on an integer does it, with no loop.
#define __GN_FLOAT_ATOMIC(__name, __opposite, _Real, _Int, __to_bits, __from_bits)                    \
  __GN_CUPY _Real __name(_Real* __address, _Real __x) {                                               \
    const _Int __bits = __to_bits(__x);                                                               \
    if (__x != __x) return __from_bits(atomicOr((unsigned _Int*)__address, 0));                       \
    if (__bits >= 0) return __from_bits(__name((_Int*)__address, __bits));                            \
    return __from_bits(__opposite((unsigned _Int*)__address, (unsigned _Int)__bits));                 \
  }
__GN_FLOAT_ATOMIC(atomicMax, atomicMin, float, int, __float_as_int, __int_as_float)
__GN_FLOAT_ATOMIC(atomicMin, atomicMax, float, int, __float_as_int, __int_as_float)
__GN_FLOAT_ATOMIC(atomicMax, atomicMin, double, long long, __double_as_longlong, __longlong_as_double)
__GN_FLOAT_ATOMIC(atomicMin, atomicMax, double, long long, __double_as_longlong, __longlong_as_double)
#undef __GN_FLOAT_ATOMIC
