// Atomics, and loads and stores with cache hints.
#pragma once

// Clang drops an atomic's scope, so `volatile` tells the checker of one that is for a block.
#define __GN_ATOMIC_CALL(__name, _Tp, __call)                     \
  __GN_FN _Tp __name(_Tp* __p, _Tp __v) { return __call; }        \
  __GN_FN _Tp __name##_block(_Tp* __address, _Tp __v) {           \
    volatile _Tp* __p = __address;                                \
    return __call;                                                \
  }
#define __GN_ATOMIC(__name, __operation, _Tp) \
  __GN_ATOMIC_CALL(__name, _Tp, __atomic_##__operation(__p, __v, __ATOMIC_RELAXED))
#define __GN_INTEGER_ATOMIC(__name, __operation) \
  __GN_ATOMIC(__name, __operation, int)          \
  __GN_ATOMIC(__name, __operation, unsigned)     \
  __GN_ATOMIC(__name, __operation, uint64_t)

__GN_INTEGER_ATOMIC(atomicAdd, fetch_add)
__GN_ATOMIC(atomicAdd, fetch_add, float)
__GN_ATOMIC(atomicAdd, fetch_add, double)
__GN_ATOMIC(atomicSub, fetch_sub, int)
__GN_ATOMIC(atomicSub, fetch_sub, unsigned)
__GN_INTEGER_ATOMIC(atomicMin, fetch_min)
__GN_ATOMIC(atomicMin, fetch_min, long long)
__GN_INTEGER_ATOMIC(atomicMax, fetch_max)
__GN_ATOMIC(atomicMax, fetch_max, long long)
__GN_INTEGER_ATOMIC(atomicAnd, fetch_and)
__GN_ATOMIC(atomicAnd, fetch_and, long long)
__GN_INTEGER_ATOMIC(atomicOr, fetch_or)
__GN_ATOMIC(atomicOr, fetch_or, long long)
__GN_INTEGER_ATOMIC(atomicXor, fetch_xor)
__GN_ATOMIC(atomicXor, fetch_xor, long long)
__GN_INTEGER_ATOMIC(atomicExch, exchange_n)
__GN_ATOMIC(atomicInc, fetch_uinc, unsigned)
__GN_ATOMIC(atomicDec, fetch_udec, unsigned)

// As on a GPU, each element of a vector is a separate atomic operation.
#define __GN_DERIVED_ATOMICS(__add, __exchange)                                       \
  __GN_FN float __exchange(float* __p, float __v) {                                   \
    return __GN_BITS(float, __exchange((int*)__p, __GN_BITS(int, __v)));              \
  }                                                                                   \
  __GN_FN float2 __add(float2* __p, float2 __v) {                                     \
    return make_float2(__add(&__p->x, __v.x), __add(&__p->y, __v.y));                 \
  }                                                                                   \
  __GN_FN float4 __add(float4* __p, float4 __v) {                                     \
    return make_float4(__add(&__p->x, __v.x), __add(&__p->y, __v.y),                  \
                       __add(&__p->z, __v.z), __add(&__p->w, __v.w));                 \
  }
__GN_DERIVED_ATOMICS(atomicAdd, atomicExch)
__GN_DERIVED_ATOMICS(atomicAdd_block, atomicExch_block)

#define __GN_CAS(_Tp)                                                                \
  __GN_FN _Tp atomicCAS(_Tp* __p, _Tp __expected, _Tp __v) {                         \
    return __sync_val_compare_and_swap(__p, __expected, __v);                        \
  }                                                                                  \
  __GN_FN _Tp atomicCAS_block(_Tp* __p, _Tp __expected, _Tp __v) {                   \
    __atomic_compare_exchange_n((volatile _Tp*)__p, &__expected, __v, false,         \
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);                 \
    return __expected;                                                               \
  }
__GN_CAS(int)
__GN_CAS(unsigned)
__GN_CAS(uint64_t)
__GN_CAS(unsigned short)

// The device is the whole machine here.
#define atomicAdd_system atomicAdd
#define atomicSub_system atomicSub
#define atomicMin_system atomicMin
#define atomicMax_system atomicMax
#define atomicAnd_system atomicAnd
#define atomicOr_system atomicOr
#define atomicXor_system atomicXor
#define atomicExch_system atomicExch
#define atomicInc_system atomicInc
#define atomicDec_system atomicDec
#define atomicCAS_system atomicCAS

template <class _Tp> __GN_FN _Tp __ldg(const _Tp* __p) { return *__p; }
template <class _Tp> __GN_FN _Tp __ldca(const _Tp* __p) { return *__p; }
template <class _Tp, bool __is_flag> struct __gn_polled { typedef _Tp __type; };
template <class _Tp> struct __gn_polled<_Tp, true> { typedef volatile _Tp __type; };
// These two go past a multiprocessor's cache, so a spin loop may poll a flag with them.
template <class _Tp> __GN_FN _Tp __ldcg(const _Tp* __p) {
  return *(const typename __gn_polled<_Tp, __is_integral(_Tp)>::__type*)__p;
}
template <class _Tp> __GN_FN _Tp __ldcv(const _Tp* __p) { return __ldcg(__p); }
template <class _Tp> __GN_FN _Tp __ldcs(const _Tp* __p) { return *__p; }
template <class _Tp> __GN_FN _Tp __ldlu(const _Tp* __p) { return *__p; }
template <class _Tp> __GN_FN void __stwb(_Tp* __p, __gn_if<true, _Tp> __v) { *__p = __v; }
template <class _Tp> __GN_FN void __stcg(_Tp* __p, __gn_if<true, _Tp> __v) { *__p = __v; }
template <class _Tp> __GN_FN void __stcs(_Tp* __p, __gn_if<true, _Tp> __v) { *__p = __v; }
template <class _Tp> __GN_FN void __stwt(_Tp* __p, __gn_if<true, _Tp> __v) { *__p = __v; }
