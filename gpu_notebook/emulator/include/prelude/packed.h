// Intrinsics that treat an unsigned int as two shorts (__v...2) or as four bytes (__v...4).
#pragma once

enum __gn_packed_op {
  __gn_plus,
  __gn_minus,
  __gn_min,
  __gn_max,
  __gn_distance,
  __gn_mean_down,
  __gn_mean_away,
  __gn_eq,
  __gn_ne,
  __gn_lt,
  __gn_le,
  __gn_gt,
  __gn_ge
};

// A true comparison is -1, so that it fills its element.
template <__gn_packed_op __op> __GN_FN int __gn_element(int __x, int __y) {
  switch (__op) {
    case __gn_plus: return __x + __y;
    case __gn_minus: return __x - __y;
    case __gn_min: return min(__x, __y);
    case __gn_max: return max(__x, __y);
    case __gn_distance: return abs(__x - __y);
    case __gn_mean_down: return (__x + __y) >> 1;
    case __gn_mean_away: return (__x + __y + (__x + __y >= 0)) >> 1;
    case __gn_eq: return -(__x == __y);
    case __gn_ne: return -(__x != __y);
    case __gn_lt: return -(__x < __y);
    case __gn_le: return -(__x <= __y);
    case __gn_gt: return -(__x > __y);
    case __gn_ge: return -(__x >= __y);
  }
}

template <class _Tp, __gn_packed_op __op, bool __saturate = false>
__GN_FN unsigned __gn_packed(unsigned __a, unsigned __b) {
  constexpr int __width = 8 * sizeof(_Tp), __ones = (1 << __width) - 1;
  constexpr int __lowest = (_Tp)-1 < 0 ? ~(__ones >> 1) : 0;
  unsigned __result = 0;
  for (int __shift = 0; __shift < 32; __shift += __width) {
    int __value = __gn_element<__op>((_Tp)(__a >> __shift), (_Tp)(__b >> __shift));
    if (__saturate) __value = min(max(__value, __lowest), __lowest + __ones);
    __result |= (unsigned)(__value & __ones) << __shift;
  }
  return __result;
}

// Reduces each element of a comparison's result to 0 or 1.
template <class _Tp, __gn_packed_op __op>
__GN_FN unsigned __gn_packed_set(unsigned __a, unsigned __b) {
  return __gn_packed<_Tp, __op>(__a, __b) & (sizeof(_Tp) == 1 ? 0x01010101 : 0x00010001);
}
template <class _Tp, __gn_packed_op __op, bool __saturate = false>
__GN_FN unsigned __gn_packed_from_zero(unsigned __a) {
  return __gn_packed<_Tp, __op, __saturate>(0, __a);
}
template <class _Tp> __GN_FN unsigned __gn_packed_sad(unsigned __a, unsigned __b) {
  unsigned __distances = __gn_packed<_Tp, __gn_distance>(__a, __b);
  return sizeof(_Tp) == 1 ? __dp4a(__distances, 0x01010101u, 0u)
                          : __dp2a_lo(__distances, 0x0101u, 0u);
}

