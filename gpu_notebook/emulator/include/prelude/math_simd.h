// The common float functions, as straight-line code that vectorises.
//
// The polynomials are minimax fits of the stated forms and intervals; the program that fitted them
// was not kept. Each error is the largest relative one, in extended precision at 200,000 points.
// Each figure in ulps is the whole function's, at every 509th float, against double precision.
// Explicit fused multiply-adds keep the results from depending on the CPU.
// codegen/include/lanes_math.h has some of the same fits, evaluated in its own way.
#pragma once

// Horner's rule, from the constant term upwards. Macros leave the inliner nothing to do.
#define __GN_FMA __builtin_elementwise_fma
#define __GN_POLY2(__x, __c, __last) __GN_FMA(__last, __x, __c)
#define __GN_POLY3(__x, __c, ...) __GN_FMA(__GN_POLY2(__x, __VA_ARGS__), __x, __c)
#define __GN_POLY4(__x, __c, ...) __GN_FMA(__GN_POLY3(__x, __VA_ARGS__), __x, __c)
#define __GN_POLY5(__x, __c, ...) __GN_FMA(__GN_POLY4(__x, __VA_ARGS__), __x, __c)
#define __GN_POLY6(__x, __c, ...) __GN_FMA(__GN_POLY5(__x, __VA_ARGS__), __x, __c)
#define __GN_POLY7(__x, __c, ...) __GN_FMA(__GN_POLY6(__x, __VA_ARGS__), __x, __c)
#define __GN_POLY8(__x, __c, ...) __GN_FMA(__GN_POLY7(__x, __VA_ARGS__), __x, __c)
#define __GN_POLY9(__x, __c, ...) __GN_FMA(__GN_POLY8(__x, __VA_ARGS__), __x, __c)

// Adding one of these rounds a small number to an integer and leaves it in the sum's low bits.
#define __GN_ROUNDER_F 0x1.8p23f
#define __GN_ROUNDER 0x1.8p52
#define __GN_ONE_BITS 0x3f800000  // Of 1.0f.

// A float nearest to a constant, and as _REST what that leaves of it.
#define __GN_LN2 0.6931472f
#define __GN_LN2_REST -1.9046542e-09f
#define __GN_LOG2_E 1.442695f
#define __GN_LOG2_E_REST 1.925963e-08f

// Unlike fmin and fmax, this keeps a NaN.
template <class _Tp> __GN_FN _Tp __gn_clamp(_Tp __x, _Tp __low, _Tp __high) {
  __x = __x < __low ? __low : __x;
  return __x > __high ? __high : __x;
}

// __x * 2^n, where __rounded is n + __GN_ROUNDER_F. Two factors reach denormals and overflow.
__GN_FN float __gn_scale(float __x, float __rounded) {
  unsigned __bits = __GN_BITS(unsigned, __rounded), __first = __bits >> 1 << 23;
  return __x * __GN_BITS(float, __first + __GN_ONE_BITS) *
         __GN_BITS(float, (__bits << 23) - __first + __GN_ONE_BITS);
}

// 2^__r on [-1/2, 1/2], with an error of 3.0e-9.
__GN_FN float __gn_exp2_reduced(float __r) {
  return __GN_POLY7(__r, 1.0f, 0.6931472f, 0.24022648f, 0.0555036f, 0.009618506f, 0.0013390806f,
                    0.00015326461f);
}

// 2^__x for __x in [-126, 127].
__GN_FN float __gn_exp2_normal(float __x) {
  float __rounded = __x + __GN_ROUNDER_F;
  float __power = __gn_exp2_reduced(__x - (__rounded - __GN_ROUNDER_F));
  return __power * __GN_BITS(float, (__GN_BITS(unsigned, __rounded) << 23) + __GN_ONE_BITS);
}

__GN_FN float exp2f(float __x) {  // 0.77 ulps
  __x = __gn_clamp(__x, -152.0f, 129.0f);  // Past these the result is zero or infinite anyway.
  float __rounded = __x + __GN_ROUNDER_F;
  return __gn_scale(__gn_exp2_reduced(__x - (__rounded - __GN_ROUNDER_F)), __rounded);
}

