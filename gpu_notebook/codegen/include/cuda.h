// What CUDA C++ does in its own way. The rest is in scalars.h.

// Saturates, and NaN gives 0.
static i32 i32_from_f32(f32 x) { return x != x ? 0 : __float2int_rz(x); }
static i32 i32_from_f64(f64 x) { return x != x ? 0 : __double2int_rz(x); }
static i64 i64_from_T(T x) { return x != x ? 0 : __double2ll_rz(x); }

static bool atomic_claim(i64* place, i32 value) { return atomicCAS((u64*)place, 0ull, (u64)value) == 0; }
static void atomic_minimum(i64* place, i32 value) { atomicMin((u64*)place, (u64)value); }
static void add_to_f32(f32* total, f32 x) { atomicAdd(total, x); }

static void add_to_f64(f64* total, f64 x) {
#if __CUDA_ARCH__ >= 600
  atomicAdd(total, x);
#else  // Older GPUs have no atomicAdd of 64-bit floats.
  for (u64 seen = 0;;) {
    const u64 guess = seen;
    seen = atomicCAS((u64*)total, guess, (u64)__double_as_longlong(__longlong_as_double(guess) + x));
    if (seen == guess) return;
  }
#endif
}

static f32 fused(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
static f64 fused(f64 a, f64 b, f64 c) { return fma(a, b, c); }
static i32 fused(i32 a, i32 b, i32 c) { return op_add_i32(op_multiply_i32(a, b), c); }

template <class T> static Four<T> multiply_add(Four<T> sum, T a, Four<T> b) {
  return {fused(a, b[0], sum[0]), fused(a, b[1], sum[1]), fused(a, b[2], sum[2]), fused(a, b[3], sum[3])};
}

// The rest is for JavaScript.

static f32 read_at(const f32* array, bool is_inside, u32 place) {
  return is_inside ? array[(i32)place] : __int_as_float(0x7fc00000);  // NaN
}
template <class T> static T read_at(const T* array, bool is_inside, u32 place) {
  return is_inside ? array[(i32)place] : 0;
}
template <class T, class Index, class... Rest> static T read_at(
    const T* array, bool is_inside, u32 place, Index index, i32 length, Rest... rest) {
  is_inside &= sizeof(Index) == 8 ? op_inside_i64(index, length) : op_inside_i32(index, length);
  return read_at(array, is_inside, place * length + (u32)index, rest...);
}

// Takes an index and a length for each axis.
template <class T, class... Axes> static T op_read(const T* array, Axes... axes) {
  return read_at(array, true, 0, axes...);
}

static T op_ceil_T(T x) { return ceil(x); }

// The low 32 bits of the integer part; 0 for NaN and infinity.
static i32 op_wrap_f64(f64 x) {
  const f64 integer = trunc(x), low = integer - floor(integer * 0x1p-32) * 0x1p32;
  return low == low ? (i32)(low < 0x1p31 ? low : low - 0x1p32) : 0;
}

static i32 op_clz32_i32(i32 x) { return __clz(x); }
