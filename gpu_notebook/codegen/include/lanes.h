// Vectors of L lanes, of which the first N are in use, for generated host code.
// `host.prelude` names the types, such as f32, and puts host.h before this.

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define EACH(N) _Pragma("unroll") for (int lane = 0; lane < N; lane++)

template <class T> constexpr bool is_float = __is_floating_point(T);
INLINE i64 smaller(i64 a, i64 b) { return a < b ? a : b; }
template <class T, int L> INLINE V<T, L> splat(T value) { return V<T, L>(value); }
template <class U, class T, int L> INLINE V<U, L> cast(V<T, L> x) {
  return __builtin_convertvector(x, V<U, L>);
}
template <class U, class T, int L> INLINE V<U, L> bits(V<T, L> x) { return (V<U, L>)x; }

template <class T, T... lanes> struct Lanes {
  static constexpr V<i64, sizeof...(lanes)> numbers = {lanes...};
};
template <int L> INLINE V<i64, L> iota() { return __make_integer_seq<Lanes, i64, L>::numbers; }
template <int N, int L> INLINE V<bool, L> first() { return cast<bool>(iota<L>() < N); }

// Memory. A bool is a byte there, and a bit in a vector.

template <int L, int N, i64 STRIDE, class T> INLINE V<T, L> load(const T* p) {
  V<T, L> x = T(0);
  if constexpr (__is_same(T, bool)) x = cast<bool>(load<L, N, STRIDE>((const u8*)p));
  else if constexpr (STRIDE == 0 || N == 1) x = *p;
  else if constexpr (STRIDE == 1 && N == L) __builtin_memcpy(&x, p, sizeof x);
  else if constexpr (STRIDE == 1) x = __builtin_masked_load(first<N, L>(), p, x);
  else EACH(N) x[lane] = p[lane * STRIDE];
  return x;
}

template <int L, int N, i64 STRIDE, class T> INLINE void store(T* p, V<T, L> x) {
  if constexpr (__is_same(T, bool)) store<L, N, STRIDE>((u8*)p, cast<u8>(x));
  else if constexpr (STRIDE == 0 || N == 1) *p = x[0];
  else if constexpr (STRIDE == 1 && N == L) __builtin_memcpy(p, &x, sizeof x);
  else if constexpr (STRIDE == 1 && N > 4) __builtin_masked_store(first<N, L>(), x, p);
  else EACH(N) p[lane * STRIDE] = x[lane];
}

template <int L, class T> INLINE void prefetch(const T* p) {
  constexpr int LINE = 64, AHEAD = 2048;  // Bytes. Far enough to arrive in time, and still in L1.
  EACH(int(L * sizeof(T) + LINE - 1) / LINE) __builtin_prefetch((const u8*)p + AHEAD + LINE * lane);
}

// An index is the same in all lanes unless the axis that it picks from is the last.
template <int L, int N, i64 STRIDE, class T> INLINE V<T, L> load(const T* p, V<i64, L> index) {
  V<T, L> x = T(0);
  if constexpr (__is_same(T, bool)) x = cast<bool>(load<L, N, STRIDE>((const u8*)p, index));
  else if constexpr (STRIDE != 0) x = load<L, N, STRIDE>(p + index[0]);
  else EACH(N) x[lane] = p[index[lane]];
  return x;
}

template <int L, int N, i64 STRIDE, class T> INLINE void add_to(T* p, V<T, L> x, V<i64, L> index) {
  if constexpr (STRIDE != 0) store<L, N, STRIDE>(p + index[0], load<L, N, STRIDE>(p + index[0]) + x);
  else EACH(N) p[index[lane]] += x[lane];
}

template <int N, int L>
INLINE V<i64, L> check(V<i64, L> index, i64 lowest, i64 length, i64* fault, i64 site) {
  V<bool, L> bad = cast<bool>(index < lowest || index >= length);
  if (__builtin_reduce_or(bad & first<N, L>())) {
    EACH(N) if (bad[lane]) fault[0] = site, fault[1] = index[lane];
  }
  return bad ? splat<i64, L>(0) : index < 0 ? index + length : index;
}

