// The double functions that only kernels have. They build on math_double.h, and follow its rules.

// It uses log(10) in two parts.
__GN_FN _Result __exp10(double __x) {  // 0.74 ulps
  __x = __at_most(__at_least(__x, -324), 309);
  _Sum __product = __multiply(__x, 2.302585092994046);
  _Power __power =
      __exp_parts(__product.__high, __GN_MAD(__x, -2.1707562233822494e-16, __product.__low));
  return {__scale(__fraction(__power), __power.__rounded), true};
}

__GN_FN _Result __exp2(double __x) {  // 0.92 ulps
  __x = __at_most(__at_least(__x, -1076), 1025);
  double __rounded = __x + _ROUNDER, __f = __x - (__rounded - _ROUNDER);
  double __rest = __exp_rest(__f * _LN2, __f * _LN2_REST);
  return {__scale(__GN_MAD(__f, _LN2, __rest) + 1, __rounded), true};
}

__GN_FN _Result __expm1(double __x) {  // 1.2 ulps
  return {__with_sign(__exp_minus_one(__at_least(__x, -40)).__high, __x), __x < 709};
}

// (g + g / (g + 1)) / 2, where g is e^x - 1.
__GN_FN _Result __sinh(double __x) {  // 1.7 ulps
  _Sum __g = __exp_minus_one(__abs(__x));
  double __twice = __g.__high + (__g.__low + __g.__high / (__g.__high + 1));
  return {__with_sign(0.5 * __twice, __x), __abs(__x) < 709};
}

__GN_FN _Result __cosh(double __x) {  // 1.1 ulps
  _Power __power = __exp_parts(__abs(__x), -0.0);
  _Sum __sum = __add(1, __power.__r);
  double __factor = 0.5 * __two_to_the(__power.__rounded);
  double __inverse = 0.25 / (__factor * __fraction(__power));
  double __small = __GN_MAD(__factor, __sum.__low + __power.__rest, __inverse);
  return {__GN_MAD(__factor, __sum.__high, __small), __abs(__x) < 709};
}

// A sum times a constant in two parts, plus __small.
__GN_FN double __times(_Sum __sum, double __high, double __low, double __small) {
  __small = __GN_MAD(__sum.__low, __high, __GN_MAD(__sum.__high, __low, __small));
  return __GN_MAD(__sum.__high, __high, __small);
}

__GN_FN _Result __log2(double __x) {  // 0.79 ulps
  _Factors __factors = __factorise(__x);
  double __value = __times(__log_reduced(__factors.__f), _LOG2_E, _LOG2_E_REST, -0.0);
  return {__factors.__exponent + __value, __is_positive_normal(__x)};
}

// It uses log10(e) and log10(2), each in two parts.
__GN_FN _Result __log10(double __x) {  // 0.78 ulps
  _Factors __factors = __factorise(__x);
  double __value = __times(__log_reduced(__factors.__f), 0.4342944819032518, 1.098319650216765e-17,
                           __factors.__exponent * 2.8363394551044964e-14);
  return {__GN_MAD(__factors.__exponent, 0x1.34413509f78p-2, __value), __is_positive_normal(__x)};
}

__GN_FN _Result __asinh(double __x) {  // 1.7 ulps
  double __step = __x * __x / (1 + __builtin_sqrt(__GN_MAD(__x, __x, 1)));
  _Result __size = __log1p(__abs(__x) + __step);
  return {__with_sign(__size.__value, __x), __size.__is_valid};
}

__GN_FN _Result __acosh(double __x) {  // 2 ulps
  double __t = __x - 1;
  _Result __result = __log1p(__t + __builtin_sqrt(__GN_MAD(__t, __t, 2 * __t)));
  return {__result.__value, bool(__result.__is_valid & (__x >= 1))};
}

__GN_FN _Result __atanh(double __x) {  // 1.6 ulps
  double __size = __abs(__x), __twice = 2 * __size;
  double __ratio = __twice + __twice * __size / (1 - __size);
  return {__with_sign(0.5 * __log1p(__ratio).__value, __x), __size < 1};
}

