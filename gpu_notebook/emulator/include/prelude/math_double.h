// The double functions that kernels and tapes share, as straight-line code that vectorises.
//
// Whoever includes this defines _Real as double or a vector of doubles, and _Bits as integers of
// that size, and forbids contraction. A function may decline rare arguments, such as NaN or a huge
// angle, and those go to the C library.
//
// tests/emulator/library/fit_polynomials.py gives the polynomials, and the relative errors that
// they add. Each figure in ulps is the whole function's largest, among millions of random doubles.

#define __GN_MAD(a, b, c) __builtin_elementwise_fma(_Real(a), _Real(b), _Real(c))

// A polynomial in x from the constant term upwards, given z = x^2. Two terms go in each step,
// which halves the wait of Horner's rule.
#define __GN_PAIR(x, z, a, b, rest) __GN_MAD(rest, z, __GN_MAD(b, x, a))
#define __GN_TERMS2(x, z, a, b) __GN_MAD(b, x, a)
#define __GN_TERMS4(x, z, a, b, ...) __GN_PAIR(x, z, a, b, __GN_TERMS2(x, z, __VA_ARGS__))
#define __GN_TERMS6(x, z, a, b, ...) __GN_PAIR(x, z, a, b, __GN_TERMS4(x, z, __VA_ARGS__))
#define __GN_TERMS8(x, z, a, b, ...) __GN_PAIR(x, z, a, b, __GN_TERMS6(x, z, __VA_ARGS__))
#define __GN_TERMS10(x, z, a, b, ...) __GN_PAIR(x, z, a, b, __GN_TERMS8(x, z, __VA_ARGS__))
#define __GN_TERMS12(x, z, a, b, ...) __GN_PAIR(x, z, a, b, __GN_TERMS10(x, z, __VA_ARGS__))
#define __GN_TERMS14(x, z, a, b, ...) __GN_PAIR(x, z, a, b, __GN_TERMS12(x, z, __VA_ARGS__))
#define __GN_TERMS16(x, z, a, b, ...) __GN_PAIR(x, z, a, b, __GN_TERMS14(x, z, __VA_ARGS__))
#define __GN_TERMS18(x, z, a, b, ...) __GN_PAIR(x, z, a, b, __GN_TERMS16(x, z, __VA_ARGS__))

// Adding this rounds a small number to an integer, and leaves that in the sum's low bits.
static constexpr double _ROUNDER = 0x1.8p52;
static constexpr double _INFINITY = __builtin_inf(), _SMALLEST_NORMAL = 0x1p-1022;
static constexpr unsigned long long _ONE_BITS = 0x3ffull << 52;
// A constant, and as _REST what that leaves of it. An exponent times _SHORT_LN2 is exact.
static constexpr double _LN2 = 0.6931471805599453, _LN2_REST = 2.3190468138462996e-17;
static constexpr double _SHORT_LN2 = 0x1.62e42fefa38p-1, _SHORT_LN2_REST = 5.497923018708371e-14;
static constexpr double _LOG2_E = 1.4426950408889634, _LOG2_E_REST = 2.0355273740931033e-17;
static constexpr double _HALF_PI = 1.5707963267948966, _HALF_PI_REST = 6.123233995736766e-17;

using _Flag = decltype(_Real() < _Real());
struct _Result {
  _Real __value;
  _Flag __is_valid;
};
#define __GN_VALID (_Real(0) == 0.0)

__GN_FN _Bits __bits(_Real __x) { return __builtin_bit_cast(_Bits, __x); }
__GN_FN _Real __from_bits(_Bits __x) { return __builtin_bit_cast(_Real, __x); }
__GN_FN _Real __abs(_Real __x) { return __builtin_elementwise_abs(__x); }
__GN_FN _Real __with_sign(_Real __x, _Real __sign) {
  return __builtin_elementwise_copysign(__x, __sign);
}
__GN_FN _Real __choose(_Flag __flag, _Real __yes, _Real __no) { return __flag ? __yes : __no; }
// These keep a NaN.
__GN_FN _Real __at_most(_Real __x, _Real __limit) { return __limit < __x ? __limit : __x; }
__GN_FN _Real __at_least(_Real __x, _Real __limit) { return __limit > __x ? __limit : __x; }

// A number with more bits than one double has.
struct _Sum {
  _Real __high, __low;
};

// Exact, if __small is no larger than __large, or that is zero.
__GN_FN _Sum __add(_Real __large, _Real __small) {
  _Real __high = __large + __small;
  return {__high, __large - __high + __small};
}