// Operations. Where NumPy passes a NaN on, so do these.

template <class T, int L> INLINE V<T, L> op_copy(V<T, L> x) { return x; }
template <class T, int L> INLINE V<T, L> op_negative(V<T, L> x) { return -x; }
template <class T, int L> INLINE V<T, L> op_abs(V<T, L> x) {
  if constexpr (__is_unsigned(T)) return x;
  else return __builtin_elementwise_abs(x);
}
template <class T, int L> INLINE V<T, L> op_maximum(V<T, L> a, V<T, L> b) {
  return a != a ? a : a > b ? a : b;
}
template <class T, int L> INLINE V<T, L> op_minimum(V<T, L> a, V<T, L> b) {
  return a != a ? a : a < b ? a : b;
}

// A float saturates at the limits of int32 or int64, and NaN gives 0. Integers wrap.
template <class U, class T, int L> INLINE V<U, L> op_astype(V<T, L> x) {
  if constexpr (!is_float<T> || is_float<U> || __is_same(U, bool)) {
    return cast<U>(x);
  } else if constexpr (sizeof(U) < 4) {
    return cast<U>(op_astype<i32>(x));
  } else {
    constexpr U highest = sizeof(U) == 8 ? __LONG_LONG_MAX__ : __INT_MAX__, lowest = -highest - 1;
    constexpr T limit = -T(lowest);
    V<U, L> integer = cast<U>(op_abs(x) < limit ? x : splat<T, L>(0));
    integer = cast<bool>(x >= limit) ? splat<U, L>(highest) : integer;
    return cast<bool>(x <= -limit) ? splat<U, L>(lowest) : integer;
  }
}

// SplitMix64's output function.
template <int L> INLINE V<u64, L> scramble(V<u64, L> z) {
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}
template <class U, int L> INLINE V<U, L> op_random(V<i64, L> key, V<i64, L> index) {
  V<u64, L> z = scramble(scramble(bits<u64>(key)) + bits<u64>(index) * 0x9e3779b97f4a7c15);
  if constexpr (sizeof(U) == 4) return cast<U>(cast<i32>(z >> 40)) * 0x1p-24f;
  else return cast<U>(bits<i64>(z >> 11)) * 0x1p-53;
}

// Combines all lanes, and gives each the result.
template <int STEP, class T, T... lanes> struct Swap {
  template <class X> INLINE X of(X x) { return __builtin_shufflevector(x, x, (lanes ^ STEP)...); }
};
template <int STEP> struct Swaps {
  template <class T, T... lanes> using type = Swap<STEP, T, lanes...>;
};
template <int STEP, class T, int L, class Combine> INLINE V<T, L> across(V<T, L> x, Combine combine) {
  if constexpr (STEP == 0) {
    return splat<T, L>(x[0]);
  } else {
    using Other = __make_integer_seq<Swaps<STEP>::template type, int, L>;
    return across<STEP / 2>(combine(x, Other::of(x)), combine);
  }
}
template <class T, int L> INLINE V<T, L> add_across(V<T, L> x) {
  return across<L / 2>(x, [](V<T, L> a, V<T, L> b) { return a + b; });
}
// One test for NaN is quicker than one at each step.
#define EXTREME(name, beats)                                                             \
  template <class T, int L> INLINE V<T, L> name##_across(V<T, L> x) {                    \
    if constexpr (is_float<T>)                                                           \
      if (__builtin_expect(__builtin_reduce_or(cast<bool>(x != x)), 0)) return T(NAN);   \
    return across<L / 2>(x, [](V<T, L> a, V<T, L> b) -> V<T, L> { return a beats b ? a : b; }); \
  }
EXTREME(maximum, >)
EXTREME(minimum, <)
