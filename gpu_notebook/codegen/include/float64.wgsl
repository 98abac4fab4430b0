// float64 in integer arithmetic, for JavaScript's integers and indices. All is exact but
// powers and logarithms.

fn nan_f64() -> vec2<u32> { return vec2(0u, 0x7ff80000u); }
fn infinity_f64() -> vec2<u32> { return vec2(0u, 0x7ff00000u); }
fn one_f64() -> vec2<u32> { return vec2(0u, 0x3ff00000u); }
fn sign_of(x: vec2<u32>) -> vec2<u32> { return vec2(0, x.y & 0x80000000u); }
fn op_abs_f64(x: vec2<u32>) -> vec2<u32> { return vec2(x.x, x.y & 0x7fffffff); }
fn op_negative_f64(x: vec2<u32>) -> vec2<u32> { return vec2(x.x, x.y ^ 0x80000000u); }
fn field_of(x: vec2<u32>) -> i32 { return i32((x.y >> 20) & 0x7ff); }
fn is_finite_f64(x: vec2<u32>) -> bool { return field_of(x) != 0x7ff; }
fn is_nan_f64(x: vec2<u32>) -> bool { return (op_abs_f64(x).y | u32(x.x != 0)) > 0x7ff00000; }
fn bool_from_f64(x: vec2<u32>) -> bool { return bool_from_i64(op_abs_f64(x)); }
fn op_truth_f64(x: vec2<u32>) -> bool { return bool_from_f64(x) & !is_nan_f64(x); }
fn op_sign_f64(x: vec2<u32>) -> vec2<u32> { return select(x, one_f64() | sign_of(x), op_truth_f64(x)); }

// An int64 that is ordered as the number is.
fn rank_of(x: vec2<u32>) -> vec2<u32> { return negated_if(op_abs_f64(x), has_sign(x)); }

fn op_less_f64(a: vec2<u32>, b: vec2<u32>) -> bool {
  return op_less_i64(rank_of(a), rank_of(b)) & !is_nan_f64(a) & !is_nan_f64(b);
}

fn op_less_equal_f64(a: vec2<u32>, b: vec2<u32>) -> bool {
  return op_less_equal_i64(rank_of(a), rank_of(b)) & !is_nan_f64(a) & !is_nan_f64(b);
}

fn op_equal_f64(a: vec2<u32>, b: vec2<u32>) -> bool {
  return (op_equal_i64(a, b) | !bool_from_f64(a | b)) & !is_nan_f64(a);
}

// A finite number is ±digits * 2^place, with the digits below 2^53.

fn digits_of(x: vec2<u32>) -> vec2<u32> { return vec2(x.x, (x.y & 0xfffff) | (u32(field_of(x) != 0) << 20)); }
fn place_of(x: vec2<u32>) -> i32 { return max(field_of(x), 1) - 1075; }

// One that is not 0 is also ±mantissa * 2^exponent, with the mantissa in [2^52, 2^53).

fn mantissa_f64(x: vec2<u32>) -> vec2<u32> { return shifted_left(digits_of(x), leading_zeros(digits_of(x)) - 11); }
fn exponent_f64(x: vec2<u32>) -> i32 { return place_of(x) + 11 - leading_zeros(digits_of(x)); }

// The lowest bit tells whether any were lost.
fn shifted_right_sticky(x: vec2<u32>, places: i32) -> vec2<u32> {
  return shifted_right(x, places) | vec2(u32(bool_from_i64(shifted_left(x, max(64 - places, 0)))), 0);
}

// The float64 nearest to x * 2^exponent.
fn nearest_f64(x: vec2<u32>, exponent: i32) -> vec2<u32> {
  let field = exponent + 1085 - leading_zeros(x);
  let kept = shifted_right_sticky(shifted_left(x, leading_zeros(x)), max(-field, 0));
  let carry = u32(((kept.x & 0x7ff) + ((kept.x >> 11) & 1)) > 0x400);
  let bits = op_add_i64(shifted_right(kept, 11), vec2(carry, u32(max(field, 0)) << 20));
  return select(vec2(0u), select(bits, infinity_f64(), field > 2045), bool_from_i64(x));
}

fn f64_from_i32(x: i32) -> vec2<u32> {
  let places = countLeadingZeros(u32(abs(x)) | 1);
  let top = u32(abs(x)) << places;
  let high = (((1053 - places) << 20) + (top >> 11)) | (u32(x) & 0x80000000u);
  return vec2(top << 21, select(high, 0, x == 0));
}

