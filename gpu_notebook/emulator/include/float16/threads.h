// Shuffles and atomics. See all.h.

#define __GN_SHUFFLE16(__name, _Lane)                                                   \
  __GN_SHUFFLE_AS(__name, _Lane, __GN_H2, int)                                          \
  __GN_FN __GN_H __name(unsigned __mask, __GN_H __v, _Lane __lane, int __width = 32) {  \
    return __GN_NAME(__ushort_as_, )(__name(__mask, (int)__v.__x, __lane, __width)); \
  }
__GN_SHUFFLE16(__shfl_sync, int)
__GN_SHUFFLE16(__shfl_up_sync, unsigned)
__GN_SHUFFLE16(__shfl_down_sync, unsigned)
__GN_SHUFFLE16(__shfl_xor_sync, int)

// The first attempt guesses zero, because a plain read would race with the other threads.
#define __GN_ATOMIC_ADD16(_Tp, _Bits, __add)                                \
  __GN_LAZY _Tp atomicAdd(_Tp* __p, __GN_ARG(_Tp) __v) {                    \
    _Bits __seen = 0, __expected;                                           \
    do {                                                                    \
      __expected = __seen;                                                  \
      _Tp __sum = __add(__GN_BITS(_Tp, __expected), __v);                   \
      __seen = atomicCAS((_Bits*)__p, __expected, __GN_BITS(_Bits, __sum)); \
    } while (__seen != __expected);                                         \
    return __GN_BITS(_Tp, __seen);                                          \
  }
__GN_ATOMIC_ADD16(__GN_H, unsigned short, __hadd)
__GN_ATOMIC_ADD16(__GN_H2, unsigned, __hadd2)
