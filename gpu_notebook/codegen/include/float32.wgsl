// float32 in WGSL, to a few units in the last place. WGSL's own functions promise far less.
//
// A driver may assume that no number is NaN or infinite, so those are told by their bits. It may
// also reorder sums, so where the order matters a `min` or `max` that changes nothing is in the way.
//
// erf, log, sin and cos have the polynomials of lanes_math.h, which explains the errors given here.

// Its result is not a constant expression, so it may be NaN or infinite.
fn float_of(bits: u32) -> f32 { return bitcast<f32>(bits); }

fn not_a_number() -> f32 { return float_of(0x7fc00000u); }
fn infinity() -> f32 { return float_of(0x7f800000u); }
fn size_bits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffff; }
fn sign_bit(x: f32) -> u32 { return bitcast<u32>(x) & 0x80000000u; }
fn times_sign(size: f32, x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(size) ^ sign_bit(x)); }
fn is_nan_f32(x: f32) -> bool { return size_bits(x) > 0x7f800000; }
fn is_infinite(x: f32) -> bool { return size_bits(x) == 0x7f800000; }
fn is_finite(x: f32) -> bool { return size_bits(x) < 0x7f800000; }
fn is_zero(x: f32) -> bool { return size_bits(x) == 0; }
fn is_positive_finite(x: f32) -> bool { return bitcast<u32>(x) - 1 < 0x7f7fffff; }
fn unless_nan(result: f32, x: f32) -> f32 { return select(result, x, is_nan_f32(x)); }
fn are_ordered(a: f32, b: f32) -> bool { return max(size_bits(a), size_bits(b)) <= 0x7f800000; }

// x - x, which a driver would always take for 0.
fn less_itself(x: f32) -> f32 { return select(not_a_number(), 0, is_finite(x)); }

fn op_less_f32(a: f32, b: f32) -> bool { return (a < b) & are_ordered(a, b); }
fn op_less_equal_f32(a: f32, b: f32) -> bool { return (a <= b) & are_ordered(a, b); }
fn op_equal_f32(a: f32, b: f32) -> bool { return (a == b) & are_ordered(a, b); }

// A finite number that is not 0 is ±mantissa * 2^exponent, with the mantissa in [2^23, 2^24).

fn spare_bits(x: f32) -> u32 { return max(countLeadingZeros(size_bits(x) | 1), 8) - 8; }
fn mantissa_f32(x: f32) -> u32 { return ((size_bits(x) << spare_bits(x)) & 0x7fffff) | 0x800000; }
fn exponent_f32(x: f32) -> i32 { return max(i32(size_bits(x) >> 23), 1) - 150 - i32(spare_bits(x)); }

// The bits of the float32 nearest to mantissa * 2^exponent, for a mantissa of 32 bits.
fn nearest_f32(mantissa: u32, exponent: i32) -> u32 {
  let field = exponent + 157;
  let places = u32(clamp(-field, 0, 26));
  let kept = (mantissa >> places) | u32(((mantissa << 1) << (31 - places)) != 0);
  let bits = (u32(max(field, 0)) << 23) + (kept >> 8) + u32(((kept & 255) + ((kept >> 8) & 1)) > 128);
  return select(bits, 0x7f800000u, field > 253);
}

// The bits of the float32 nearest to x * 2^exponent.
fn nearest_f32_to_wide(x: vec2<u32>, exponent: i32) -> u32 {
  let top = shifted_left(x, leading_zeros(x));
  let bits = nearest_f32(top.y | u32(top.x != 0), exponent + 32 - leading_zeros(x));
  return select(0, bits, bool_from_i64(x));
}

fn bool_from_f32(x: f32) -> bool { return !is_zero(x); }

fn f32_from_i64(x: vec2<u32>) -> f32 {
  return bitcast<f32>(nearest_f32_to_wide(op_abs_i64(x), 0) | (x.y & 0x80000000u));
}

// Saturates, and NaN gives 0.
fn i32_from_f32(x: f32) -> i32 {
  let limit = select(i32(0x7fffffff + (sign_bit(x) >> 31)), 0, is_nan_f32(x));
  return select(limit, i32(x), size_bits(x) < 0x4f000000);
}

