// char1 to double4 and dim3, with CUDA's sizes and alignments.
#pragma once

#define __GN_VECTOR4(__name, _Tp, __alignment)                              \
  struct __align__(__alignment) __name { _Tp x, y, z, w; };                 \
  __GN_CONSTEXPR __name make_##__name(_Tp __x, _Tp __y, _Tp __z, _Tp __w) { \
    return {__x, __y, __z, __w};                                            \
  }

#define __GN_VECTORS(__name, _Tp)                                                                  \
  struct __name##1 { _Tp x; };                                                                     \
  struct __align__(2 * sizeof(_Tp)) __name##2 { _Tp x, y; };                                       \
  struct __name##3 { _Tp x, y, z; };                                                               \
  __GN_CONSTEXPR __name##1 make_##__name##1(_Tp __x) { return {__x}; }                             \
  __GN_CONSTEXPR __name##2 make_##__name##2(_Tp __x, _Tp __y) { return {__x, __y}; }               \
  __GN_CONSTEXPR __name##3 make_##__name##3(_Tp __x, _Tp __y, _Tp __z) { return {__x, __y, __z}; } \
  __GN_VECTOR4(__name##4, _Tp, sizeof(_Tp) < 4 ? 4 * sizeof(_Tp) : 16)

#define __GN_WIDE_VECTORS(__name, _Tp) \
  __GN_VECTORS(__name, _Tp)            \
  __GN_VECTOR4(__name##4_16a, _Tp, 16) \
  __GN_VECTOR4(__name##4_32a, _Tp, 32)

__GN_VECTORS(char, signed char)
__GN_VECTORS(uchar, unsigned char)
__GN_VECTORS(short, short)
__GN_VECTORS(ushort, unsigned short)
__GN_VECTORS(int, int)
__GN_VECTORS(uint, unsigned)
__GN_VECTORS(float, float)
__GN_WIDE_VECTORS(long, long)
__GN_WIDE_VECTORS(ulong, unsigned long)
__GN_WIDE_VECTORS(longlong, long long)
__GN_WIDE_VECTORS(ulonglong, unsigned long long)
__GN_WIDE_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  __GN_CONSTEXPR dim3(unsigned __x = 1, unsigned __y = 1, unsigned __z = 1)
      : x(__x), y(__y), z(__z) {}
  __GN_CONSTEXPR dim3(uint3 __v) : x(__v.x), y(__v.y), z(__v.z) {}
  __GN_CONSTEXPR operator uint3() const { return {x, y, z}; }
};
