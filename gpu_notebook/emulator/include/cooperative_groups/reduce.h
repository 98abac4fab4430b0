// Reductions over a tile or a coalesced group. Every thread gets the result.
#pragma once

#include <cooperative_groups/scan.h>

namespace cooperative_groups {

template <unsigned __size, class _Parent, class _Tp, class _Op>
__GN_FN auto reduce(const thread_block_tile<__size, _Parent>& __tile, _Tp __v, _Op __op) {
  decltype(__op(__v, __v)) __total = __v;
  for (unsigned __distance = __size / 2; __distance; __distance /= 2) {
    __total = __op(__total, __tile.shfl_xor(__total, __distance));
  }
  return __total;
}

template <class _Tp, class _Op>
__GN_FN auto reduce(const coalesced_group& __group, _Tp __v, _Op __op) {
  decltype(__op(__v, __v)) __own = __v;
  return __group.shfl(inclusive_scan(__group, __own, __op), __group.size() - 1);
}

}  // namespace cooperative_groups