// Saturates, and NaN gives 0.
fn i64_from_f32(x: f32) -> vec2<u32> {
  let size = scaled(vec2(mantissa_f32(x), 0), exponent_f32(x));
  let limit = select(vec2(0xffffffffu, 0x7fffffffu), vec2(0, 0x80000000u), sign_bit(x) != 0);
  let integer = select(limit, negated_if(size, sign_bit(x) != 0), size_bits(x) < 0x5f000000);
  return select(integer, vec2(0u), is_nan_f32(x));
}

// Correctly rounded. WGSL's own may make 91 / 7 less than 13.
fn op_divide_f32(a: f32, b: f32) -> f32 {
  let bottom = mantissa_f32(b);
  let is_less = mantissa_f32(a) < bottom;
  let top = mantissa_f32(a) << u32(is_less);
  let inverse = 1 / f32(i32(bottom));
  var guess = i32(f32(i32(top)) * inverse * 0x1p24f);
  guess += i32(round(f32(i32((top << 24) - u32(guess) * bottom)) * inverse));
  let rest = i32((top << 24) - u32(guess) * bottom);
  let exponent = exponent_f32(a) - exponent_f32(b) - 31 - i32(is_less);
  var bits = nearest_f32((u32(guess + (rest >> 31)) << 7) | u32(rest != 0), exponent);
  let vanishes = is_zero(a) | is_infinite(b);
  let grows = is_zero(b) | is_infinite(a);
  bits = select(select(bits, 0x7f800000u, grows), 0, vanishes);
  bits = select(bits, 0x7fc00000u, (vanishes & grows) | !are_ordered(a, b));
  return bitcast<f32>(bits | (sign_bit(a) ^ sign_bit(b)));
}

// Correctly rounded.
fn op_sqrt_f32(x: f32) -> f32 {
  let is_even = (exponent_f32(x) & 1) == 0;
  let square = mantissa_f32(x) << u32(is_even);
  let rough = sqrt(f32(i32(square)) * 0x1p25f);
  var guess = i32(rough);
  guess += i32(round(f32(i32(square << 25) - guess * guess) / (2 * rough)));
  let rest = i32(square << 25) - guess * guess;
  let exponent = ((exponent_f32(x) - 25) >> 1) - 7;
  let bits = nearest_f32((u32(guess + (rest >> 31)) << 7) | u32(rest != 0), exponent);
  let edge = select(x, not_a_number(), bitcast<u32>(x) > 0x80000000u);
  return select(edge, bitcast<f32>(bits), is_positive_finite(x));
}

fn two_to_the(n: i32) -> f32 { return bitcast<f32>(u32(n + 127) << 23); }

// n and e^r - 1, where x = n ln 2 + r. The Taylor series to r^7: error 1.8e-8.
fn exp_parts(x: f32) -> vec2<f32> {
  let n = round(x * 1.442695);
  let r = min(x - n * 0.693359375, 1) + n * 2.1219444e-4;
  let tail = 0.041666668 + r * (0.008333334 + r * (0.0013888889 + r * 0.0001984127));
  return vec2(n, r + r * r * (0.5 + r * (0.16666667 + r * tail)));
}

// e^x * 2^more. Two factors reach subnormal numbers and infinity.
fn scaled_exp(x: f32, more: i32) -> f32 {
  let parts = exp_parts(clamp(x, -105, 90));
  let n = i32(parts.x) + more;
  let first = bitcast<f32>(bitcast<u32>(1 + parts.y) + (u32(n >> 1) << 23));
  return unless_nan(first * two_to_the(n - (n >> 1)), x);
}

fn op_exp_f32(x: f32) -> f32 { return scaled_exp(x, 0); }

// e^x - 1, for x up to 20.
fn small_expm1(x: f32) -> f32 {
  let parts = exp_parts(clamp(x, -20, 20));
  let scale = two_to_the(i32(parts.x));
  return parts.y * scale + max(scale - 1, -1);
}

fn is_tiny(x: f32) -> bool { return size_bits(x) < 0x33000000; }

fn op_tanh_f32(x: f32) -> f32 {
  let grown = small_expm1(2 * min(abs(x), 10));
  let size = select(grown / (grown + 2), 1, abs(x) > 9);
  return select(times_sign(size, x), x, is_tiny(x) | is_nan_f32(x));
}

