// Prefix sums over a tile or a coalesced group, and the operators that reduce shares.
#pragma once

#include <cooperative_groups.h>

namespace cooperative_groups {

#define __GN_GROUP_OPERATOR(__name, __expression)                           \
  template <class _Tp> struct __name {                                      \
    __GN_FN _Tp operator()(_Tp __a, _Tp __b) const { return __expression; } \
  };
__GN_GROUP_OPERATOR(plus, __a + __b)
__GN_GROUP_OPERATOR(less, __b < __a ? __b : __a)
__GN_GROUP_OPERATOR(greater, __a < __b ? __b : __a)
__GN_GROUP_OPERATOR(bit_and, __a & __b)
__GN_GROUP_OPERATOR(bit_or, __a | __b)
__GN_GROUP_OPERATOR(bit_xor, __a ^ __b)

template <class _Group, class _Tp, class _Op = plus<_Tp>>
__GN_FN _Tp inclusive_scan(const _Group& __group, _Tp __v, _Op __op = {}) {
  for (unsigned __delta = 1; __delta < __group.size(); __delta *= 2) {
    _Tp __earlier = __group.shfl_up(__v, __delta);
    if (__delta <= __group.thread_rank()) __v = __op(__v, __earlier);
  }
  return __v;
}

template <class _Group, class _Tp, class _Op = plus<_Tp>>
__GN_FN _Tp exclusive_scan(const _Group& __group, _Tp __v, _Op __op = {}) {
  _Tp __earlier = __group.shfl_up(inclusive_scan(__group, __v, __op), 1);
  return __group.thread_rank() == 0 ? _Tp{} : __earlier;
}

}  // namespace cooperative_groups
