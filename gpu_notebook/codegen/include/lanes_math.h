// The functions of float32 as branch-free vector code. Those of float64 are the kernels' own.
//
// The polynomials are fits: their coefficients are near those of the Taylor series, and how they
// were fitted is not recorded. Each "error" is the largest relative error of the result over the
// stated range, in exact arithmetic; rounding to float32 adds up to 6e-8. On every 4099th float32,
// the largest errors in units in the last place are: exp 0.8, log 0.9, erf 0.9, sin and cos 1.8,
// log1p 2.3, tanh 3.1.

// host.py defines the enum Libm, from its list of the C library's functions.
static void* gn_libm[LIBM_COUNT];
EXPORT void** gn_libm_table() { return gn_libm; }

template <class T, int L> INLINE V<T, L> libm(Libm function, V<T, L> x) {
  for (int lane = 0; lane < L; lane++) x[lane] = ((f64 (*)(f64))gn_libm[function])(x[lane]);
  return x;
}
template <class T, int L> INLINE V<T, L> libm(Libm function, V<T, L> x, V<T, L> y) {
  for (int lane = 0; lane < L; lane++)
    x[lane] = ((f64 (*)(f64, f64))gn_libm[function])(x[lane], y[lane]);
  return x;
}

template <int L> using F = V<f32, L>;
template <int L> using D = V<f64, L>;

// Horner's rule, from the constant term upwards.
template <class X, class T> INLINE X polynomial(X, T last) { return X(last); }
template <class X, class T, class... Rest> INLINE X polynomial(X x, T term, Rest... rest) {
  return polynomial(x, rest...) * x + term;
}

// These keep a NaN.
template <class X, class T> INLINE X at_most(X x, T limit) { return X(limit) < x ? X(limit) : x; }
template <class X, class T> INLINE X at_least(X x, T limit) { return X(limit) > x ? X(limit) : x; }
template <int L> INLINE F<L> times_sign(F<L> size, F<L> x) {
  return bits<f32>(bits<u32>(size) ^ (bits<u32>(x) & 0x80000000));
}

// Adding this rounds a small number to an integer, and leaves that in the sum's low bits.
constexpr f32 ROUNDER = 0x1.8p23f;
constexpr f32 LOG2_E = 1.442695f;
constexpr f32 LN2_HIGH = 0.693359375f, LN2_LOW = -2.1219444e-4f;  // n * LN2_HIGH is exact.
template <int L> INLINE F<L> two_to_the(V<u32, L> n) { return bits<f32>((n << 23) + 0x3f800000); }

// (2^r - 1) / r on [-1/2, 1/2]. Error 1.9e-8.
template <int L> INLINE F<L> exp2_slope(F<L> r) {
  return polynomial(r, 0.6931472f, 0.24022648f, 0.0555036f, 0.009618506f, 0.0013390806f,
                    0.00015326461f);
}

// 2^n e^r, with r in [-ln 2 / 2, ln 2 / 2]. Error 3.4e-9. Beyond the limits it is 0 or infinite.
template <int L> INLINE F<L> op_exp(F<L> x) {
  x = at_most(at_least(x, -105.0f), 89.0f);
  F<L> rounded = x * LOG2_E + ROUNDER, n = rounded - ROUNDER;
  F<L> r = n * -LN2_LOW + (n * -LN2_HIGH + x);
  F<L> power = polynomial(r, 1.0f, 1.0f, 0.49999994f, 0.16666517f, 0.041668285f, 0.00836925f,
                          0.0013820468f);
  V<u32, L> half = bits<u32>(rounded) >> 1;  // Two factors reach denormals and infinity.
  return power * two_to_the(half) * two_to_the(bits<u32>(rounded) - half);
}

// 2^t - 1, for t in [-126, 127].
template <int L> INLINE F<L> exp2_minus_one(F<L> t) {
  F<L> rounded = t + ROUNDER, r = t - (rounded - ROUNDER), scale = two_to_the(bits<u32>(rounded));
  return exp2_slope(r) * r * scale + (scale - 1.0f);
}

template <int L> INLINE F<L> op_tanh(F<L> x) {
  F<L> grown = exp2_minus_one(at_most(op_abs(x), 10.0f) * (2 * LOG2_E));
  return times_sign(grown / (grown + 2.0f), x);
}

// Up to 1, from erf(x) / x - 1 in x^2: error 1.5e-9. Then from log2 erfc on [1, 4]: error 1.9e-8.
template <int L> INLINE F<L> op_erf(F<L> x) {
  F<L> size = op_abs(x);
  F<L> near = polynomial(x * x, 0.12837917f, -0.3761263f, 0.11283618f, -0.026855126f, 0.005190734f,
                         -0.00080307614f, 7.920368e-05f);
  F<L> log2_erfc = polynomial(at_most(size, 4.0f) - 1.0f, -2.6684167f, -3.807215f, -1.216503f,
                              -0.059225854f, 0.013057148f, -0.0016708013f);
  return times_sign(size > 1.0f ? -exp2_minus_one(log2_erfc) : near * size + size, x);
}

