// The operations that CUDA C++ and OpenCL C do alike. `dialects/library.py` explains T.

// Integers wrap. Where NumPy passes a NaN on, so do these.

static T op_add_T(T a, T b) { return (T)((u64)a + (u64)b); }
static T op_subtract_T(T a, T b) { return (T)((u64)a - (u64)b); }
static T op_multiply_T(T a, T b) { return (T)((u64)a * (u64)b); }
static T op_negative_T(T x) { return op_subtract_T(0, x); }
static T op_abs_T(T x) { return x > 0 ? x : op_negative_T(x); }
static T op_maximum_T(T a, T b) { return a > b || a != a ? a : b; }
static T op_minimum_T(T a, T b) { return a < b || a != a ? a : b; }

static T op_pow_T(T x, T y) {
  if ((i64)y < 0 && x != 1 && (i64)x != -1) return 0;
  u64 power = 1, square = x;
  for (u64 n = y; n; n >>= 1, square *= square) power *= n & 1 ? square : 1;
  return (T)power;
}

// SplitMix64's output function.
static u64 scramble(u64 z) {
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9UL;
  z = (z ^ z >> 27) * 0x94d049bb133111ebUL;
  return z ^ z >> 31;
}

// SplitMix64's step is 2^64 over the golden ratio.
static u64 random_bits(i64 key, i64 index) {
  return scramble(scramble(key) + index * 0x9e3779b97f4a7c15UL);
}

static f32 op_random_f32(i64 key, i64 index) {
  return (i32)(random_bits(key, index) >> 40) * 0x1p-24f;
}

static f64 op_random_f64(i64 key, i64 index) {
  return (i64)(random_bits(key, index) >> 11) * 0x1p-53;
}

// The rest is for JavaScript.

static bool op_inside_i32(i32 index, i32 length) { return (u32)index < (u32)length; }
static bool op_inside_i64(i64 index, i32 length) { return (u64)index < (u64)length; }

// Truncates. NaN gives the lowest int, and what is too large the limits above that.
static i32 op_index_T(T x) {
  const i32 limit = x != x ? -2147483647 - 1 : x < 0 ? -2147483647 : 2147483647;
  return x > -0x1p31f && x < 0x1p31f ? (i32)x : limit;
}

static bool op_truth_T(T x) { return x != 0 && x == x; }
static T op_sign_T(T x) { return x > 0 ? (T)1 : x < 0 ? (T)-1 : x; }
static T op_remainder_T(T a, T b) { return a % b; }
static i32 op_shift_left_i32(i32 x, i32 by) { return (i32)((u32)x << (by & 31)); }
static i32 op_shift_right_i32(i32 x, i32 by) { return x >> (by & 31); }
static i64 op_shift_unsigned_i32(i32 x, i32 by) { return (u32)x >> (by & 31); }
static i32 op_imul_i32(i32 a, i32 b) { return (i32)((u32)a * (u32)b); }

// Halves go up.
static T op_round_T(T x) {
  const T up = op_ceil_T(x);
  return up - 0.5f > x ? up - 1 : up;
}

// Small integer powers, and square roots in float64, are exact where they can be.
// 1 to the power of NaN or infinity is NaN.
static T op_power_T(T x, T y) {
  if (sizeof(T) == 8 && y == 0.5f && x > 0) return sqrt(x);
  if (!(y >= 0 && y < 64 && y == floor(y))) return y - y != 0 && fabs(x) == 1 ? (T)NAN : pow(x, y);
  f64 power = 1, square = x;
  for (int n = (int)y; n; n >>= 1, square *= square) power *= n & 1 ? square : 1;
  return (T)power;
}