__GN_FN _Sum __multiply(_Real __a, _Real __b) {
  _Real __high = __a * __b;
  return {__high, __GN_MAD(__a, __b, -__high)};
}

__GN_FN _Sum __divide(_Sum __a, _Sum __b) {
  _Real __inverse = 1.0 / __b.__high, __high = __a.__high * __inverse;
  _Real __rest = __GN_MAD(-__high, __b.__high, __a.__high) + __a.__low;
  return {__high, __GN_MAD(-__high, __b.__low, __rest) * __inverse};
}

// Exponentials.

// 2^n, where __rounded is n + _ROUNDER.
__GN_FN _Real __two_to_the(_Real __rounded) {
  return __from_bits((__bits(__rounded) << 52) + _ONE_BITS);
}

// __x * 2^n. Two factors reach subnormal numbers and infinity.
__GN_FN _Real __scale(_Real __x, _Real __rounded) {
  _Bits __half = __bits(__rounded) >> 1;
  return __x * __two_to_the(__from_bits(__half)) *
         __two_to_the(__from_bits(__bits(__rounded) - __half));
}

// e^r - 1 - r + __small, for |r| <= log(2) / 2. Error 1.9e-17.
__GN_FN _Real __exp_rest(_Real __r, _Real __small) {
  _Real __z = __r * __r;
  _Real __series = __GN_TERMS10(
      __r, __z, 0.5000000000000006, 0.166666666666666, 0.04166666666657355, 0.008333333333383526,
      0.0013888888932433977, 0.00019841269731684806, 2.48015043429239e-05, 2.7557396378872685e-06,
      2.7626380878372624e-07, 2.505730075384317e-08);
  return __GN_MAD(__series, __z, __small);
}

// A number as 2^n * (1 + __r + __rest), where __rounded is n + _ROUNDER.
struct _Power {
  _Real __rounded, __r, __rest;
};

// e^(__high + __low), for a __low that is far below 1.
__GN_FN _Power __exp_parts(_Real __high, _Real __low) {
  _Real __rounded = __GN_MAD(__high, _LOG2_E, _ROUNDER), __n = __rounded - _ROUNDER;
  _Sum __r = __add(__GN_MAD(__n, -_LN2, __high), __GN_MAD(__n, -_LN2_REST, __low));
  return {__rounded, __r.__high, __exp_rest(__r.__high, __r.__low)};
}

// Rounded only once, so a power that a double can hold is exact.
__GN_FN _Real __fraction(_Power __power) {
  _Sum __sum = __add(1.0, __power.__r);
  return __sum.__high + (__sum.__low + __power.__rest);
}

__GN_FN _Result __exp(_Real __x) {  // 0.75 ulps
  _Power __power = __exp_parts(__at_most(__at_least(__x, -746.0), 710.0), -0.0);
  return {__scale(__fraction(__power), __power.__rounded), __GN_VALID};
}

// e^__x - 1, for __x in [-708, 709].
__GN_FN _Sum __exp_minus_one(_Real __x) {
  _Power __power = __exp_parts(__x, -0.0);
  _Real __factor = __two_to_the(__power.__rounded);
  _Sum __sum = __add(__factor - 1.0, __factor * __power.__r);
  return __add(__sum.__high, __GN_MAD(__factor, __power.__rest, __sum.__low));
}

// g / (g + 2), where g is e^2x - 1.
__GN_FN _Result __tanh(_Real __x) {  // 1 ulps
  _Sum __g = __exp_minus_one(2.0 * __at_most(__abs(__x), 20.0));
  _Real __high = __g.__high + 2.0;
  _Sum __ratio = __divide(__g, {__high, __g.__high - (__high - 2.0) + __g.__low});
  return {__with_sign(__ratio.__high + __ratio.__low, __x), __GN_VALID};
}