fn f64_from_i64(x: vec2<u32>) -> vec2<u32> { return nearest_f64(op_abs_i64(x), 0) | sign_of(x); }

fn f64_from_f32(x: f32) -> vec2<u32> {
  let field = select(2046, u32(exponent_f32(x) + 1045), is_finite(x));
  let size = vec2(mantissa_f32(x) << 29, (field << 20) + (mantissa_f32(x) >> 3));
  return select(size, vec2(0u), is_zero(x)) | vec2(0, sign_bit(x));
}

fn f32_from_f64(x: vec2<u32>) -> f32 {
  let top = shifted_left(digits_of(x), 11);
  let bits = nearest_f32(top.y | u32(top.x != 0), place_of(x) + 21);
  return bitcast<f32>(select(bits, 0x7fc00000u, is_nan_f64(x)) | sign_of(x).y);
}

// The low 64 bits of the integer part; 0 for NaN and infinity.
fn integer_bits(x: vec2<u32>) -> vec2<u32> { return negated_if(scaled(digits_of(x), place_of(x)), has_sign(x)); }

fn op_wrap_f64(x: vec2<u32>) -> i32 { return i32(integer_bits(x).x); }

// Saturates, and NaN gives 0.
fn i32_from_f64(x: vec2<u32>) -> i32 {
  let limit = select(i32(0x7fffffff + (x.y >> 31)), 0, is_nan_f64(x));
  return select(limit, op_wrap_f64(x), field_of(x) < 1023 + 31);
}

// Saturates, and NaN gives 0.
fn i64_from_f64(x: vec2<u32>) -> vec2<u32> {
  let limit = select(vec2(0xffffffffu, 0x7fffffffu), vec2(0, 0x80000000u), has_sign(x));
  return select(select(limit, vec2(0u), is_nan_f64(x)), integer_bits(x), field_of(x) < 1023 + 63);
}

// The bits that are after the point, in a number of at least 1.
fn fraction_mask(x: vec2<u32>) -> vec2<u32> { return shifted_right(vec2(0xffffffffu), 64 + place_of(x)); }

// Truncates after adding `nudge` to the bits. A size below 1 gives 1 if it `grows`.
fn nudged(x: vec2<u32>, nudge: vec2<u32>, grows: bool) -> vec2<u32> {
  let small = select(vec2(0u), one_f64(), grows) | sign_of(x);
  return select(op_add_i64(x, nudge) & ~fraction_mask(x), small, field_of(x) < 1023);
}

fn op_trunc_f64(x: vec2<u32>) -> vec2<u32> { return nudged(x, vec2(0u), false); }

fn op_floor_f64(x: vec2<u32>) -> vec2<u32> {
  return nudged(x, select(vec2(0u), fraction_mask(x), has_sign(x)), has_sign(x) & bool_from_f64(x));
}

fn op_ceil_f64(x: vec2<u32>) -> vec2<u32> { return op_negative_f64(op_floor_f64(op_negative_f64(x))); }

// Halves go up.
fn op_round_f64(x: vec2<u32>) -> vec2<u32> {
  let under_half = shifted_right(fraction_mask(x), 1);
  let grows = op_less_equal_i64(vec2(u32(has_sign(x)), 0x3fe00000u), op_abs_f64(x));
  return nudged(x, select(fraction_mask(x) ^ under_half, under_half, has_sign(x)), grows);
}

fn op_add_f64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let is_less = op_less_i64(op_abs_f64(a), op_abs_f64(b));
  let large = select(a, b, is_less);
  let small = select(b, a, is_less);
  let aligned = shifted_right_sticky(shifted_left(digits_of(small), 9), place_of(large) - place_of(small));
  let sum = op_add_i64(shifted_left(digits_of(large), 9), negated_if(aligned, has_sign(a ^ b)));
  let usual = nearest_f64(sum, place_of(large) - 9) | sign_of(select(a & b, large, bool_from_i64(sum)));
  return select(select(large, nan_f64(), !bool_from_i64(sum)), usual, is_finite_f64(large));
}

fn op_subtract_f64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { return op_add_f64(a, op_negative_f64(b)); }

