// The few template tools that the other headers share.
#pragma once

template <bool __condition, class _Tp = void> struct __gn_enable_if {};
template <class _Tp> struct __gn_enable_if<true, _Tp> { typedef _Tp __type; };
template <bool __condition, class _Tp = void>
using __gn_if = typename __gn_enable_if<__condition, _Tp>::__type;

#define __GN_BITS(__type, __value) __builtin_bit_cast(__type, __value)
