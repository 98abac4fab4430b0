// Makes the compiler say which of some names are members of a type, and where. See fields.py.
//
// It comes after traits.h and the user's text. A field is five words: the number of its name, its
// offset, its number of elements, the size of each, and whether those are pointers. The fields of an
// element, or of its target, follow. Each list of fields ends with `__end`.

namespace __gn_types {

constexpr unsigned __end = ~0u;

template <class _Mp, class _Base> __host__ __device__ _Mp* __declared(_Mp _Base::*);
template <class _Tp> struct __target { using __type = _Tp; };
template <class _Tp> struct __target<_Tp*> { using __type = typename __bare<_Tp>::__type; };

template <class _Tp> struct __element { using __type = _Tp; };
template <class _Tp, decltype(sizeof 0) _Np> struct __element<_Tp[_Np]> : __element<typename __bare<_Tp>::__type> {};

template <unsigned _Name, class _Tp, class = void> struct __field {
  template <class _Names, bool> static __GN_CONSTEXPR void __write(__writer&) {}
};

// Only one pointer is followed, since a struct may point at its own kind.
template <class _Qualified, bool _Follows, unsigned... _Is>
__GN_CONSTEXPR void __fields(__writer& __out, __indices<_Is...>) {
  using _Tp = typename __element<typename __bare<_Qualified>::__type>::__type;
  if constexpr (__is_complete<_Tp>::__value) {
    if constexpr (__is_class(_Tp) || __is_union(_Tp)) {
      int __each[] = {0, (__field<_Is, _Tp>::template __write<__indices<_Is...>, _Follows>(__out), 0)...};
      (void)__each;
    } else if constexpr (_Follows && unsigned(__class_of<_Tp>::__code) == unsigned(__k_pointer)) {
      return __fields<typename __target<_Tp>::__type, false>(__out, __indices<_Is...>{});
    }
  }
  __out.__put(__end);
}

template <class _Mp, class _Names, bool _Follows>
__GN_CONSTEXPR void __write_field(__writer& __out, unsigned __name, unsigned __offset) {
  using _Tp = typename __element<_Mp>::__type;
  __out.__put(__name);
  __out.__put(__offset);
  __out.__put(sizeof(_Mp) / sizeof(_Tp));
  __out.__put(sizeof(_Tp));
  __out.__put(unsigned(__class_of<_Tp>::__code) == unsigned(__k_pointer));
  __fields<_Tp, _Follows>(__out, _Names{});
}

// Of a parameter that is a pointer, it is the target that counts.
template <unsigned _Position, class _Names, class _Tp, class... _Ts>
__GN_CONSTEXPR unsigned __write_fields(unsigned* __words, __list<_Tp, _Ts...>) {
  if constexpr (_Position > 0) {
    return __write_fields<_Position - 1, _Names>(__words, __list<_Ts...>{});
  } else {
    __writer __out{__words, 0};
    __fields<typename __target<typename __bare<_Tp>::__type>::__type, true>(__out, _Names{});
    return __out.__count;
  }
}

template <unsigned _Np> struct __words_of { unsigned __words[_Np]; };

template <class _List, unsigned _Position, unsigned _Count> __GN_CONSTEXPR auto __report_fields() {
  using _Names = typename __up_to<_Count>::__type;
  __words_of<__write_fields<_Position, _Names>(nullptr, _List{})> __result{};
  __write_fields<_Position, _Names>(__result.__words, _List{});
  return __result;
}

}  // namespace __gn_types

// Methods, static members, bit fields and private members do not match.
#define __GN_NAME(_Number, _Name)                                                              \
  template <class _Tp> struct __gn_types::__field<                                             \
      _Number, _Tp, decltype(void(sizeof(*::__gn_types::__declared(&_Tp::_Name))))> {          \
    template <class _Names, bool _Follows> static __GN_CONSTEXPR void __write(__writer& __out) { \
      using _Mp = typename __target<decltype(::__gn_types::__declared(&_Tp::_Name))>::__type;  \
      __write_field<_Mp, _Names, _Follows>(__out, _Number, offsetof(_Tp, _Name));              \
    }                                                                                          \
  };