// These are macros because a hundred more functions would slow every compilation.
#define __vadd2 __gn_packed<uint16_t, __gn_plus>
#define __vsub2 __gn_packed<uint16_t, __gn_minus>
#define __vaddss2 __gn_packed<int16_t, __gn_plus, true>
#define __vaddus2 __gn_packed<uint16_t, __gn_plus, true>
#define __vsubss2 __gn_packed<int16_t, __gn_minus, true>
#define __vsubus2 __gn_packed<uint16_t, __gn_minus, true>
#define __vhaddu2 __gn_packed<uint16_t, __gn_mean_down>
#define __vmins2 __gn_packed<int16_t, __gn_min>
#define __vmaxs2 __gn_packed<int16_t, __gn_max>
#define __vabsdiffs2 __gn_packed<int16_t, __gn_distance>
#define __vavgs2 __gn_packed<int16_t, __gn_mean_away>
#define __vminu2 __gn_packed<uint16_t, __gn_min>
#define __vmaxu2 __gn_packed<uint16_t, __gn_max>
#define __vabsdiffu2 __gn_packed<uint16_t, __gn_distance>
#define __vavgu2 __gn_packed<uint16_t, __gn_mean_away>
#define __vcmpeq2 __gn_packed<uint16_t, __gn_eq>
#define __vcmpne2 __gn_packed<uint16_t, __gn_ne>
#define __vcmplts2 __gn_packed<int16_t, __gn_lt>
#define __vcmpltu2 __gn_packed<uint16_t, __gn_lt>
#define __vcmples2 __gn_packed<int16_t, __gn_le>
#define __vcmpleu2 __gn_packed<uint16_t, __gn_le>
#define __vcmpgts2 __gn_packed<int16_t, __gn_gt>
#define __vcmpgtu2 __gn_packed<uint16_t, __gn_gt>
#define __vcmpges2 __gn_packed<int16_t, __gn_ge>
#define __vcmpgeu2 __gn_packed<uint16_t, __gn_ge>
#define __vseteq2 __gn_packed_set<uint16_t, __gn_eq>
#define __vsetne2 __gn_packed_set<uint16_t, __gn_ne>
#define __vsetlts2 __gn_packed_set<int16_t, __gn_lt>
#define __vsetltu2 __gn_packed_set<uint16_t, __gn_lt>
#define __vsetles2 __gn_packed_set<int16_t, __gn_le>
#define __vsetleu2 __gn_packed_set<uint16_t, __gn_le>
#define __vsetgts2 __gn_packed_set<int16_t, __gn_gt>
#define __vsetgtu2 __gn_packed_set<uint16_t, __gn_gt>
#define __vsetges2 __gn_packed_set<int16_t, __gn_ge>
#define __vsetgeu2 __gn_packed_set<uint16_t, __gn_ge>
#define __vabs2 __gn_packed_from_zero<int16_t, __gn_distance>
#define __vabsss2 __gn_packed_from_zero<int16_t, __gn_distance, true>
#define __vneg2 __gn_packed_from_zero<int16_t, __gn_minus>
#define __vnegss2 __gn_packed_from_zero<int16_t, __gn_minus, true>
#define __vsads2 __gn_packed_sad<int16_t>
#define __vsadu2 __gn_packed_sad<uint16_t>
#define __vadd4 __gn_packed<uint8_t, __gn_plus>
#define __vsub4 __gn_packed<uint8_t, __gn_minus>
#define __vaddss4 __gn_packed<int8_t, __gn_plus, true>
#define __vaddus4 __gn_packed<uint8_t, __gn_plus, true>
#define __vsubss4 __gn_packed<int8_t, __gn_minus, true>
#define __vsubus4 __gn_packed<uint8_t, __gn_minus, true>
#define __vhaddu4 __gn_packed<uint8_t, __gn_mean_down>
#define __vmins4 __gn_packed<int8_t, __gn_min>
#define __vmaxs4 __gn_packed<int8_t, __gn_max>
#define __vabsdiffs4 __gn_packed<int8_t, __gn_distance>
#define __vavgs4 __gn_packed<int8_t, __gn_mean_away>
#define __vminu4 __gn_packed<uint8_t, __gn_min>
#define __vmaxu4 __gn_packed<uint8_t, __gn_max>
#define __vabsdiffu4 __gn_packed<uint8_t, __gn_distance>
#define __vavgu4 __gn_packed<uint8_t, __gn_mean_away>
#define __vcmpeq4 __gn_packed<uint8_t, __gn_eq>
#define __vcmpne4 __gn_packed<uint8_t, __gn_ne>
#define __vcmplts4 __gn_packed<int8_t, __gn_lt>
#define __vcmpltu4 __gn_packed<uint8_t, __gn_lt>
#define __vcmples4 __gn_packed<int8_t, __gn_le>
#define __vcmpleu4 __gn_packed<uint8_t, __gn_le>
#define __vcmpgts4 __gn_packed<int8_t, __gn_gt>
#define __vcmpgtu4 __gn_packed<uint8_t, __gn_gt>
#define __vcmpges4 __gn_packed<int8_t, __gn_ge>
#define __vcmpgeu4 __gn_packed<uint8_t, __gn_ge>
#define __vseteq4 __gn_packed_set<uint8_t, __gn_eq>
#define __vsetne4 __gn_packed_set<uint8_t, __gn_ne>
#define __vsetlts4 __gn_packed_set<int8_t, __gn_lt>
#define __vsetltu4 __gn_packed_set<uint8_t, __gn_lt>
#define __vsetles4 __gn_packed_set<int8_t, __gn_le>
#define __vsetleu4 __gn_packed_set<uint8_t, __gn_le>
#define __vsetgts4 __gn_packed_set<int8_t, __gn_gt>
#define __vsetgtu4 __gn_packed_set<uint8_t, __gn_gt>
#define __vsetges4 __gn_packed_set<int8_t, __gn_ge>
#define __vsetgeu4 __gn_packed_set<uint8_t, __gn_ge>
#define __vabs4 __gn_packed_from_zero<int8_t, __gn_distance>
#define __vabsss4 __gn_packed_from_zero<int8_t, __gn_distance, true>
#define __vneg4 __gn_packed_from_zero<int8_t, __gn_minus>
#define __vnegss4 __gn_packed_from_zero<int8_t, __gn_minus, true>
#define __vsads4 __gn_packed_sad<int8_t>
#define __vsadu4 __gn_packed_sad<uint8_t>