__GN_FN float expf(float __x) {  // 0.86 ulps
  __x = __gn_clamp(__x, -105.0f, 89.0f);
  float __rounded = __GN_FMA(__x, __GN_LOG2_E, __GN_ROUNDER_F), __n = __rounded - __GN_ROUNDER_F;
  float __r = __GN_FMA(__n, -__GN_LN2_REST, __GN_FMA(__n, -__GN_LN2, __x));
  float __power = __GN_POLY7(__r, 1.0f, 1.0f, 0.49999994f, 0.16666517f, 0.041668285f, 0.00836925f,
                             0.0013820468f);  // e^__r for |__r| <= log(2) / 2: error 3.4e-9
  return __gn_scale(__power, __rounded);
}

// 2^__x with an error of 4.7e-11 and then rounded, so that a result that a float can hold is exact.
__GN_FN float __gn_exp2_wide(double __x) {
  __x = __gn_clamp(__x, -200.0, 200.0);
  double __rounded = __x + __GN_ROUNDER, __r = __x - (__rounded - __GN_ROUNDER);
  double __power = __GN_POLY8(__r, 1.0, 0.6931471807045325, 0.2402265106656196, 0.05550410365990371,
                              0.009618038131961016, 0.0013333935056344202, 0.00015466756344105755,
                              1.519615638157409e-05);
  return __power * __GN_BITS(double, (__GN_BITS(uint64_t, __rounded) + 1023) << 52);
}

// 0.51 ulps. The factor is log2(10).
__GN_FN float exp10f(float __x) { return __gn_exp2_wide(__x * 3.321928094887362); }

// A positive number as 2^__exponent * (1 + __f), where log(1 + __f) is __f + __rest: error 4.2e-9.
struct __gn_logarithm {
  float __exponent, __f, __rest;

  __GN_FN __gn_logarithm(float __x) {
    bool __denormal = __x < FLT_MIN;
    unsigned __bits = __GN_BITS(unsigned, __x * (__denormal ? 0x1p23f : 1.0f));
    int __shift = (int)(__bits - 0x3f3504f3) >> 23;  // leaves 1 + __f in [sqrt(1/2), sqrt(2))
    __exponent = __shift - (__denormal ? 23 : 0);
    __f = __GN_BITS(float, __bits - ((unsigned)__shift << 23)) - 1;
    __rest = __f *
             __GN_POLY9(__f, -0.49999988f, 0.33333325f, -0.2500161f, 0.20002013f, -0.1660843f,
                        0.14180596f, -0.132475f, 0.12914729f, -0.0762317f) *
             __f;
  }
};

// __value if __x is positive and finite, or else the logarithm of __x in any base.
__GN_FN float __gn_log_or_limit(float __x, float __value) {
  float __limit = __x == 0 ? -INFINITY : NAN;
  __value = __x < INFINITY ? __value : __x;
  return __x > 0 ? __value : __limit;
}

__GN_FN float logf(float __x) {  // 0.83 ulps
  __gn_logarithm __l(__x);
  float __small = __GN_FMA(__l.__exponent, __GN_LN2_REST, __l.__rest) + __l.__f;
  return __gn_log_or_limit(__x, __GN_FMA(__l.__exponent, __GN_LN2, __small));
}

__GN_FN float log2f(float __x) {  // 0.95 ulps
  __gn_logarithm __l(__x);
  float __small = __GN_FMA(__l.__rest, __GN_LOG2_E, __l.__f * __GN_LOG2_E_REST);
  return __gn_log_or_limit(__x, __GN_FMA(__l.__f, __GN_LOG2_E, __small) + __l.__exponent);
}

__GN_FN float log10f(float __x) {  // 1.2 ulps. It uses log10(e), and log10(2) in two parts.
  __gn_logarithm __l(__x);
  float __small = __GN_FMA(__l.__rest, 0.4342945f, __l.__exponent * -1.4320989e-08f);
  __small = __GN_FMA(__l.__f, 0.4342945f, __small);
  return __gn_log_or_limit(__x, __GN_FMA(__l.__exponent, 0.30103f, __small));
}

