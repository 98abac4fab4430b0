// Makes the compiler in use describe types as constants, which traits.py reads back.
//
// Every name here is reserved, but for `imag`, because users define macros such as N and T.
//
// A type is four words: code, size, alignment and flags. A pointer's target or an array's element
// follows it. A struct is followed by its number of scalars, and then by each of those.

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

#define __GN_CONSTEXPR __host__ __device__ constexpr

namespace __gn_types {

enum : unsigned {
  __k_void, __k_bool, __k_signed, __k_unsigned, __k_float, __k_bfloat, __k_half2, __k_bfloat2,
  __k_complex, __k_pointer, __k_array, __k_struct, __k_opaque
};
enum : unsigned { __f_const = 1, __f_char = 2, __f_sampled = 4 };
enum : unsigned { __max_scalars = 128, __max_depth = 2 };
enum : unsigned { __sample_alignment = 64, __max_sample_bytes = 32768 };

template <bool, class _Tp = void> struct __if_ {};
template <class _Tp> struct __if_<true, _Tp> { using __type = _Tp; };

template <class _Tp> struct __bare { using __type = _Tp; enum : unsigned { __flags = 0 }; };
template <class _Tp> struct __bare<volatile _Tp> : __bare<_Tp> {};
template <class _Tp> struct __bare<const _Tp> : __bare<_Tp> { enum : unsigned { __flags = __f_const }; };
template <class _Tp> struct __bare<const volatile _Tp> : __bare<const _Tp> {};
template <class _Tp> struct __bare<_Tp* __restrict__> : __bare<_Tp*> {};
template <class _Tp> struct __bare<_Tp&> : __bare<_Tp*> {};  // A reference is passed as a pointer.

template <class _Tp, class = void> struct __is_complete { enum : bool { __value = false }; };
template <class _Tp> struct __is_complete<_Tp, decltype(void(sizeof(_Tp)))> { enum : bool { __value = true }; };

template <unsigned _Code, class _Inner = void> struct __coded {
  enum : unsigned { __code = _Code };
  using __inner = _Inner;
};
template <class _Tp> struct __class_of;

// CuPy's, Thrust's and libcu++'s are classes of two floats or two doubles.
template <class _Tp> struct __real_bytes { enum : unsigned { __value = 0 }; };
template <> struct __real_bytes<float> { enum : unsigned { __value = 4 }; };
template <> struct __real_bytes<double> { enum : unsigned { __value = 8 }; };
template <class _Tp, class = void> struct __is_complex { enum : bool { __value = false }; };
template <class _Tp> struct __is_complex<_Tp, decltype(void(((_Tp*)nullptr)->imag()))> {
  enum : bool { __value = sizeof(_Tp) == 2 * __real_bytes<decltype(((_Tp*)nullptr)->imag())>::__value };
};

template <class _Tp, bool = __is_enum(_Tp)> struct __other
    : __coded<__is_aggregate(_Tp) && !__is_union(_Tp) ? __k_struct : __is_complex<_Tp>::__value ? __k_complex : __k_opaque> {};
template <class _Tp> struct __other<_Tp, true> : __class_of<__underlying_type(_Tp)> {};
template <class _Tp> struct __class_of : __other<_Tp> {};
template <class _Tp> struct __class_of<_Tp*> : __coded<__k_pointer, _Tp> {};
template <class _Tp, decltype(sizeof 0) _Np> struct __class_of<_Tp[_Np]> : __coded<__k_array, _Tp> {};

#define __GN_CLASS(_Tp, _Code) template <> struct __class_of<_Tp> : __coded<_Code> {};
#define __GN_INTEGER(_Tp) __GN_CLASS(signed _Tp, __k_signed) __GN_CLASS(unsigned _Tp, __k_unsigned)
__GN_INTEGER(char) __GN_INTEGER(short) __GN_INTEGER(int) __GN_INTEGER(long) __GN_INTEGER(long long)
__GN_CLASS(char, (char(-1) < 0 ? __k_signed : __k_unsigned))
__GN_CLASS(char16_t, __k_unsigned) __GN_CLASS(char32_t, __k_unsigned) __GN_CLASS(bool, __k_bool)
__GN_CLASS(float, __k_float) __GN_CLASS(double, __k_float)
__GN_CLASS(::__half, __k_float) __GN_CLASS(::__half2, __k_half2)
__GN_CLASS(::__nv_bfloat16, __k_bfloat) __GN_CLASS(::__nv_bfloat162, __k_bfloat2)

template <class _Tp> struct __char_flag { enum : unsigned { __value = 0 }; };
template <> struct __char_flag<char> { enum : unsigned { __value = __f_char }; };

// With no words to write to, it only counts them.
struct __writer {
  unsigned* __words;
  unsigned __count;
  __GN_CONSTEXPR void __put(unsigned __word) {
    if (__words) __words[__count] = __word;
    ++__count;
  }
};

template <class _Tp, unsigned _Depth> __GN_CONSTEXPR void __describe(__writer& __sink);

// Converts to any scalar and to no aggregate. So `S{any, any, ...}` elides the braces of arrays and
// nested structs, and each conversion learns the type of one scalar in S.
template <unsigned _Depth> struct __any {
  __writer* __sink;
  template <class _Up, class = decltype(_Up{}),
            class = typename __if_<unsigned(__class_of<_Up>::__code) != unsigned(__k_struct)>::__type>
  __GN_CONSTEXPR operator _Up() const {
    if (__sink) __describe<_Up, _Depth>(*__sink);
    if constexpr (__is_class(_Up) || __is_union(_Up) || unsigned(__class_of<_Up>::__code) >= unsigned(__k_pointer))
      return _Up{};
    else
      return static_cast<_Up>(1);
  }
};

template <unsigned... _Is> struct __indices {
  using __doubled = __indices<_Is..., (sizeof...(_Is) + _Is)...>;
  using __doubled_and_one = __indices<_Is..., (sizeof...(_Is) + _Is)..., 2 * sizeof...(_Is)>;
};
template <unsigned _Np, bool = (_Np % 2 == 1)> struct __up_to { using __type = typename __up_to<_Np / 2>::__type::__doubled; };
template <unsigned _Np> struct __up_to<_Np, true> { using __type = typename __up_to<_Np / 2>::__type::__doubled_and_one; };
template <> struct __up_to<0, false> { using __type = __indices<>; };

template <class _Tp, unsigned _Depth, unsigned... _Is>
__GN_CONSTEXPR auto __fill(__writer* __sink, __indices<_Is...>)
    -> decltype(_Tp{(void(_Is), __any<_Depth>{__sink})...}) {
  return _Tp{(void(_Is), __any<_Depth>{__sink})...};
}

template <class _Tp, unsigned _Np, class = void> struct __takes { enum : bool { __value = false }; };
template <class _Tp, unsigned _Np>
struct __takes<_Tp, _Np, decltype(void(__fill<_Tp, __max_depth>(nullptr, typename __up_to<_Np>::__type{})))> {
  enum : bool { __value = true };
};

// The maximum number of initialisers that a struct takes, by bisection.
template <class _Tp, unsigned _Low, unsigned _High> __GN_CONSTEXPR unsigned __count_scalars() {
  constexpr unsigned __middle = (_Low + _High + 1) / 2;
  if constexpr (_Low == _High) return _Low;
  else if constexpr (__takes<_Tp, __middle>::__value) return __count_scalars<_Tp, __middle, _High>();
  else return __count_scalars<_Tp, _Low, __middle - 1>();
}

template <class _Tp> using __scalars_of = typename __up_to<
    __count_scalars<_Tp, 0, (sizeof(_Tp) < __max_scalars ? sizeof(_Tp) : __max_scalars)>()>::__type;

// Whether a struct can be filled at compile time, which a member's constructor may prevent.
template <class _Tp, class = void> struct __is_open { enum : bool { __value = false }; };
template <class _Tp>
struct __is_open<_Tp, typename __if_<(void(__fill<_Tp, __max_depth>(nullptr, __scalars_of<_Tp>{})), true)>::__type> {
  enum : bool { __value = true };
};

template <class _Tp, unsigned _Depth> __GN_CONSTEXPR unsigned __code_of() {
  if constexpr (!__is_complete<_Tp>::__value) return __k_void;
  else if constexpr (unsigned(__class_of<_Tp>::__code) != unsigned(__k_struct)) return __class_of<_Tp>::__code;
  else if constexpr (_Depth >= __max_depth) return __k_opaque;
  else return __is_open<_Tp>::__value ? __k_struct : __k_opaque;
}

template <class _Tp, unsigned _Depth> __GN_CONSTEXPR bool __is_sampled() {
  if constexpr (__code_of<_Tp, _Depth>() != __k_struct) return false;
  else return _Depth == 0 && __is_trivially_copyable(_Tp) && alignof(_Tp) <= __sample_alignment &&
              sizeof(_Tp) <= __max_sample_bytes;
}

template <unsigned... _Is> __GN_CONSTEXPR unsigned __length(__indices<_Is...>) { return sizeof...(_Is); }

template <class _Qualified, unsigned _Depth> __GN_CONSTEXPR void __describe(__writer& __sink) {
  using _Tp = typename __bare<_Qualified>::__type;
  constexpr unsigned __code = __code_of<_Tp, _Depth>();
  __sink.__put(__code);
  if constexpr (__code == __k_void) {
    __sink.__put(0);
    __sink.__put(1);
  } else {
    __sink.__put(sizeof(_Tp));
    __sink.__put(alignof(_Tp));
  }
  __sink.__put(unsigned(__bare<_Qualified>::__flags) | unsigned(__char_flag<_Tp>::__value) |
              (__is_sampled<_Tp, _Depth>() ? unsigned(__f_sampled) : 0u));
  if constexpr (__code == __k_pointer || __code == __k_array) {
    __describe<typename __class_of<_Tp>::__inner, _Depth>(__sink);
  } else if constexpr (__code == __k_struct) {
    __sink.__put(__length(__scalars_of<_Tp>{}));
    (void)__fill<_Tp, _Depth + 1>(&__sink, __scalars_of<_Tp>{});
  }
}

// A struct whose numbers are all 1 shows where its padding is. Other types give one zero byte.
template <class _Qualified, unsigned _Depth> __GN_CONSTEXPR auto __sample() {
  using _Tp = typename __bare<_Qualified>::__type;
  constexpr unsigned __code = __code_of<_Tp, _Depth>();
  if constexpr (__code == __k_pointer || __code == __k_array) return __sample<typename __class_of<_Tp>::__inner, _Depth>();
  else if constexpr (__is_sampled<_Tp, _Depth>()) return __fill<_Tp, __max_depth>(nullptr, __scalars_of<_Tp>{});
  else return char(0);
}

// They are bases, because structs nested in each other would double clang's time with each type.
template <unsigned _Position, unsigned _Depth, class _Tp> struct __sample_at {
  alignas(__sample_alignment) decltype(__sample<_Tp, _Depth>()) __value = __sample<_Tp, _Depth>();
};
template <class _Positions, unsigned _Depth, class... _Ts> struct __samples;
template <unsigned... _Is, unsigned _Depth, class... _Ts>
struct __samples<__indices<_Is...>, _Depth, _Ts...> : __sample_at<_Is, _Depth, _Ts>... {};

// The number of types, their words, and then one sample for each.
template <unsigned _Words, class _Samples> struct __report {
  unsigned __words[_Words];
  alignas(__sample_alignment) _Samples __examples;
};

template <unsigned _Depth, class... _Ts> __GN_CONSTEXPR unsigned __write(unsigned* __words) {
  __writer __sink{__words, 0};
  __sink.__put(sizeof...(_Ts));
  (__describe<_Ts, _Depth>(__sink), ...);
  return __sink.__count;
}

template <class... _Ts> struct __list {};

template <unsigned _Depth, class... _Ts> __GN_CONSTEXPR auto __report_on(__list<_Ts...>) {
  using _Samples = __samples<typename __up_to<sizeof...(_Ts)>::__type, _Depth, _Ts...>;
  __report<__write<_Depth, _Ts...>(nullptr), _Samples> __result{};
  __write<_Depth, _Ts...>(__result.__words);
  return __result;
}

template <class _Fn> struct __function;
template <class... _Ts> struct __function<void(_Ts...)> { using __type = __list<_Ts...>; };
#ifdef __cpp_noexcept_function_type
template <class... _Ts> struct __function<void(_Ts...) noexcept> : __function<void(_Ts...)> {};
#endif

// Only named in decltype. Deducing the parameters here would quietly pick `f()` among overloads.
template <class _Fn> __host__ __device__ typename __function<_Fn>::__type __parameters(_Fn*);

// Where this is precompiled, the usual parameters are instantiated once for all cells.
#ifdef __GN_PRECOMPILED
template <class... _Ts> using __and_pointers = __list<_Ts..., _Ts*..., const _Ts*...>;
using __usual = __and_pointers<int, unsigned, unsigned char, float, double, float4>;
using __usual_report = decltype(__report_on<0>(__usual{}));
#endif

}  // namespace __gn_types
