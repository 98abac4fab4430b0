// What OpenCL C does in its own way. The rest is in scalars.h.

// PoCL's give anything at all for a NaN that is known when it compiles.
static T op_floor_T(T x) { return x == x ? floor(x) : x; }
static T op_ceil_T(T x) { return x == x ? ceil(x) : x; }
static T op_trunc_T(T x) { return x == x ? trunc(x) : x; }
static T op_exp_T(T x) { return x == x ? exp(x) : x; }
static T op_expm1_T(T x) { return x == x ? expm1(x) : x; }
static T op_sinh_T(T x) { return x == x ? sinh(x) : x; }

// PoCL's never reaches 1.
static float op_tanh_f32(float x) { return fabs(x) > 9 ? copysign(1.0f, x) : x == x ? tanh(x) : x; }
static double op_tanh_f64(double x) { return fabs(x) > 19 ? copysign(1.0, x) : tanh(x); }

// Saturates, and NaN gives 0.
static int i32_from_T(T x) {
  return fabs(x) < 0x1p31f ? (int)x : x != x ? 0 : x < 0 ? INT_MIN : INT_MAX;
}

// Saturates, and NaN gives 0.
static long i64_from_T(T x) {
  return fabs(x) < 0x1p63f ? (long)x : x != x ? 0 : x < 0 ? LONG_MIN : LONG_MAX;
}

static bool atomic_claim(__global long* place, int value) {
  return atomic_cmpxchg((volatile __global int*)place, 0, value) == 0;
}

static void atomic_minimum(__global long* place, int value) {
  atomic_min((volatile __global uint*)place, (uint)value);
}

static void add_to_f32(__global float* total, float x) {
  volatile __global uint* place = (volatile __global uint*)total;
  uint old = *place, seen;
  while ((seen = atomic_cmpxchg(place, old, as_uint(as_float(old) + x))) != old) old = seen;
}

static void add_to_f64(__global double* total, double x) {
  volatile __global ulong* place = (volatile __global ulong*)total;
  ulong old = *place, seen;
  while ((seen = atom_cmpxchg(place, old, as_ulong(as_double(old) + x))) != old) old = seen;
}

// The rest is for JavaScript.

// The product of two numbers that are each a float and its error.
static float2 pair_product(float2 a, float2 b) {
  const float high = a.x * b.x, low = fma(a.x, b.x, -high) + (a.x * b.y + a.y * b.x);
  const float sum = high + low;
  return high != 0 && isfinite(sum) ? (float2)(sum, low - (sum - high)) : (float2)(high, 0);
}

// As op_power_T, for adapters without float64 too.
static float op_power_f32(float x, float y) {
  if (!(y >= 0 && y < 64 && y == floor(y))) return y - y != 0 && fabs(x) == 1 ? NAN : pow(x, y);
  float2 power = (float2)(1, 0), square = (float2)(x, 0);
  for (int n = (int)y; n; n >>= 1, square = pair_product(square, square))
    if (n & 1) power = pair_product(power, square);
  return power.x;
}

// The low 32 bits of the integer part; 0 for NaN and infinity.
static int op_wrap_T(T x) {
  if (!isfinite(x)) return 0;
  const T size = trunc(fabs(x)), low = size - floor(size * 0x1p-32f) * 0x1p32f;
  const uint bits = (uint)low;
  return (int)(x < 0 ? 0 - bits : bits);
}

static int op_clz32_i32(int x) { return clz(x); }