__GN_FN _Result __tan(double __x) {  // 1.3 ulps
  _Angle __angle = __reduce_angle(__abs(__x));
  _Sum __s = __add(__angle.__r, __angle.__sine), __c = __add(1, __angle.__cosine);
  bool __is_odd = __angle.__quarters & 1;
  _Sum __ratio = __divide(
      {__choose(__is_odd, __c.__high, __s.__high), __choose(__is_odd, __c.__low, __s.__low)},
      {__choose(__is_odd, __s.__high, __c.__high), __choose(__is_odd, __s.__low, __c.__low)});
  _Bits __sign = (__angle.__quarters ^ __bits(__x) >> 63) << 63;
  return {__from_bits(__bits(__ratio.__high + __ratio.__low) ^ __sign),
          __abs(__x) <= _LARGEST_ANGLE};
}

// Some eighths of a turn, plus or minus the angle of a slope t of at most 1/2. Error 4.3e-18.
__GN_FN _Result __atan2(double __y, double __x) {  // 1.5 ulps
  double __rise = __abs(__y), __run = __abs(__x);
  bool __is_steep = __rise > __run, __is_behind = __bits(__x) >> 63;
  double __small = __at_most(__rise, __run), __large = __at_least(__run, __rise);
  bool __is_diagonal = 2 * __small > __large;
  double __t = __choose(__is_diagonal, __small - __large, __small) /
               __choose(__is_diagonal, __small + __large, __choose(__large == 0, 1, __large));
  double __eighths = __choose(__is_diagonal, 1, __is_steep ? 2.0 : 0.0);
  __eighths = __choose(__is_behind, 4 - __eighths, __eighths);
  __t = __choose(__is_steep != __is_behind, -__t, __t);
  double __z = __t * __t, __z2 = __z * __z;
  double __series = __GN_TERMS12(
      __z, __z2, -0.33333333333332965, 0.19999999999899948, -0.1428571427616201,
      0.11111110651424826, -0.09090896065646017, 0.07692071418988398, -0.06663787631657701,
      0.05858156937432103, -0.05121424455084457, 0.041849904597902145, -0.027412249848442764,
      0.010101927317969262);
  double __rest = __t + __GN_MAD(__series, __z * __t, __eighths * (_HALF_PI_REST / 2));
  return {__with_sign(__GN_MAD(__eighths, _HALF_PI / 2, __rest), __y), __rise + __run < _INFINITY};
}
__GN_FN _Result __atan(double __x) { return __atan2(__x, 1); }  // 1.4 ulps

// __quarters * pi / 2 + __factor * asin(s), where s is __size up to 1/2, and past that
// sqrt((1 - __size) / 2). Error 1.6e-17.
__GN_FN double __arcsine(double __size, double __quarters, double __factor) {
  double __z = __choose(__size > 0.5, __GN_MAD(__size, -0.5, 0.5), __size * __size);
  double __s = __factor * __choose(__size > 0.5, __builtin_sqrt(__z), __size), __z2 = __z * __z;
  double __series = __GN_TERMS12(
      __z, __z2, 0.16666666666665406, 0.07500000000335101, 0.04464285683105815, 0.03038195899692208,
      0.0223717618113127, 0.01735964424884176, 0.013885856581683516, 0.01216504090053214,
      0.006546235643823274, 0.019478022070293, -0.016145358394133603, 0.03185833708891584);
  return __GN_MAD(__quarters, _HALF_PI, __s) +
         __GN_MAD(__series, __z * __s, __quarters * _HALF_PI_REST);
}

__GN_FN _Result __asin(double __x) {  // 2.1 ulps
  bool __is_far = __abs(__x) > 0.5;
  double __angle = __arcsine(__abs(__x), __is_far ? 1.0 : 0.0, __is_far ? -2.0 : 1.0);
  return {__with_sign(__angle, __x), true};
}