// The high 64 bits of a product. The lowest tells whether any of the others are set.
fn high_product(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let low = wide_product(a.x, b.x);
  let first = op_add_i64(wide_product(a.y, b.x), vec2(low.y, 0));
  let second = op_add_i64(wide_product(a.x, b.y), vec2(first.x, 0));
  let high = op_add_i64(op_add_i64(wide_product(a.y, b.y), vec2(first.y, 0)), vec2(second.y, 0));
  return high | vec2(u32((low.x | second.x) != 0), 0);
}

// A product or a quotient, given its usual size and whether its operands make it 0 or infinite.
fn with_edges(a: vec2<u32>, b: vec2<u32>, usual: vec2<u32>, vanishes: bool, grows: bool) -> vec2<u32> {
  let size = select(select(usual, infinity_f64(), grows), vec2(0u), vanishes);
  return select(size | sign_of(a ^ b), nan_f64(), (vanishes & grows) | is_nan_f64(a) | is_nan_f64(b));
}

fn op_multiply_f64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let product = high_product(shifted_left(mantissa_f64(a), 11), shifted_left(mantissa_f64(b), 11));
  let usual = nearest_f64(product, exponent_f64(a) + exponent_f64(b) + 42);
  return with_edges(a, b, usual, !bool_from_f64(a) | !bool_from_f64(b), !is_finite_f64(a) | !is_finite_f64(b));
}

fn op_divide_f64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let bottom = mantissa_f64(b);
  let first = division_step(mantissa_f64(a), 18, bottom);
  let second = division_step(first.xy, 18, bottom);
  let third = division_step(second.xy, 18, bottom);
  let low = (second.z << 22) | (third.z << 4) | u32(bool_from_i64(third.xy));
  let usual = nearest_f64(vec2(low, (first.z << 8) | (second.z >> 10)), exponent_f64(a) - exponent_f64(b) - 58);
  return with_edges(a, b, usual, !bool_from_f64(a) | !is_finite_f64(b), !bool_from_f64(b) | !is_finite_f64(a));
}

fn op_remainder_f64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let is_valid = is_finite_f64(a) & op_truth_f64(b);
  let is_less = op_less_i64(op_abs_f64(a), op_abs_f64(b));
  let places = select(exponent_f64(a) - exponent_f64(b), 0, is_less | !is_valid);
  let size = nearest_f64(shifted_remainder(mantissa_f64(a), places, mantissa_f64(b)), exponent_f64(b));
  return select(nan_f64(), select(size | sign_of(a), a, is_less), is_valid);
}

// Newton's step: from about the root of `square` to that of square << (2 * places).
fn root_step(root: vec2<u32>, square: vec2<u32>, places: i32) -> vec2<u32> {
  let rest = op_subtract_i64(square, op_multiply_i64(root, root));
  let change = i32(round(roughly(op_abs_i64(rest)) / roughly(root) * two_to_the(places - 1)));
  return op_add_i64(shifted_left(root, places), i64_from_i32(select(change, -change, has_sign(rest))));
}

fn op_sqrt_f64(x: vec2<u32>) -> vec2<u32> {
  let square = shifted_left(mantissa_f64(x), exponent_f64(x) & 1);
  let rough = root_step(vec2(u32(sqrt(roughly(square))), 0), square, 14);
  let root = root_step(rough, shifted_left(square, 28), 13);
  let rest = op_subtract_i64(shifted_left(square, 54), op_multiply_i64(root, root));
  let usual = nearest_f64(op_add_i64(shifted_left(root, 2), op_sign_i64(rest)), (exponent_f64(x) >> 1) - 29);
  let edge = select(x, nan_f64(), has_sign(x) & bool_from_f64(x));
  return select(edge, usual, !has_sign(x) & bool_from_f64(x) & is_finite_f64(x));
}

// log2(m / 2^63) * 2^64. Each squaring gives a bit.
fn fraction_log2(m: vec2<u32>) -> vec2<u32> {
  var bits = vec2(0u);
  var square = m;
  for (var n = 0; n < 64; n++) {
    square = high_product(square, square);
    bits = shifted_left(bits, 1) | vec2(square.y >> 31, 0);
    square = shifted_left(square, i32(!has_sign(square)));
  }
  return bits;
}

// 2^(f / 2^64) * 2^62. Each step doubles the argument of e^x - 1, which is kept times 2^n.
fn fraction_exp2(f: vec2<u32>) -> vec2<u32> {
  var grown = shifted_right(high_product(f, vec2(0xd1cf79abu, 0xb17217f7u)), 1);
  for (var n = 63; n > 0; n--) { grown = op_add_i64(grown, shifted_right(high_product(grown, grown), n)); }
  return op_add_i64(shifted_right(grown, 1), vec2(0, 0x40000000u));
}

