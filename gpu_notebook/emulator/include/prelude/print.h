// A kernel's printf, which whole programs' kernels share.
#pragma once

extern "C" __device__ int printf(const char*, ...);

// A template suits a call better than the ellipsis does.
template <class... _Values, class = __gn_if<(sizeof...(_Values) > 32), void>>
__GN_WARNS("a kernel's printf takes at most 32 values on a GPU, which prints the rest wrongly: "
           "split it into several calls")
__GN_FN int printf(const char* __format, _Values... __values) {
  return __builtin_printf(__format, __values...);
}
