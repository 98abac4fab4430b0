// Arithmetic, comparisons and math functions. See all.h.
//
// A float has over twice the precision of either format, so rounding a float sum, product, quotient
// or root again gives the correctly rounded result.

// Each defines a function of scalars, from an expression in floats, and the same for pairs.
#define __GN_LIFT1(__scalar, __pair, __expression) \
  __GN_FN __GN_H __scalar(__GN_H __a) {            \
    float __x = __a;                               \
    return __expression;                           \
  }                                                \
  __GN_LAZY __GN_H2 __pair(__GN_ARG(__GN_H2) __a) { return {__scalar(__a.x), __scalar(__a.y)}; }
#define __GN_LIFT2(__scalar, __pair, __expression)                         \
  __GN_FN __GN_H __scalar(__GN_H __a, __GN_H __b) {                        \
    float __x = __a, __y = __b;                                            \
    return __expression;                                                   \
  }                                                                        \
  __GN_LAZY __GN_H2 __pair(__GN_ARG(__GN_H2) __a, __GN_ARG(__GN_H2) __b) { \
    return {__scalar(__a.x, __b.x), __scalar(__a.y, __b.y)};               \
  }
#define __GN_LIFT3(__scalar, __pair, __expression)                                                \
  __GN_FN __GN_H __scalar(__GN_H __a, __GN_H __b, __GN_H __c) {                                   \
    float __x = __gn_sticky_float(__gn_sticky_fma(__a, __b, __c));                                \
    return __expression;                                                                          \
  }                                                                                               \
  __GN_LAZY __GN_H2 __pair(__GN_ARG(__GN_H2) __a, __GN_ARG(__GN_H2) __b, __GN_ARG(__GN_H2) __c) { \
    return {__scalar(__a.x, __b.x, __c.x), __scalar(__a.y, __b.y, __c.y)};                        \
  }

#define __GN_OPERATOR_ON(_Tp, __operator, __function)                           \
  __GN_OPERATOR_OF(_Tp)                                                         \
  _Tp operator __operator(const __GN_ARG(_Tp)& __a, const __GN_ARG(_Tp)& __b) { \
    return __function(__a, __b);                                                \
  }                                                                             \
  __GN_OPERATOR_OF(_Tp)                                                         \
  _Tp& operator __operator##=(__GN_ARG(_Tp)& __a, const __GN_ARG(_Tp)& __b) {   \
    return __a = __function(__a, __b);                                          \
  }
