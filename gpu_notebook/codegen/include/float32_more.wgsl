// The operations on float32 that only JavaScript has. See float32.wgsl.

fn op_truth_f32(x: f32) -> bool { return !is_zero(x) & !is_nan_f32(x); }
fn op_sign_f32(x: f32) -> f32 { return select(x, times_sign(1, x), op_truth_f32(x)); }

// Halves go up.
fn op_round_f32(x: f32) -> f32 {
  return select(ceil(x), floor(x), (abs(x) < 0x1p23f) & (max(ceil(x) - 0.5, -0x1p24f) > x));
}

// The low 32 bits of the integer part; 0 for NaN and infinity.
fn op_wrap_f32(x: f32) -> i32 {
  let low = i32(scaled(vec2(mantissa_f32(x), 0), exponent_f32(x)).x);
  return select(low, -low, sign_bit(x) != 0);
}

// Exact.
fn op_remainder_f32(a: f32, b: f32) -> f32 {
  let is_valid = is_finite(a) & op_truth_f32(b);
  let is_less = size_bits(a) < size_bits(b);
  let places = select(exponent_f32(a) - exponent_f32(b), 0, is_less | !is_valid);
  let rest = shifted_remainder(vec2(mantissa_f32(a), 0), places, vec2(mantissa_f32(b), 0)).x;
  let found = bitcast<f32>(nearest_f32_to_wide(vec2(rest, 0), exponent_f32(b)) | sign_bit(a));
  return select(not_a_number(), select(found, a, is_less), is_valid);
}

// 1 to the power of NaN or infinity is NaN.
fn op_power_f32(x: f32, y: f32) -> f32 {
  return select(op_pow_f32(x, y), not_a_number(), (size_bits(x) == 0x3f800000) & !is_finite(y));
}

fn op_expm1_f32(x: f32) -> f32 {
  return select(select(small_expm1(x), op_exp_f32(x), x > 18), x, is_tiny(x) | is_nan_f32(x));
}

// Exact for powers of 2.
fn op_log2_f32(x: f32) -> f32 { return logarithm(x, f32_from_i64(fixed_log2(x)) * 0x1p-55f); }

// Exact for powers of 10.
fn op_log10_f32(x: f32) -> f32 {
  let level = fixed_log2(x);
  let size = op_abs_i64(level);
  let product = op_add_i64(wide_product(size.y, 0x9a209a85u), vec2(wide_product(size.x, 0x9a209a85u).y, 0));
  return logarithm(x, bitcast<f32>(nearest_f32_to_wide(product, -56) | (level.y & 0x80000000u)));
}

// Exact for cubes. The logarithm is made positive to be divided.
fn op_cbrt_f32(x: f32) -> f32 {
  let level = shifted_right(op_add_i64(fixed_log2(x), vec2(0, 150u << 23)), 23);
  let third = vec2(level.x / 3 + level.y % 3 * 0x55555555, level.y / 3 - 50);
  return select(x, times_sign(bitcast<f32>(fixed_exp2(third)), x), is_positive_finite(abs(x)));
}

// Scaled, so that the squares stay in range.
fn op_hypot_f32(a: f32, b: f32) -> f32 {
  let n = clamp(i32(max(size_bits(a), size_bits(b)) >> 23) - 127, -126, 126);
  let near = min(abs(vec2(a, b)) * two_to_the(-n), vec2(4.0));
  let found = op_sqrt_f32(near.x * near.x + near.y * near.y) * two_to_the(n);
  return select(select(not_a_number(), found, are_ordered(a, b)), infinity(), is_infinite(a) | is_infinite(b));
}

fn op_tan_f32(x: f32) -> f32 {
  let both = sine_and_cosine(x);
  return select(not_a_number(), times_sign(both.x / both.y, x), is_finite(x));
}

// A fit of atan on [0, 1]: error 2.5e-8.
fn op_atan2_f32(y: f32, x: f32) -> f32 {
  let low = min(size_bits(x), size_bits(y));
  let high = max(size_bits(x), size_bits(y));
  let r = select(op_divide_f32(float_of(low), float_of(high)), f32(high != 0), low == high);
  let z = r * r;
  let tail = -0.0865688 + z * (0.06250169 + z * (-0.03587154 + z * (0.013507771 + z * -0.0023869972)));
  var angle = r + r * z * (-0.3333333 + z * (0.1999974 + z * (-0.14278568 + z * (0.110337645 + z * tail))));
  angle = select(angle, 1.5707964 - angle, size_bits(y) > size_bits(x));
  angle = select(angle, 3.1415927 - angle, sign_bit(x) != 0);
  return select(not_a_number(), times_sign(angle, y), are_ordered(x, y));
}

fn op_atan_f32(x: f32) -> f32 { return op_atan2_f32(x, 1); }

// The root of 1 - x^2.
fn other_side(x: f32) -> f32 { return op_sqrt_f32(unless_nan(min(1 - abs(x), 1) * (1 + abs(x)), x)); }

fn op_asin_f32(x: f32) -> f32 { return op_atan2_f32(x, other_side(x)); }
fn op_acos_f32(x: f32) -> f32 { return op_atan2_f32(other_side(x), x); }

fn op_sinh_f32(x: f32) -> f32 {
  let grown = small_expm1(abs(x));
  let size = select(0.5 * (grown + grown / (grown + 1)), scaled_exp(abs(x), -1), abs(x) > 10);
  return select(times_sign(size, x), x, is_tiny(x) | is_nan_f32(x));
}

fn op_cosh_f32(x: f32) -> f32 {
  let part = scaled_exp(abs(x), -1);
  return select(select(part + 0.25 / part, part, abs(x) > 10), 1, is_tiny(x));
}

// log(1 + near), or where x is huge log(2 x).
fn inverse_hyperbolic(x: f32, near: f32) -> f32 {
  let is_huge = size_bits(x) > 0x4c000000;
  return op_log1p_f32(select(near, x, is_huge)) + select(0, 0.6931472f, is_huge);
}

fn op_asinh_f32(x: f32) -> f32 {
  let found = inverse_hyperbolic(abs(x), abs(x) + x * x / (1 + sqrt(1 + x * x)));
  return select(times_sign(found, x), x, is_tiny(x));
}

fn op_acosh_f32(x: f32) -> f32 {
  let t = max(x - 1, 0);
  return select(not_a_number(), inverse_hyperbolic(x, t + op_sqrt_f32(t * (t + 2))), op_less_equal_f32(1, x));
}

fn op_atanh_f32(x: f32) -> f32 {
  let size = 0.5 * op_log1p_f32(op_divide_f32(2 * abs(x), 1 - abs(x)));
  return select(select(not_a_number(), times_sign(size, x), size_bits(x) <= 0x3f800000), x, is_tiny(x));
}
