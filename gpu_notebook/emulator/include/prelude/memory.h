// Atomics, and loads and stores with cache hints.
#pragma once

#define __GN_ATOMIC_CALL(__name, _Tp, __call) \
  __GN_FN _Tp __name(_Tp* __p, _Tp __v) { return __call; }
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
__GN_ATOMIC_CALL(atomicExch, float, __GN_BITS(float, atomicExch((int*)__p, __GN_BITS(int, __v))))
__GN_ATOMIC_CALL(atomicInc, unsigned, __nvvm_atom_inc_gen_ui(__p, __v))
__GN_ATOMIC_CALL(atomicDec, unsigned, __nvvm_atom_dec_gen_ui(__p, __v))

// As on a GPU, each element of a vector is a separate atomic operation.
__GN_ATOMIC_CALL(atomicAdd, float2,
                 make_float2(atomicAdd(&__p->x, __v.x), atomicAdd(&__p->y, __v.y)))
__GN_ATOMIC_CALL(atomicAdd, float4,
                 make_float4(atomicAdd(&__p->x, __v.x), atomicAdd(&__p->y, __v.y),
                             atomicAdd(&__p->z, __v.z), atomicAdd(&__p->w, __v.w)))

#define __GN_CAS(_Tp)                                         \
  __GN_FN _Tp atomicCAS(_Tp* __p, _Tp __expected, _Tp __v) {  \
    return __sync_val_compare_and_swap(__p, __expected, __v); \
  }
__GN_CAS(int)
__GN_CAS(unsigned)
__GN_CAS(uint64_t)
__GN_CAS(unsigned short)

// Every scope is the whole machine here.
#define atomicAdd_block atomicAdd
#define atomicAdd_system atomicAdd
#define atomicSub_block atomicSub
#define atomicSub_system atomicSub
#define atomicMin_block atomicMin
#define atomicMin_system atomicMin
#define atomicMax_block atomicMax
#define atomicMax_system atomicMax
#define atomicAnd_block atomicAnd
#define atomicAnd_system atomicAnd
#define atomicOr_block atomicOr
#define atomicOr_system atomicOr
#define atomicXor_block atomicXor
#define atomicXor_system atomicXor
#define atomicExch_block atomicExch
#define atomicExch_system atomicExch
#define atomicInc_block atomicInc
#define atomicInc_system atomicInc
#define atomicDec_block atomicDec
#define atomicDec_system atomicDec
#define atomicCAS_block atomicCAS
#define atomicCAS_system atomicCAS

template <class _Tp> __GN_FN _Tp __ldg(const _Tp* __p) { return *__p; }
template <class _Tp> __GN_FN _Tp __ldca(const _Tp* __p) { return *__p; }
template <class _Tp> __GN_FN _Tp __ldcg(const _Tp* __p) { return *__p; }
template <class _Tp> __GN_FN _Tp __ldcs(const _Tp* __p) { return *__p; }
template <class _Tp> __GN_FN _Tp __ldlu(const _Tp* __p) { return *__p; }
template <class _Tp> __GN_FN _Tp __ldcv(const _Tp* __p) { return *__p; }
template <class _Tp> __GN_FN void __stwb(_Tp* __p, __gn_if<true, _Tp> __v) { *__p = __v; }
template <class _Tp> __GN_FN void __stcg(_Tp* __p, __gn_if<true, _Tp> __v) { *__p = __v; }
template <class _Tp> __GN_FN void __stcs(_Tp* __p, __gn_if<true, _Tp> __v) { *__p = __v; }
template <class _Tp> __GN_FN void __stwt(_Tp* __p, __gn_if<true, _Tp> __v) { *__p = __v; }