// Up to 1, an odd polynomial: error 1.5e-17. Up to 6, one for log(erfc): error 7.9e-18.
__GN_FN _Result __erf(_Real __x) {  // 1.1 ulps
  _Real __size = __abs(__x), __z = __x * __x, __z2 = __z * __z;
  _Real __near = __GN_TERMS10(
      __z, __z2, 0.11283791670943219, -0.026866170643026575, 0.005223977605729029,
      -0.000854832591965114, 0.0001205529346521502, -1.4924712509522804e-05,
      1.6447154868122808e-06, -1.6206608356867929e-07, 1.3712628814674872e-08,
      -7.783072047256754e-10);
  __near = __GN_MAD(__GN_MAD(__near, __z, -0.3761263890318347), __z, 0.12837916709551256);
  _Real __t = __at_most(__size, 6.0) - 1.0, __t2 = __t * __t;
  _Real __log_erfc = __GN_TERMS18(
      __t, __t2, -1.8496055099332482, -2.638967514234781, -0.8431072563592646,
      -0.04156109802694058, 0.010033825191798334, -0.001977901267500007, 0.00023731656731880178,
      2.6296112038726018e-05, -2.719876824820636e-05, 9.671310795348565e-06,
      -2.1320383690842724e-06, 2.0497697575646158e-07, 5.788551050840831e-08,
      -3.333190060018436e-08, 8.500724807930974e-09, -1.3156454027335417e-09,
      1.1894621842058206e-10, -4.84682515465115e-12);
  _Power __power = __exp_parts(__log_erfc, -0.0);
  _Real __far = __GN_MAD(-__fraction(__power), __two_to_the(__power.__rounded), 1.0);
  __near = __GN_MAD(__near, __size, __size);
  return {__with_sign(__choose(__size > 1.0, __far, __near), __x), __GN_VALID};
}

// Logarithms.

__GN_FN _Flag __is_positive_normal(_Real __x) {
  return (__x >= _SMALLEST_NORMAL) & (__x < _INFINITY);
}

// Such a number as 2^__exponent * (1 + __f), with 1 + __f in [sqrt(1/2), sqrt(2)).
struct _Factors {
  _Real __exponent, __f;
};
__GN_FN _Factors __factorise(_Real __x) {
  constexpr unsigned long long __least = 0x3fe6a09e667f3bcd, __mantissa = (1ull << 52) - 1;
  _Bits __moved = __bits(__x) + (_ONE_BITS - __least);
  _Real __rounded = __from_bits((__moved >> 52) + __builtin_bit_cast(_Bits, _Real(_ROUNDER)));
  return {__rounded - (_ROUNDER + 1023), __from_bits((__moved & __mantissa) + __least) - 1.0};
}

// log(1 + f) is 2 atanh(s) for s = f / (2 + f), and 2s is f - f^2/2 + s f^2/2. Error 1.3e-18.
__GN_FN _Sum __log_reduced(_Real __f) {
  _Real __s = __f / (__f + 2.0), __z = __s * __s, __z2 = __z * __z, __half = 0.5 * __f;
  _Real __series = __GN_TERMS6(__z, __z2, 0.39999999999397445, 0.28571428745996863,
                               0.22222198213077984, 0.18183582853289504, 0.15313576213346528,
                               0.14800731001529535);
  __series = __GN_MAD(__GN_MAD(__series, __z, 0.6666666666666737), __z, __half * __f);
  _Real __high = __GN_MAD(-__half, __f, __f);
  return {__high, __GN_MAD(__s, __series, __GN_MAD(-__half, __f, __f - __high))};
}

// Rounded only once, since code may take the floor of a quotient of logarithms.
__GN_FN _Real __join_logarithm(_Real __exponent, _Real __high, _Real __low) {
  _Sum __sum = __add(__exponent * _SHORT_LN2, __high);
  return __sum.__high + (__sum.__low + __GN_MAD(__exponent, _SHORT_LN2_REST, __low));
}

__GN_FN _Result __log(_Real __x) {  // 0.58 ulps
  _Factors __factors = __factorise(__x);
  _Sum __l = __log_reduced(__factors.__f);
  return {__join_logarithm(__factors.__exponent, __l.__high, __l.__low), __is_positive_normal(__x)};
}

// Near zero __x itself is the f of its factors. Elsewhere one more term undoes the sum's rounding.
__GN_FN _Result __log1p(_Real __x) {  // 0.63 ulps
  _Real __sum = __x + 1.0;
  _Factors __factors = __factorise(__sum);
  _Flag __is_near = __factors.__exponent == 0.0;
  _Sum __l = __log_reduced(__choose(__is_near, __x, __factors.__f));
  _Real __low = __l.__low + __choose(__is_near, 0.0, (__x - (__sum - 1.0)) / __sum);
  _Real __value = __join_logarithm(__factors.__exponent, __l.__high, __low);
  return {__with_sign(__value, __x), __is_positive_normal(__sum)};
}

