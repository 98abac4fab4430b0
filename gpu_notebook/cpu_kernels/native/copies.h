// Copies between boxes of four axes with any strides.

// The `i` in [0, count) for which `start + i * step` is in [0, length).
struct Inside {
  i64 first, end;
  Inside(i64 start, i64 step, i64 count, i64 length) : first(0), end(count) {
    if (start < 0) first = smaller(count, ceil_divide(-start, step));
    if (start + (count - 1) * step >= length) end = larger(first, ceil_divide(length - start, step));
  }
  i64 count() const { return end - first; }
};

template <class T> __attribute__((noinline)) static void fill(T* to, i64 count, T value) {
  constexpr int N = VECTOR_BYTES / sizeof(T);
  i64 i = 0;
  ROLLED for (; i + N <= count; i += N) *(V<T, N>*)(to + i) = value;
  ROLLED for (; i < count; i++) to[i] = value;
}

struct BoxAxis {
  i64 length, to, from;
};

template <int HALF> struct Zip {
  template <class T, T... lanes> struct Of {
    template <class X> INLINE X of(X a, X b) {
      constexpr int N = sizeof...(lanes);
      return __builtin_shufflevector(a, b, (HALF * N / 2 + lanes / 2 + lanes % 2 * N)...);
    }
  };
};

// Integers have `added` added on their way.
template <class To, class From> struct Copier {
  static constexpr int WIDEST = VECTOR_BYTES / sizeof(To);
  To added;

  template <int N> __attribute__((always_inline)) V<To, N> read(const From* from) const {
    V<To, N> x = __builtin_convertvector(*(const V<From, N>*)from, V<To, N>);
    if constexpr (!__is_floating_point(To)) x += added;
    return x;
  }

  // Rows that are contiguous on both sides. The last vector of each overlaps the one before it.
  template <int N> void rows(To* to, const From* from, BoxAxis a, i64 length) const {
    if constexpr (N > 1)
      if (length < N) return rows<N / 2>(to, from, a, length);
    ROLLED for (i64 row = 0; row < a.length; row++, to += a.to, from += a.from) {
      ROLLED for (i64 i = 0; i < length - N; i += N) *(V<To, N>*)(to + i) = read<N>(from + i);
      *(V<To, N>*)(to + length - N) = read<N>(from + length - N);
    }
  }

  // The source is contiguous along `a`, and the target along `b`. The last squares overlap.
  template <int N> void transposed(To* to, const From* from, BoxAxis a, BoxAxis b) const {
    if constexpr (N > 4)
      if (smaller(a.length, b.length) < N) return transposed<N / 2>(to, from, a, b);
    ROLLED for (i64 down = 0; down < a.length; down += N)
      ROLLED for (i64 across = 0; across < b.length; across += N) {
        const i64 i = smaller(down, a.length - N), j = smaller(across, b.length - N);
        V<To, N> x[N], y[N];
        UNROLLED for (int n = 0; n < N; n++) x[n] = read<N>(from + i + (j + n) * b.from);
        UNROLLED for (int stage = 1; stage < N; stage *= 2) {
          UNROLLED for (int n = 0; n < N / 2; n++) {
            y[2 * n] = __make_integer_seq<Zip<0>::Of, int, N>::of(x[n], x[n + N / 2]);
            y[2 * n + 1] = __make_integer_seq<Zip<1>::Of, int, N>::of(x[n], x[n + N / 2]);
          }
          UNROLLED for (int n = 0; n < N; n++) x[n] = y[n];
        }
        UNROLLED for (int n = 0; n < N; n++) *(V<To, N>*)(to + (i + n) * a.to + j) = x[n];
      }
  }

  void plane(To* to, const From* from, BoxAxis a, BoxAxis b) const {
    if (b.to == 1 && b.from == 1) return rows<WIDEST>(to, from, a, b.length);
    if (b.to == 1 && a.from == 1 && smaller(a.length, b.length) >= 4)
      return transposed<(WIDEST < 4 ? 4 : WIDEST > 16 ? 16 : WIDEST)>(to, from, a, b);
    if (b.length < 4 && a.length > b.length) {
      const BoxAxis shorter = b;
      b = a, a = shorter;
    }
    ROLLED for (i64 i = 0; i < a.length; i++, to += a.to, from += a.from)
      _Pragma("clang loop unroll_count(4) vectorize(disable)")
      for (i64 j = 0; j < b.length; j++) to[j * b.to] = read<1>(from + j * b.from)[0];
  }
};

// Orders the axes by the target's strides and joins those that it can. The one before the last
// is where the source is contiguous, if that is anywhere else than the last.
static void simplify(const BoxAxis (&given)[4], BoxAxis (&axes)[4]) {
  BoxAxis sorted[4];
  int count = 0, first = 4;
  ROLLED for (const BoxAxis& axis : given) {
    if (axis.length == 1) continue;
    int at = count++;
    ROLLED for (; at && sorted[at - 1].to > axis.to; at--) sorted[at] = sorted[at - 1];
    sorted[at] = axis;
  }
  for (BoxAxis& axis : axes) axis = {1, 0, 0};
  ROLLED for (int n = 0; n < count; n++) {
    BoxAxis& inner = axes[smaller(first, 3)];
    if (n && sorted[n].to == inner.to * inner.length && sorted[n].from == inner.from * inner.length)
      inner.length *= sorted[n].length;
    else axes[--first] = sorted[n];
  }
  for (int n = 0; n < 2; n++)
    if (const BoxAxis axis = axes[n]; axis.from == 1) axes[n] = axes[2], axes[2] = axis;
}

template <class To, class From>
__attribute__((noinline)) static void copy(To* to, const From* from, const BoxAxis (&given)[4],
                                           i64 added = 0) {
  for (const BoxAxis& axis : given)
    if (axis.length <= 0) return;
  BoxAxis e[4];
  simplify(given, e);
  ROLLED for (i64 i = 0; i < e[0].length; i++)
    ROLLED for (i64 j = 0; j < e[1].length; j++)
      Copier<To, From>{To(added)}.plane(to + i * e[0].to + j * e[1].to,
                                        from + i * e[0].from + j * e[1].from, e[2], e[3]);
}

// A unit is a page of the result.
STAGE(clear)(const Job& job, u8* const* buffers, i64 unit, u8*) {
  fill<u8>(buffers[OUT] + unit * PAGE, smaller<i64>(PAGE, job.cleared - unit * PAGE), 0);
}
