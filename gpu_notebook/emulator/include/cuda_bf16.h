// __nv_bfloat16 and __nv_bfloat162: the top half of a float, held as bits and computed in float.
#pragma once

#include <cuda_fp16.h>

struct __gn_bfloat16 {
  static __GN_FN float __decode(unsigned __bits) { return __GN_BITS(float, __bits << 16); }

  // Rounds to nearest even.
  static __GN_FN unsigned short __encode(float __x) {
    unsigned __bits = __GN_BITS(unsigned, __x);
    unsigned __rounded = (__bits + 0x7fff + (__bits >> 16 & 1)) >> 16;
    return __x != __x ? 0x7fff : __rounded;
  }
};

#define __GN_FORMAT __gn_bfloat16
#define __GN_TYPE(__suffix) __nv_bfloat16##__suffix
#define __GN_NAME(__prefix, __suffix) __prefix##bfloat16##__suffix
#define __GN_OTHER __half
#include <float16/all.h>

__GN_FN __half::__half(__nv_bfloat16 __x) : __half((float)__x) {}
__GN_FN __nv_bfloat16::__nv_bfloat16(__half __x) : __nv_bfloat16((float)__x) {}

__GN_FN __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 __x) { return {__x, __x}; }

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
