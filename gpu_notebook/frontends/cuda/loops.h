// The kernels that apply a user's scalar function to arrays. It follows traits.h.
//
// Tape files name their instances, so their template and kernel parameters must stay as they are.

namespace __gn_ufunc {

template <class _Tp> struct __value { using __type = _Tp; };
template <class _Tp> struct __value<const _Tp&> : __value<_Tp> {};
template <class _Tp> struct __value<const _Tp> : __value<_Tp> {};
template <class _Tp> using __value_of = typename __value<_Tp>::__type;

// Only named in decltype: the result's type, and then the parameters'.
template <class _Rp, class... _Ps>
__host__ __device__ ::__gn_types::__list<__value_of<_Rp>, __value_of<_Ps>...> __types(_Rp (*)(_Ps...));

// Tells the user's `max` from the library's.
template <class... _Ps> struct __taking {
  template <class _Rp> using __pointer = _Rp (*)(_Ps...);
  template <class _Rp> static __GN_CONSTEXPR __pointer<_Rp> __pick(_Rp (*__f)(_Ps...)) { return __f; }
};

template <class _Tp> __device__ inline bool __is_nan(_Tp) { return false; }
__device__ inline bool __is_nan(float __x) { return __x != __x; }
__device__ inline bool __is_nan(double __x) { return __x != __x; }

template <auto _Fn, bool _KeepsNan, class _Out, class _Rp, class... _Ps, class... _Ts>
__device__ inline _Out __call(_Rp (*)(_Ps...), _Ts... __xs) {
  if constexpr (_KeepsNan) {
    if ((false | ... | __is_nan(__xs))) return __int_as_float(0x7fc00000);
  }
  return static_cast<_Out>(_Fn(static_cast<__value_of<_Ps>>(__xs)...));
}

// Each operand is an array as long as the result or, where its pointer is null, a number.
template <auto _Fn, bool _KeepsNan, class _Out, class... _Ts>
__global__ void __flat(_Out* __result, int __count, const _Ts*... __arrays, _Ts... __numbers) {
  const int __i = blockIdx.x * blockDim.x + threadIdx.x;
  if (__i < __count)
    __result[__i] = __call<_Fn, _KeepsNan, _Out>(decltype(_Fn)(), (__arrays ? __arrays[__i] : __numbers)...);
}

template <class _Index, unsigned _Count> struct __table { _Index __at[_Count]; };

template <auto _Fn, bool _KeepsNan, class _Out, class... _Ts> struct __gather {
  template <class _Index, unsigned... _Is>
  static __device__ _Out __at(::__gn_types::__indices<_Is...>, const _Index* __offsets,
                              const _Ts*... __arrays, _Ts... __numbers) {
    return __call<_Fn, _KeepsNan, _Out>(
        decltype(_Fn)(), (__arrays ? __arrays[__offsets[_Is]] : __numbers)...);
  }
};

// The layout is a row for each axis: its length, and then each operand's stride.
template <auto _Fn, bool _KeepsNan, class _Out, class _Index, unsigned _Rank, class... _Ts>
__global__ void __strided(_Out* __result, _Index __count,
                          __table<_Index, _Rank * (1 + sizeof...(_Ts))> __layout,
                          const _Ts*... __arrays, _Ts... __numbers) {
  constexpr unsigned __operands = sizeof...(_Ts);
  const _Index __i = _Index(blockIdx.x) * blockDim.x + threadIdx.x;
  if (__i >= __count) return;
  _Index __offsets[__operands] = {}, __rest = __i;
#pragma unroll
  for (int __axis = _Rank - 1; __axis >= 0; __axis--) {
    const _Index* __row = __layout.__at + __axis * (1 + __operands);
    const _Index __outer = __axis ? __rest / __row[0] : 0, __place = __rest - __outer * __row[0];
#pragma unroll
    for (unsigned __k = 0; __k < __operands; __k++) __offsets[__k] += __place * __row[1 + __k];
    __rest = __outer;
  }
  using __each = typename ::__gn_types::__up_to<__operands>::__type;
  __result[__i] = __gather<_Fn, _KeepsNan, _Out, _Ts...>::__at(__each{}, __offsets, __arrays..., __numbers...);
}

}  // namespace __gn_ufunc
