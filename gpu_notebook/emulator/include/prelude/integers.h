// Integer functions and bit intrinsics.
#pragma once

// As in CUDA, mixed signs compare as unsigned and other mixtures are ambiguous.
#define __GN_MIN_MAX(__min, __max, _Result, _Left, _Right)           \
  __GN_FN _Result __min(_Left __a, _Right __b) {                     \
    return __builtin_elementwise_min((_Result)__a, (_Result)__b);    \
  }                                                                  \
  __GN_FN _Result __max(_Left __a, _Right __b) {                     \
    return __builtin_elementwise_max((_Result)__a, (_Result)__b);    \
  }
#define __GN_INTEGER_FUNCTIONS(_Tp)                                  \
  __GN_MIN_MAX(min, max, _Tp, _Tp, _Tp)                              \
  __GN_MIN_MAX(min, max, unsigned _Tp, unsigned _Tp, unsigned _Tp)   \
  __GN_MIN_MAX(min, max, unsigned _Tp, _Tp, unsigned _Tp)            \
  __GN_MIN_MAX(min, max, unsigned _Tp, unsigned _Tp, _Tp)            \
  __GN_FN _Tp abs(_Tp __a) { return __builtin_elementwise_abs(__a); }

__GN_INTEGER_FUNCTIONS(int)
__GN_INTEGER_FUNCTIONS(long)
__GN_INTEGER_FUNCTIONS(long long)
__GN_MIN_MAX(umin, umax, unsigned, unsigned, unsigned)
__GN_MIN_MAX(llmin, llmax, long long, long long, long long)
__GN_MIN_MAX(ullmin, ullmax, uint64_t, uint64_t, uint64_t)
__GN_FN long labs(long __a) { return abs(__a); }
__GN_FN long long llabs(long long __a) { return abs(__a); }

__GN_FN int __popc(unsigned __a) { return __builtin_popcount(__a); }
__GN_FN int __popcll(uint64_t __a) { return __builtin_popcountll(__a); }
__GN_FN int __clz(int __a) { return __builtin_clzg((unsigned)__a, 32); }
__GN_FN int __clzll(long long __a) { return __builtin_clzg((uint64_t)__a, 64); }
__GN_FN int __ffs(int __a) { return __builtin_ctzg((unsigned)__a, -1) + 1; }
__GN_FN int __ffsll(long long __a) { return __builtin_ctzg((uint64_t)__a, -1) + 1; }
__GN_FN unsigned __brev(unsigned __a) { return __builtin_bitreverse32(__a); }
__GN_FN uint64_t __brevll(uint64_t __a) { return __builtin_bitreverse64(__a); }
