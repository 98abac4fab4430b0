// Defines one 16-bit float type and its pair type. Included once for each format, which sets:
//   __GN_FORMAT                a struct with __encode and __decode
//   __GN_TYPE(suffix)          the type's name, with a suffix
//   __GN_NAME(prefix, suffix)  a function's name, around the format's word (half or bfloat16)
//   __GN_OTHER                 the other format's type

#define __GN_H __GN_TYPE()
#define __GN_H2 __GN_TYPE(2)

// Overload resolution on a type with so many conversions is slow. A function that is a template,
// with parameters that depend on it, has its body resolved only if it is called.
#define __GN_LAZY template <bool __called = true> __GN_FN
#define __GN_ARG(_Tp) __gn_if<__called, _Tp>

// Starts an operator. Two macros remove half's, and PyTorch defines them for its extensions.
#define __GN_OPERATOR_OF(_Tp) __GN_LAZY __GN_IF_REMOVED(_Tp)
#define __GN_IF_REMOVED(_Tp) __GN_REMOVED##_Tp
#define __GN_REMOVED_BY(__macro, __function)                                                      \
  __attribute__((unavailable(#__macro " removes it, and PyTorch defines that. Use functions such " \
                             "as " #__function ", or give nvcc -U" #__macro)))
#ifndef __GN_REMOVED__half
#ifdef __CUDA_NO_HALF_OPERATORS__
#define __GN_REMOVED__half __GN_REMOVED_BY(__CUDA_NO_HALF_OPERATORS__, __hadd)
#else
#define __GN_REMOVED__half
#endif
#ifdef __CUDA_NO_HALF2_OPERATORS__
#define __GN_REMOVED__half2 __GN_REMOVED_BY(__CUDA_NO_HALF2_OPERATORS__, __hadd2)
#else
#define __GN_REMOVED__half2
#endif
#define __GN_REMOVED__nv_bfloat16
#define __GN_REMOVED__nv_bfloat162
#endif

#include <float16/types.h>
#include <float16/conversions.h>
#include <float16/arithmetic.h>
#include <float16/threads.h>

#undef __GN_FORMAT
#undef __GN_TYPE
#undef __GN_NAME
#undef __GN_OTHER
