// What Numba's IR calls, for the PTX that users ask to see. Other calls of libdevice stay calls.
#pragma once

#define __GN_FOR_PTX
#include <numba/library.h>

// See lowering/python_hooks.py.
EXPORT bool __gn_python_in_range(long long value, long long stop, long long step) {
  return step < 0 ? value > stop : value < stop;
}
EXPORT long long __gn_python_slice_start(long long index, long long length) {
  return index >= 0 ? index : index + length < 0 ? 0 : index + length;
}
EXPORT long long __gn_python_modulo(long long x, long long y) {
  long long rest = y == 0 || y == -1 ? 0 : x % y;
  return rest != 0 && (rest ^ y) < 0 ? rest + y : rest;
}
EXPORT long long __gn_python_floor_divide(long long x, long long y) {
  if (y == 0 || (y == -1 && x == LLONG_MIN)) return 0;
  return x % y != 0 && (x ^ y) < 0 ? x / y - 1 : x / y;
}
EXPORT long long __gn_python_size(void*) {
  unsigned bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

// These are an instruction or two.
#define UNARY(name)                                                    \
  EXPORT float __nv_##name##f(float x) { return __builtin_##name##f(x); } \
  EXPORT double __nv_##name(double x) { return __builtin_##name(x); }
#define BINARY(name)                                                               \
  EXPORT float __nv_##name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  EXPORT double __nv_##name(double x, double y) { return __builtin_##name(x, y); }
UNARY(sqrt) UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint)
BINARY(fmax) BINARY(fmin) BINARY(copysign)
EXPORT float __nv_fast_sinf(float x) { return __nvvm_sin_approx_ftz_f(x); }
EXPORT float __nv_fast_cosf(float x) { return __nvvm_cos_approx_ftz_f(x); }
EXPORT float __nv_fast_log2f(float x) { return __nvvm_lg2_approx_ftz_f(x); }
EXPORT float __nv_fast_fdividef(float x, float y) { return __nvvm_div_approx_ftz_f(x, y); }
EXPORT float __nv_fast_logf(float x) { return __nv_fast_log2f(x) * (float)M_LN2; }
EXPORT float __nv_fast_log10f(float x) { return __nv_fast_log2f(x) * (float)(M_LN2 / M_LN10); }
EXPORT float __nv_fast_expf(float x) { return __nvvm_ex2_approx_ftz_f(x * (float)M_LOG2E); }
EXPORT float __nv_fast_powf(float x, float y) {
  return __nvvm_ex2_approx_ftz_f(y * __nv_fast_log2f(x));
}
EXPORT float __nv_fast_tanf(float x) {
  return __nv_fast_fdividef(__nv_fast_sinf(x), __nv_fast_cosf(x));
}