#define __GN_ARITHMETIC(__name, __operator)                                          \
  __GN_LIFT2(__h##__name, __h##__name##2, __x __operator __y)                        \
  __GN_LIFT2(__h##__name##_rn, __h##__name##2_rn, __x __operator __y)                \
  __GN_LIFT2(__h##__name##_sat, __h##__name##2_sat, __saturatef(__x __operator __y)) \
  __GN_OPERATOR_ON(__GN_H, __operator, __h##__name)                                  \
  __GN_OPERATOR_ON(__GN_H2, __operator, __h##__name##2)

__GN_ARITHMETIC(add, +)
__GN_ARITHMETIC(sub, -)
__GN_ARITHMETIC(mul, *)
__GN_LIFT2(__hdiv, __h2div, __x / __y)
__GN_OPERATOR_ON(__GN_H, /, __hdiv)
__GN_OPERATOR_ON(__GN_H2, /, __h2div)

// Here __x is the fused result.
__GN_LIFT3(__hfma, __hfma2, __x)
__GN_LIFT3(__hfma_sat, __hfma2_sat, __saturatef(__x))
__GN_LIFT3(__hfma_relu, __hfma2_relu, __x <= 0 ? 0 : __x)

__GN_LIFT1(__hneg, __hneg2, -__x)
__GN_LIFT1(__habs, __habs2, fabsf(__x))

// -0 counts as less than +0.
__GN_LIFT2(__hmin, __hmin2, isnan(__y) | (__x < __y) | ((__x == __y) & signbit(__x)) ? __x : __y)
__GN_LIFT2(__hmax, __hmax2, isnan(__y) | (__x > __y) | ((__x == __y) & signbit(__y)) ? __x : __y)
__GN_LIFT2(__hmin_nan, __hmin2_nan, isnan(__x) | isnan(__y) ? __GN_H(NAN) : __hmin(__a, __b))
__GN_LIFT2(__hmax_nan, __hmax2_nan, isnan(__x) | isnan(__y) ? __GN_H(NAN) : __hmax(__a, __b))

__GN_LAZY __GN_H2 __hcmadd(__GN_ARG(__GN_H2) __a, __GN_ARG(__GN_H2) __b, __GN_ARG(__GN_H2) __c) {
  return {__hfma(__hneg(__a.y), __b.y, __hfma(__a.x, __b.x, __c.x)),
          __hfma(__a.y, __b.x, __hfma(__a.x, __b.y, __c.y))};
}

#define __GN_STEP_OPERATORS(_Tp, __operator, __step)                                    \
  __GN_OPERATOR_OF(_Tp) _Tp& operator __operator(__GN_ARG(_Tp)& __a) { return __step; } \
  __GN_OPERATOR_OF(_Tp) _Tp operator __operator(__GN_ARG(_Tp)& __a, int) {              \
    _Tp __before = __a;                                                                 \
    __operator __a;                                                                     \
    return __before;                                                                    \
  }
#define __GN_UNARY_OPERATORS(_Tp, __negate, __one)                                        \
  __GN_OPERATOR_OF(_Tp) _Tp operator+(const __GN_ARG(_Tp)& __a) { return __a; }           \
  __GN_OPERATOR_OF(_Tp) _Tp operator-(const __GN_ARG(_Tp)& __a) { return __negate(__a); } \
  __GN_STEP_OPERATORS(_Tp, ++, __a += __one)                                              \
  __GN_STEP_OPERATORS(_Tp, --, __a -= __one)
__GN_UNARY_OPERATORS(__GN_H, __hneg, __GN_H(1.0f))
__GN_UNARY_OPERATORS(__GN_H2, __hneg2, __GN_H2(1.0f, 1.0f))

// A comparison of pairs gives ones and zeros, a mask, or (__hb) whether both halves hold.
#define __GN_COMPARISON(__name, __expression)                                             \
  __GN_FN bool __h##__name(__GN_H __a, __GN_H __b) {                                      \
    float __x = __a, __y = __b;                                                           \
    return __expression;                                                                  \
  }                                                                                       \
  __GN_LAZY __GN_H2 __h##__name##2(__GN_ARG(__GN_H2) __a, __GN_ARG(__GN_H2) __b) {        \
    return {(float)__h##__name(__a.x, __b.x), (float)__h##__name(__a.y, __b.y)};          \
  }                                                                                       \
  __GN_LAZY unsigned __h##__name##2_mask(__GN_ARG(__GN_H2) __a, __GN_ARG(__GN_H2) __b) {  \
    unsigned __low = __h##__name(__a.x, __b.x) ? 0xffffu : 0;                             \
    return __low | (__h##__name(__a.y, __b.y) ? 0xffff0000u : 0);                         \
  }                                                                                       \
  __GN_LAZY bool __hb##__name##2(__GN_ARG(__GN_H2) __a, __GN_ARG(__GN_H2) __b) {          \
    return __h##__name##2_mask(__a, __b) == ~0u;                                          \
  }

// The names that end in u also hold when either side is NaN.
__GN_COMPARISON(eq, __x == __y)
__GN_COMPARISON(ne, (__x < __y) | (__x > __y))
__GN_COMPARISON(lt, __x < __y)
__GN_COMPARISON(le, __x <= __y)
__GN_COMPARISON(gt, __x > __y)
__GN_COMPARISON(ge, __x >= __y)
__GN_COMPARISON(equ, !((__x < __y) | (__x > __y)))
__GN_COMPARISON(neu, __x != __y)
__GN_COMPARISON(ltu, !(__x >= __y))
__GN_COMPARISON(leu, !(__x > __y))
__GN_COMPARISON(gtu, !(__x <= __y))
__GN_COMPARISON(geu, !(__x < __y))

#define __GN_COMPARISON_OPERATOR(__operator, __name)                                     \
  __GN_OPERATOR_OF(__GN_H)                                                               \
  bool operator __operator(const __GN_ARG(__GN_H)& __a, const __GN_ARG(__GN_H)& __b) {   \
    return __h##__name(__a, __b);                                                        \
  }                                                                                      \
  __GN_OPERATOR_OF(__GN_H2)                                                              \
  bool operator __operator(const __GN_ARG(__GN_H2)& __a, const __GN_ARG(__GN_H2)& __b) { \
    return __hb##__name##2(__a, __b);                                                    \
  }
__GN_COMPARISON_OPERATOR(==, eq)
__GN_COMPARISON_OPERATOR(!=, neu)
__GN_COMPARISON_OPERATOR(<, lt)
__GN_COMPARISON_OPERATOR(<=, le)
__GN_COMPARISON_OPERATOR(>, gt)
__GN_COMPARISON_OPERATOR(>=, ge)

__GN_FN bool __hisnan(__GN_H __a) { return __hneu(__a, __a); }
__GN_LAZY __GN_H2 __hisnan2(__GN_ARG(__GN_H2) __a) { return __hneu2(__a, __a); }
__GN_FN int __hisinf(__GN_H __a) { return ((float)__a == INFINITY) - ((float)__a == -INFINITY); }

#define __GN_MATH(__name) __GN_LIFT1(h##__name, h2##__name, __name##f(__x))
__GN_MATH(sqrt)
__GN_MATH(rsqrt)
__GN_MATH(floor)
__GN_MATH(ceil)
__GN_MATH(trunc)
__GN_MATH(rint)
__GN_MATH(exp)
__GN_MATH(exp2)
__GN_MATH(exp10)
__GN_MATH(log)
__GN_MATH(log2)
__GN_MATH(log10)
__GN_MATH(sin)
__GN_MATH(cos)
__GN_MATH(tanh)
__GN_LIFT1(hrcp, h2rcp, 1 / __x)
__GN_LIFT1(htanh_approx, h2tanh_approx, tanhf(__x))