// log2 of a positive, finite float, as an odd polynomial in (m - 1) / (m + 1): error 4.2e-12.
__GN_FN double __gn_log2_wide(float __x) {
  uint64_t __bits = __GN_BITS(uint64_t, (double)__x);
  int __exponent = (int)((unsigned)(__bits >> 32) - 0x3fe6a09e) >> 20;  // as __shift above
  double __m = __GN_BITS(double, __bits - ((uint64_t)__exponent << 52));
  double __s = (__m - 1) / (__m + 1), __z = __s * __s;
  double __series = __GN_POLY5(__z, 2.8853900817901463, 0.9617966732763226, 0.5770835960619095,
                               0.4116721171877718, 0.34074030685127543);
  return __GN_FMA(__s, __series, (double)__exponent);
}

// The exponent is mostly a literal, and then the optimiser keeps only one of these.
#define __GN_SIMPLE_POWERS(_Tp, __f)                                                        \
  __GN_FN bool __gn_is_simple_power(_Tp __y) {                                              \
    return (__y == 2) | (__y == 3) | (__y == 0.5f) | (__y == 1.5f);                         \
  }                                                                                         \
  __GN_FN _Tp __gn_simple_power(_Tp __x, _Tp __y) {                                         \
    _Tp __size = fabs##__f(__x), __root = sqrt##__f(__x), __square = __x * __x;             \
    __root = (__x == 0) | (__x == -INFINITY) ? __size : __root;                             \
    _Tp __power = __y >= 2 ? __square : __root, __factor = __y >= 2 ? __x : __size;         \
    return (__y == 3) | (__y == 1.5f) ? __power * __factor : __power;                       \
  }
__GN_SIMPLE_POWERS(float, f)
__GN_SIMPLE_POWERS(double, )

__GN_FN float __gn_powf(float __x, float __y) {
  if (__gn_is_simple_power(__y)) return __gn_simple_power(__x, __y);
  float __size = fabsf(__x);
  double __log = __gn_log2_wide(__size), __limit = __size == 0 ? -INFINITY : __size;
  __log = (__size > 0) & (__size < INFINITY) ? __log : __limit;
  float __power = __gn_exp2_wide(__log * __y);
  __power = (__y == 0) | ((__size == 1) & (__y == __y)) | (__x == 1) ? 1 : __power;
  bool __integer = truncf(__y) == __y, __odd = __integer & (truncf(__y / 2) != __y / 2);
  __power = __odd ? copysignf(__power, __x) : __power;
  return !__integer & (__x < 0) & (__x > -INFINITY) ? NAN : __power;
}

// sin(__size + __quarters * pi / 2), for __size in [0, 100000]. It takes pi / 2 in three parts.
__GN_FN float __gn_sine(float __size, unsigned __quarters) {
  float __rounded = __GN_FMA(__size, 0.63661975f, __GN_ROUNDER_F), __n = __rounded - __GN_ROUNDER_F;
  float __r = __GN_FMA(__n, -1.5707964f, __size);
  __r = __GN_FMA(__n, 1.7151245e-15f, __GN_FMA(__n, 4.371139e-08f, __r));
  float __z = __r * __r;  // For |__r| <= 1.02 * pi / 4, the errors are 4.8e-9 and 1.5e-10.
  float __sine =
      __GN_FMA(__z * __GN_POLY3(__z, -0.16666654f, 0.008332096f, -0.00019505627f), __r, __r);
  float __cosine = __GN_POLY5(__z, 1.0f, -0.5f, 0.04166664f, -0.001388713f, 2.441208e-05f);
  __quarters += __GN_BITS(unsigned, __rounded);
  float __value = __quarters & 1 ? __cosine : __sine;
  return __GN_BITS(float, __GN_BITS(unsigned, __value) ^ __quarters >> 1 << 31);
}

// Up to 0.625, an odd polynomial with an error of 4.6e-9. Past it, 1 - 2 / (e^2x + 1).
__GN_FN float tanhf(float __x) {  // 1.5 ulps
  float __size = fabsf(__x), __z = __x * __x;
  float __near =
      __GN_POLY5(__z, -0.33333284f, 0.13331485f, -0.053742997f, 0.020649062f, -0.005715443f);
  __near = __GN_FMA(__near * __z, __size, __size);
  float __far = 1 - 2 / (__gn_exp2_normal((__size < 10 ? __size : 10) * 2.88539f) + 1);
  return copysignf(__size > 0.625f ? __far : __near, __x);
}