fn op_erf_f32(x: f32) -> f32 {
  let size = min(abs(x), 4);
  let z = size * size;
  let tail = -0.026855126 + z * (0.005190734 + z * (-0.00080307614 + z * 7.920368e-05));
  let near = size + size * (0.12837917 + z * (-0.3761263 + z * (0.11283618 + z * tail)));
  let t = size - 1;
  let far = -1.216503 + t * (-0.059225854 + t * (0.013057148 + t * -0.0016708013));
  let log2_erfc = -2.6684167 + t * (-3.807215 + t * far);
  return unless_nan(times_sign(select(near, -small_expm1(log2_erfc * 0.6931472), size > 1), x), x);
}

// m and n, where |x| = m * 2^(n - 24) and m / 2^24 is in [0.707, 1.414).
fn log_parts(x: f32) -> vec2<i32> {
  let is_high = mantissa_f32(x) > 0xb504f3;
  return vec2(i32(mantissa_f32(x) << u32(!is_high)), exponent_f32(x) + 23 + i32(is_high));
}

// Any logarithm of x, given what it would be if x were positive and finite.
fn logarithm(x: f32, usual: f32) -> f32 {
  let edge = select(select(x, not_a_number(), sign_bit(x) != 0), float_of(0xff800000u), is_zero(x));
  return select(edge, usual, is_positive_finite(x));
}

fn op_log_f32(x: f32) -> f32 {
  let parts = log_parts(x);
  let n = f32(parts.y);
  let f = f32(parts.x - 0x1000000) * 0x1p-24f;
  let tail = -0.1660843 + f * (0.14180596 + f * (-0.132475 + f * (0.12914729 + f * -0.0762317)));
  let rest = -0.49999988 + f * (0.33333325 + f * (-0.2500161 + f * (0.20002013 + f * tail)));
  return logarithm(x, n * 0.693359375 + (n * -2.1219444e-4 + (rest * (f * f) + f)));
}

// The ratio undoes the rounding of 1 + x.
fn op_log1p_f32(x: f32) -> f32 {
  let sum = max(x + 1, -1);
  let ratio = select(1, x / (sum - 1), (x > -0.5) & (x < 1e7));
  return select(op_log_f32(sum) * ratio, x, (sum == 1) | is_nan_f32(x));
}

// Word `n` of 2 / pi, where word 0 is its integer part.
fn two_over_pi(n: u32) -> u32 {
  let first = select(vec2(0u, 0xa2f9836eu), vec2(0x4e441529u, 0xfc2757d1u), (n & 2) != 0);
  let later = select(vec2(0xf534ddc0u, 0xdb629599u), vec2(0x3c439041u, 0xfe5163abu), (n & 2) != 0);
  let pair = select(first, later, n >= 4);
  return select(pair.x, pair.y, (n & 1) != 0);
}

// 32 bits of 2 / pi, from bit `start` of word 0.
fn two_over_pi_from(start: u32) -> u32 {
  let n = start & 31;
  return (two_over_pi(start >> 5) << n) | ((two_over_pi((start >> 5) + 1) >> 1) >> (31 - n));
}

// sin |x| and cos |x|. The angle is reduced in integers, as a fraction of a full turn.
fn sine_and_cosine(x: f32) -> vec2<f32> {
  let mantissa = (size_bits(x) & 0x7fffff) | 0x800000;
  let start = max(size_bits(x) >> 23, 120) - 120;
  let upper = vec2(two_over_pi_from(start + 32), two_over_pi_from(start));
  let carried = wide_product(mantissa, two_over_pi_from(start + 64)).y;
  let turn = op_add_i64(op_multiply_i64(upper, vec2(mantissa, 0)), vec2(carried, 0));
  let is_small = abs(x) < 0.785;
  let quarters = select((turn.y + 0x20000000) >> 30, 0, is_small);
  let left = shifted_left(turn, 2);
  let reduced = float_of(bitcast<u32>(roughly(op_abs_i64(left)) * 8.515304e-20) | (left.y & 0x80000000u));
  let r = select(reduced, abs(x), is_small);
  let z = r * r;
  let odd = r + r * z * (-0.16666654 + z * (0.008332096 + z * -0.00019505627));
  let even = 1 + z * (-0.5 + z * (0.04166664 + z * (-0.001388713 + z * 2.441208e-05)));
  let both = bitcast<vec2<u32>>(select(vec2(odd, even), vec2(even, odd), (quarters & 1) != 0));
  let signs = (vec2(quarters, quarters + 1) & vec2(2u)) << vec2(30u);
  return bitcast<vec2<f32>>(select(vec2(0x7fc00000u), both ^ signs, is_finite(x)));
}