// n ln 2 + log(1 + f). Error 4.2e-9.
template <int L> INLINE F<L> op_log(F<L> x) {
  auto is_tiny = x < 0x1p-126f;
  V<u32, L> pattern = bits<u32>(is_tiny ? x * 0x1p23f : x);
  V<i32, L> shift = bits<i32>(pattern - 0x3f3504f3) >> 23;  // Leaves 1 + f in [0.707, 1.414).
  F<L> n = cast<f32>(shift - (is_tiny & 23)), f = bits<f32>(pattern - (bits<u32>(shift) << 23)) - 1;
  F<L> rest = polynomial(f, -0.49999988f, 0.33333325f, -0.2500161f, 0.20002013f, -0.1660843f,
                         0.14180596f, -0.132475f, 0.12914729f, -0.0762317f);
  F<L> value = n * LN2_HIGH + (n * LN2_LOW + (rest * (f * f) + f));
  return x > 0.0f ? (x < INFINITY ? value : x) : (x == 0.0f ? F<L>(-INFINITY) : F<L>(NAN));
}

// The ratio undoes the rounding of 1 + x.
template <int L> INLINE F<L> op_log1p(F<L> x) {
  F<L> sum = x + 1.0f;
  return sum == 1.0f || x == INFINITY ? x : op_log(sum) * (x / (sum - 1.0f));
}

// sin(x + QUARTERS * pi / 2). It takes off n times pi / 2, in two parts, and leaves r in
// [-pi / 4, pi / 4]. Errors: 4.7e-9 for the sine of r, and 1.5e-10 for the cosine.
template <int QUARTERS, int L> INLINE F<L> sine(F<L> x) {
  if (__builtin_expect(__builtin_reduce_or(cast<bool>(op_abs(x) > 1e5f)), 0))
    return cast<f32>(libm(QUARTERS ? COS : SIN, cast<f64>(x)));
  F<L> rounded = x * 0.63661975f + ROUNDER;
  D<L> n = cast<f64>(rounded - ROUNDER);
  F<L> r = cast<f32>(cast<f64>(x) - n * 1.5707963267341256 - n * 6.077100506506192e-11), z = r * r;
  F<L> odd = r * (polynomial(z, -0.16666654f, 0.008332096f, -0.00019505627f) * z + 1.0f);
  F<L> even = polynomial(z, 1.0f, -0.5f, 0.04166664f, -0.001388713f, 2.441208e-05f);
  V<u32, L> quarters = bits<u32>(rounded) + QUARTERS;
  return times_sign((quarters & 1) != 0 ? even : odd, bits<f32>(quarters << 30));
}
template <int L> INLINE F<L> op_sin(F<L> x) { return sine<0>(x); }
template <int L> INLINE F<L> op_cos(F<L> x) { return sine<1>(x); }

// host.py puts the header's text here.
#define __GN_FN INLINE
#pragma clang fp contract(off)
template <int L> struct Doubles {
  using _Real = D<L>;
  using _Bits = V<u64, L>;
#include <prelude/math_double.h>
};
#pragma clang fp contract(on)

template <class Result, class... Arguments>
INLINE auto or_libm(Libm function, Result result, Arguments... arguments) {
  auto values = result.__value;
  if (__builtin_expect(__builtin_reduce_and(cast<bool>(result.__is_valid)), 1)) return values;
  for (int lane = 0; lane < __builtin_vectorelements(values); lane++)
    if (!result.__is_valid[lane]) values[lane] = libm(function, V<f64, 1>(arguments[lane])...)[0];
  return values;
}

// They need fused multiply-adds.
#if defined(__FMA__) || defined(__aarch64__)
#define OF_DOUBLES(name, NAME, ...) or_libm(NAME, Doubles<L>::__##name(__VA_ARGS__), __VA_ARGS__)
#else
#define OF_DOUBLES(name, NAME, ...) libm(NAME, __VA_ARGS__)
#endif
template <int L> INLINE D<L> op_exp(D<L> x) { return OF_DOUBLES(exp, EXP, x); }
template <int L> INLINE D<L> op_tanh(D<L> x) { return OF_DOUBLES(tanh, TANH, x); }
template <int L> INLINE D<L> op_erf(D<L> x) { return OF_DOUBLES(erf, ERF, x); }
template <int L> INLINE D<L> op_log(D<L> x) { return OF_DOUBLES(log, LOG, x); }
template <int L> INLINE D<L> op_log1p(D<L> x) { return OF_DOUBLES(log1p, LOG1P, x); }
template <int L> INLINE D<L> op_sin(D<L> x) { return OF_DOUBLES(sin, SIN, x); }
template <int L> INLINE D<L> op_cos(D<L> x) { return OF_DOUBLES(cos, COS, x); }

template <class T, int L> INLINE V<T, L> op_pow(V<T, L> x, V<T, L> y) {
  if constexpr (is_float<T>) return cast<T>(OF_DOUBLES(pow, POW, cast<f64>(x), cast<f64>(y)));
  for (int lane = 0; lane < L; lane++) {
    u64 power = 1, square = x[lane];
    for (u64 n = y[lane]; n; n >>= 1, square *= square) power *= n & 1 ? square : 1;
    x[lane] = y[lane] < 0 && x[lane] != 1 && x[lane] != -1 ? 0 : power;
  }
  return x;
}