__GN_FN _Result __acos(double __x) {  // 1.2 ulps
  bool __is_far = __abs(__x) > 0.5;
  double __sign = __with_sign(1, __x);
  double __factor = __sign * (__is_far ? 2.0 : -1.0);
  return {__arcsine(__abs(__x), __choose(__is_far, 1 - __sign, 1), __factor), true};
}

// (1 + 2x) e^(x^2) erfc(x) is nearly flat, and a polynomial in (x - 4) / (x + 4). Error 5.4e-17.
__GN_FN _Result __erfc(double __x) {  // 4.1 ulps
  double __size = __at_most(__abs(__x), 27.3);
  double __t = __GN_MAD(__size, 2 / (__size + 4), -1), __z = __t * __t;
  double __flat = __GN_TERMS18(
      __t, __z, -0.10103906603557405, 0.09373283499686658, -0.06633036582766946,
      0.03716751555724302, -0.016197733888193684, 0.00503196984588758, -0.0007577743816985955,
      -0.00019925625026239816, 0.00015062607219482066, -2.439971631021471e-05,
      -1.123331692003274e-05, 5.70836603253438e-06, 3.1213004002694027e-07, -8.197063887941988e-07,
      5.6747512731934315e-08, 1.0169654848595899e-07, -8.629600180878456e-09,
      -8.60554430622438e-09);
  __flat = __GN_PAIR(__t, __z, 0.015379652102606025, 0.06809705425474055, __flat);
  __flat = __GN_MAD(__GN_MAD(__flat, __t, -0.13962111684056294), __t, 1.2329951186255526);
  _Sum __square = __multiply(-__size, __size);
  _Power __power = __exp_parts(__square.__high, __square.__low);
  double __ratio = __flat / __GN_MAD(2, __size, 1);
  double __fraction = __GN_MAD(__ratio, __power.__r + __power.__rest, __ratio);
  double __value = __scale(__fraction, __power.__rounded);
  return {__choose(__x < 0, 2 - __value, __value), true};
}

// Newton's method for r = x^(-1/3), from a third of the exponent, and a last step for x r^2.
__GN_FN _Result __cbrt(double __x) {  // 0.5 ulps
  bool __is_tiny = __abs(__x) < 0x1p-900;
  double __size = __abs(__x) * (__is_tiny ? 0x1p300 : 1), __third = __size * (1.0 / 3);
  double __r = __from_bits(_Bits(0x553ef0ff - unsigned(__bits(__size) >> 32) / 3) << 32);
  __r *= __GN_MAD(-__third * __r, __r * __r, 4.0 / 3);
  __r *= __GN_MAD(-__third * __r, __r * __r, 4.0 / 3);
  __r *= __GN_MAD(-__third * __r, __r * __r, 4.0 / 3);
  double __root = __size * __r * __r;
  _Sum __square = __multiply(__root, __root);
  double __excess = __GN_MAD(__square.__low, __root, __GN_MAD(__square.__high, __root, -__size));
  __root = __GN_MAD(__excess * __r, __r * (-1.0 / 3), __root) * (__is_tiny ? 0x1p-100 : 1);
  return {__with_sign(__root, __x), __size < _INFINITY};
}

__GN_FN _Result __hypot(double __x, double __y) {  // 1.2 ulps
  double __sum = __GN_MAD(__x, __x, __y * __y);
  return {__builtin_sqrt(__sum),
          bool(((__x == 0) & (__y == 0)) | ((__sum > 0x1p-960) & (__sum < _INFINITY)))};
}

// Exact. Rounding can only make the quotient one too large.
__GN_FN _Result __fmod(double __x, double __y) {
  double __step = __abs(__y), __quotient = __builtin_trunc(__abs(__x) / __step);
  double __rest = __GN_MAD(-__quotient, __step, __abs(__x));
  return {__with_sign(__choose(__rest < 0, __rest + __step, __rest), __x),
          bool((__quotient < 0x1p52) & (__step < _INFINITY))};
}