fn op_sin_f32(x: f32) -> f32 { return times_sign(sine_and_cosine(x).x, x); }
fn op_cos_f32(x: f32) -> f32 { return sine_and_cosine(x).y; }

// log2 |x| * 2^55 as an int64, good to 29 bits, from the series in s = (m - 1) / (m + 1).
// That is atanh's Taylor series, with 0.093 for 1 / 11 to cover the later terms: error 2.9e-10.
fn fixed_log2(x: f32) -> vec2<u32> {
  let parts = log_parts(x);
  let gap = u32(abs(parts.x - 0x1000000));
  let places = countLeadingZeros(gap | 1) - 8;
  let bottom = parts.x + 0x1000000;
  let inverse = 1 / f32(bottom);
  let guess = i32(f32(i32(gap << places)) * inverse * 0x1p24f);
  let rest = f32(i32((gap << places) << 24) - guess * bottom) * inverse;
  let s = f32(i32(gap)) * inverse;
  let z = s * s;
  let tail = z * (0.33333334 + z * (0.2 + z * (0.14285715 + z * (0.11111111 + z * 0.093))));
  let series = (u32(guess) << 8) + u32(i32(round((rest + tail * f32(guess)) * 256)));
  let part = shifted_right(wide_product(series, 0xb8aa3b29u), 7 + i32(places));
  return op_add_i64(vec2(0, u32(parts.y) << 23), negated_if(part, parts.x < 0x1000000));
}

// The bits of 2^(t / 2^32) for an int64, good to 28 bits before they are rounded.
// A fit of 2^f on [0, 1], whose first two coefficients are in fixed point: error 9.7e-10.
fn fixed_exp2(t: vec2<u32>) -> u32 {
  let f = f32(t.x >> 8) * 0x1p-24f;
  let tail = 0.00961616 + f * (0.0013389053 + f * (0.00014609632 + f * 2.0731864e-05));
  let second = 0x3d7f7ba6u + u32(i32(f * (0.05550444 + f * tail) * 0x1p32f));
  let grown = wide_product(t.x, 0xb17217f9u + wide_product(t.x, second).y).y;
  // Rounding may carry past 32 bits.
  let mantissa = select(grown >> 1, 0x7fffffffu, (grown < 0x1000) & (t.x > 0x80000000u));
  return nearest_f32(mantissa | 0x80000000u, i32(t.y) - 31);
}

// Exact where the result can be.
fn op_pow_f32(x: f32, y: f32) -> f32 {
  let level = fixed_log2(x);
  let places = leading_zeros(op_abs_i64(level));
  let top = shifted_left(op_abs_i64(level), places);
  let factor = mantissa_f32(y) << 8;
  let product = op_add_i64(wide_product(top.y, factor), vec2(wide_product(top.x, factor).y, 0));
  let drop = places - exponent_f32(y) - 1;
  let is_one = size_bits(x) == 0x3f800000;
  let is_extreme = ((drop < 22) & !is_one) | is_zero(x) | is_infinite(x);
  let t = select(shifted_right(product, drop), vec2(0, 1024u), is_extreme);
  let size = fixed_exp2(negated_if(t, has_sign(level) != (sign_bit(y) != 0)));
  let is_integer = (floor(y) == y) & (size_bits(y) >= 0x3f800000);
  let is_odd = is_integer & (floor(y * 0.5) != y * 0.5);
  let has_no_root = is_positive_finite(-x) & !is_integer;
  let bits = select(size | select(0, sign_bit(x), is_odd), 0x7fc00000u, has_no_root | !are_ordered(x, y));
  return select(bitcast<f32>(bits), 1, is_zero(y) | (bitcast<u32>(x) == 0x3f800000));
}