// With 63 bits, as 2s + s^3 (2/3 + ...). Error 1.2e-20.
__GN_FN _Sum __long_log(_Real __x) {
  _Factors __factors = __factorise(__x);
  _Sum __s = __divide({__factors.__f, -0.0}, __add(2.0, __factors.__f));
  _Sum __square = __multiply(__s.__high, __s.__high);
  _Real __z = __square.__high, __z2 = __z * __z;
  _Sum __cube = __multiply(__z, __s.__high);
  _Real __series = __GN_TERMS6(__z, __z2, 0.28571428570033514, 0.2222222253071512,
                               0.18181783485223324, 0.15386795807267015, 0.1325596045939665,
                               0.1320400098799182);
  __series = __GN_MAD(__GN_MAD(__series, __z, 0.4000000000000241), __z, 3.700743415417188e-17);
  _Sum __factor = __add(2.0 / 3, __series), __rest = __multiply(__cube.__high, __factor.__high);
  _Sum __start = __add(__factors.__exponent * _SHORT_LN2, 2.0 * __s.__high);
  _Sum __sum = __add(__start.__high, __rest.__high);
  _Real __low = __GN_MAD(__cube.__high, __factor.__low, __rest.__low);
  __low = __GN_MAD(__GN_MAD(__square.__low, __s.__high, __cube.__low), __factor.__high, __low);
  __low = __GN_MAD(2.0 * __s.__low, 1.0 + __z + __z2, __low);  // The slope is 2 / (1 - s^2).
  __low = __GN_MAD(__factors.__exponent, _SHORT_LN2_REST, __low);
  return {__sum.__high, __start.__low + __sum.__low + __low};
}

__GN_FN _Result __pow(_Real __x, _Real __y) {  // 0.72 ulps
  _Real __size = __abs(__x), __half = 0.5 * __y;
  _Sum __l = __long_log(__size), __product = __multiply(__y, __l.__high);
  _Power __power = __exp_parts(__product.__high, __GN_MAD(__y, __l.__low, __product.__low));
  _Real __value = __fraction(__power) * __two_to_the(__power.__rounded);
  _Flag __is_zero = (__x == 0.0) & (__y > 0.0);
  _Flag __is_whole = __builtin_elementwise_trunc(__y) == __y;
  _Flag __is_odd = __is_whole & (__builtin_elementwise_trunc(__half) != __half);
  _Flag __fits = __is_positive_normal(__size) & (__abs(__product.__high) < 708.0);
  return {__with_sign(__choose(__is_zero, 0.0, __value), __choose(__is_odd, __x, 0.0)),
          _Flag(__is_zero | (__fits & (__is_whole | (__x > 0.0))))};
}

// Sines and cosines.

// An angle as r plus quarter turns. The sine of r is __r + __sine, and its cosine 1 + __cosine.
struct _Angle {
  _Bits __quarters;
  _Real __r, __sine, __cosine;
};
static constexpr double _LARGEST_ANGLE = 3e6;  // Up to here, the second product below is exact.

// It takes pi / 2 in three parts. For |r| <= pi / 4, the errors are 3.7e-18 and 5.2e-20.
__GN_FN _Angle __reduce_angle(_Real __size) {
  _Real __rounded = __GN_MAD(__size, 1 / _HALF_PI, _ROUNDER), __n = __rounded - _ROUNDER;
  _Sum __sum = __add(__GN_MAD(__n, -_HALF_PI, __size), __n * -0x1.1a626332p-54);
  _Real __r = __sum.__high, __low = __GN_MAD(__n, 9.403137205957857e-27, __sum.__low);
  _Real __z = __r * __r, __z2 = __z * __z;
  _Real __odd = __GN_TERMS6(__z, __z2, -0.1666666666666663, 0.008333333333321973,
                            -0.00019841269829520535, 2.7557313606949655e-06,
                            -2.5050746425385666e-08, 1.5896187640408286e-10);
  _Real __even = __GN_TERMS6(__z, __z2, 0.041666666666666595, -0.0013888888888873457,
                             2.480158728911521e-05, -2.7557314256935547e-07, 2.087571142445913e-09,
                             -1.1359080712550331e-11);
  return {__bits(__rounded), __r, __GN_MAD(__odd, __z * __r, __low),
          __GN_MAD(-0.5 * __r, __r, __GN_MAD(__even, __z2, -__r * __low))};
}

// sin(|__x| + __quarters * pi / 2)
__GN_FN _Result __sine(_Real __x, _Bits __quarters) {
  _Angle __angle = __reduce_angle(__abs(__x));
  __quarters += __angle.__quarters;
  _Real __value =
      __choose((__quarters & 1) != 0, 1.0 + __angle.__cosine, __angle.__r + __angle.__sine);
  return {__from_bits(__bits(__value) ^ __quarters >> 1 << 63), __abs(__x) <= _LARGEST_ANGLE};
}
__GN_FN _Result __sin(_Real __x) { return __sine(__x, __bits(__x) >> 63 << 1); }  // 0.85 ulps
__GN_FN _Result __cos(_Real __x) { return __sine(__x, 1); }                       // 0.84 ulps