// Up to 1, an odd polynomial with an error of 1.5e-9. Up to 4, one for log2(erfc): error 1.9e-8.
__GN_FN float erff(float __x) {  // 1.1 ulps
  float __size = fabsf(__x), __z = __x * __x, __t = (__size < 4 ? __size : 4) - 1;
  float __near = __GN_POLY7(__z, 0.12837917f, -0.3761263f, 0.11283618f, -0.026855126f, 0.005190734f,
                            -0.00080307614f, 7.920368e-05f);
  __near = __GN_FMA(__near, __size, __size);
  float __log2_erfc = __GN_POLY6(__t, -2.6684167f, -3.807215f, -1.216503f, -0.059225854f,
                                 0.013057148f, -0.0016708013f);
  float __far = 1 - __gn_exp2_normal(__log2_erfc);
  return copysignf(__size > 1 ? __far : __near, __x);
}

// A GPU counts an angle's turns in a float, so a large angle keeps few bits of its last turn, or
// none. PTX bounds the error only up to 100 pi.
__GN_FN float __gn_coarse_angle(float __x) {
#pragma clang fp contract(off)
  float __turns = __x * float(M_1_PI / 2);
  return fabsf(__x) > float(100 * M_PI) ? (__turns - rintf(__turns)) * float(2 * M_PI) : __x;
}
#define __GN_SIN(__x) __gn_sine(fabsf(__x), __GN_BITS(unsigned, __x) >> 31 << 1)
#define __GN_COS(__x) __gn_sine(fabsf(__x), 1)

// The fast-math intrinsics have a GPU's special cases, but elsewhere they are more accurate.
__GN_FN float __expf(float __x) { return expf(__x); }
__GN_FN float __exp10f(float __x) { return exp10f(__x); }
__GN_FN float __logf(float __x) { return logf(__x); }
__GN_FN float __log2f(float __x) { return log2f(__x); }
__GN_FN float __log10f(float __x) { return log10f(__x); }
__GN_FN float __powf(float __x, float __y) { return exp2f(__y * log2f(__x)); }
__GN_FN float __tanhf(float __x) { return tanhf(__x); }
__GN_FN float __sinf(float __x) { return __x = __gn_coarse_angle(__x), __GN_SIN(__x); }
__GN_FN float __cosf(float __x) { return __x = __gn_coarse_angle(__x), __GN_COS(__x); }
__GN_FN float __tanf(float __x) { return __sinf(__x) / __cosf(__x); }
__GN_FN void __sincosf(float __x, float* __sine, float* __cosine) {
  *__sine = __sinf(__x);
  *__cosine = __cosf(__x);
}

// --use_fast_math replaces each function that has an intrinsic. These differ from theirs.
#ifdef __GN_FAST_MATH
__GN_FN float powf(float __x, float __y) { return __powf(__x, __y); }
__GN_FN float sinf(float __x) { return __sinf(__x); }
__GN_FN float cosf(float __x) { return __cosf(__x); }
__GN_FN float tanf(float __x) { return __tanf(__x); }
#else
// These give the value if the flag is true, and else call the C library.
extern "C" __device__ float __gn_or_libm_sinf(bool, float, float);
extern "C" __device__ float __gn_or_libm_cosf(bool, float, float);
extern "C" __device__ float __gn_or_libm_tanf(bool, float, float);
#define __GN_OF_ANGLE(__name, __value) __gn_or_libm_##__name(fabsf(__x) <= 100000, __value, __x)

__GN_FN float powf(float __x, float __y) { return __gn_powf(__x, __y); }
__GN_FN float sinf(float __x) { return __GN_OF_ANGLE(sinf, __GN_SIN(__x)); }  // 1.5 ulps
__GN_FN float cosf(float __x) { return __GN_OF_ANGLE(cosf, __GN_COS(__x)); }  // 1.5 ulps
__GN_FN float tanf(float __x) {  // 3 ulps
  return __GN_OF_ANGLE(tanf, __GN_SIN(__x) / __GN_COS(__x));
}
#endif