// |log2 |x|| as 64 bits, and how many of them are before the point.
fn log2_size(x: vec2<u32>) -> vec3<u32> {
  let integer = exponent_f64(x) + 52;
  let fraction = fraction_log2(shifted_left(mantissa_f64(x), 11));
  let high = vec2(u32(select(integer, -integer - i32(bool_from_i64(fraction)), integer < 0)), 0);
  let places = 64 - leading_zeros(high);
  return vec3(shifted_left(high, 64 - places) | shifted_right(negated_if(fraction, integer < 0), places), u32(places));
}

// log2(1 + d) by its series, for a d so small that 64 bits after the point are too few.
fn small_log2(d: vec2<u32>) -> vec2<u32> {
  var sum = vec2(0u);
  for (var n = 8; n > 0; n--) {
    sum = op_subtract_f64(op_divide_f64(one_f64(), f64_from_i32(n)), op_multiply_f64(d, sum));
  }
  return op_multiply_f64(op_multiply_f64(d, sum), vec2(0x652b82feu, 0x3ff71547u));
}

// log2(x) * factor / 2^63.
fn scaled_log2(x: vec2<u32>, factor: vec2<u32>) -> vec2<u32> {
  let d = op_subtract_f64(x, one_f64());
  if field_of(d) < 1023 - 8 { return op_multiply_f64(small_log2(d), nearest_f64(factor, -63)); }
  let level = log2_size(x);
  let size = select(infinity_f64(), nearest_f64(high_product(level.xy, factor), i32(level.z) - 63), bool_from_f64(x));
  let usual = select(size, op_negative_f64(size), field_of(x) < 1023);
  return select(select(x, usual, is_finite_f64(x)), nan_f64(), has_sign(x) & bool_from_f64(x));
}

fn op_log2_f64(x: vec2<u32>) -> vec2<u32> { return scaled_log2(x, vec2(0u, 0x80000000u)); }
fn op_log_f64(x: vec2<u32>) -> vec2<u32> { return scaled_log2(x, vec2(0xe8e7bcd6u, 0x58b90bfbu)); }
fn op_log10_f64(x: vec2<u32>) -> vec2<u32> { return scaled_log2(x, vec2(0x3ef3fde6u, 0x268826a1u)); }

// |x|^y, for a y that is not 0, and neither NaN. Its relative error is about |y| / 2^62.
fn size_power(x: vec2<u32>, y: vec2<u32>) -> vec2<u32> {
  let level = log2_size(x);
  let product = high_product(level.xy, shifted_left(mantissa_f64(y), 11));
  let point = i32(level.z) + exponent_f64(y) + 53;
  let is_huge = bool_from_i64(product) & (point - leading_zeros(product) > 12);
  let is_extreme = is_huge | !bool_from_f64(x) | !is_finite_f64(x);
  let n = select(i32(scaled(product, point - 64).x), 4096, is_extreme);
  let f = scaled(product, point);
  let shrinks = (field_of(x) < 1023) != has_sign(y);
  return nearest_f64(fraction_exp2(negated_if(f, shrinks)), select(n, -n - i32(bool_from_i64(f)), shrinks) - 62);
}

fn integer_power_f64(x: vec2<u32>, count: i32) -> vec2<u32> {
  var power = one_f64();
  var square = x;
  for (var n = count; n != 0; n >>= 1) {
    power = select(power, op_multiply_f64(power, square), (n & 1) != 0);
    square = op_multiply_f64(square, square);
  }
  return power;
}

// Small integer powers are exact where they can be. 1 to the power of NaN or infinity is NaN.
fn op_power_f64(x: vec2<u32>, y: vec2<u32>) -> vec2<u32> {
  let is_integer = op_equal_f64(op_trunc_f64(y), y);
  if is_integer & (u32(i32_from_f64(y)) < 64) { return integer_power_f64(x, i32_from_f64(y)); }
  let has_no_root = has_sign(x) & bool_from_f64(x) & is_finite_f64(x) & !is_integer;
  let is_open = op_equal_i64(op_abs_f64(x), one_f64()) & !is_finite_f64(y);
  if has_no_root | is_open | is_nan_f64(x) | is_nan_f64(y) { return nan_f64(); }
  return size_power(x, y) | select(vec2(0u), sign_of(x), is_integer & ((op_wrap_f64(y) & 1) != 0));
}
