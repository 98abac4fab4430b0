// The operations on integers in WGSL, apart from its own operators, and those that all types share.
// They mean what scalars.h and cuda.h say. `dialects/library.py` explains T.

// Its result is not a constant expression.
fn same_T(x: T) -> T { return x; }

// A driver cannot see through this, so it cannot fuse or reorder the operations on either side.
fn opaque(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ zero); }

fn op_maximum_T(a: T, b: T) -> T { return select(b, a, op_less_T(b, a) | is_nan_T(a)); }
fn op_minimum_T(a: T, b: T) -> T { return select(b, a, op_less_T(a, b) | is_nan_T(a)); }
fn op_not_equal_T(a: T, b: T) -> bool { return !op_equal_T(a, b); }
fn op_truth_T(x: T) -> bool { return bool_from_T(x); }

// Truncates. NaN gives the lowest int, and what is too large the limits above that.
fn op_index_T(x: T) -> i32 { return select(max(i32_from_T(x), -0x7fffffff), i32(-0x80000000), is_nan_T(x)); }

// 32 bits.

fn op_maximum_i32(a: i32, b: i32) -> i32 { return max(a, b); }
fn op_minimum_i32(a: i32, b: i32) -> i32 { return min(a, b); }
fn op_sign_i32(x: i32) -> i32 { return clamp(x, -1, 1); }
fn op_divide_i32(a: i32, b: i32) -> i32 { return a / b; }

// Drivers disagree about `%` of negative numbers.
fn op_remainder_i32(a: i32, b: i32) -> i32 { return a - a / b * b; }

fn op_pow_i32(x: i32, y: i32) -> i32 {
  var power = 1;
  var square = x;
  for (var n = u32(select(y, y & 1, y < 0)); n != 0; n >>= 1) {
    power *= select(1, square, (n & 1) != 0);
    square *= square;
  }
  return select(power, 0, (y < 0) & (x != 1) & (x != -1));
}

fn op_inside_i32(index: i32, size: i32) -> bool { return u32(index) < u32(size); }
fn op_shift_left_i32(x: i32, places: i32) -> i32 { return i32(u32(x) << u32(places & 31)); }
fn op_shift_right_i32(x: i32, places: i32) -> i32 { return x >> u32(places & 31); }

fn op_shift_unsigned_i32(x: i32, places: i32) -> vec2<u32> {
  return vec2(u32(x) >> u32(places & 31), 0);
}

fn op_imul_i32(a: i32, b: i32) -> i32 { return a * b; }
fn op_clz32_i32(x: i32) -> i32 { return i32(countLeadingZeros(u32(x))); }
fn bool_from_i32(x: i32) -> bool { return x != 0; }
fn f32_from_i32(x: i32) -> f32 { return f32(x); }

// 64 bits, the low word first.

fn i64_from_i32(x: i32) -> vec2<u32> { return vec2(u32(x), u32(x >> 31)); }
fn i32_from_i64(x: vec2<u32>) -> i32 { return i32(x.x); }
fn bool_from_i64(x: vec2<u32>) -> bool { return (x.x | x.y) != 0; }
fn is_nan_i64(x: vec2<u32>) -> bool { return false; }
fn has_sign(x: vec2<u32>) -> bool { return i32(x.y) < 0; }

fn op_add_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let low = a.x + b.x;
  return vec2(low, a.y + b.y + u32(low < a.x));
}

fn op_subtract_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn op_negative_i64(x: vec2<u32>) -> vec2<u32> { return op_subtract_i64(vec2(0u), x); }
fn negated_if(x: vec2<u32>, holds: bool) -> vec2<u32> { return select(x, op_negative_i64(x), holds); }
fn op_abs_i64(x: vec2<u32>) -> vec2<u32> { return negated_if(x, has_sign(x)); }

fn op_sign_i64(x: vec2<u32>) -> vec2<u32> {
  return i64_from_i32((i32(x.y) >> 31) | i32(bool_from_i64(x)));
}

// All 64 bits of a product.
fn wide_product(a: u32, b: u32) -> vec2<u32> {
  let first = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);
  let second = (a & 0xffff) * (b >> 16) + (first & 0xffff);
  return vec2(a * b, (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16));
}

fn op_multiply_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  return wide_product(a.x, b.x) + vec2(0, a.x * b.y + a.y * b.x);
}

fn op_equal_i64(a: vec2<u32>, b: vec2<u32>) -> bool { return (a.x == b.x) & (a.y == b.y); }

fn op_less_i64(a: vec2<u32>, b: vec2<u32>) -> bool {
  return select(i32(a.y) < i32(b.y), a.x < b.x, a.y == b.y);
}

fn op_less_equal_i64(a: vec2<u32>, b: vec2<u32>) -> bool { return !op_less_i64(b, a); }
fn op_inside_i64(index: vec2<u32>, size: i32) -> bool { return (index.y == 0) & (index.x < u32(size)); }

fn leading_zeros(x: vec2<u32>) -> i32 {
  return i32(countLeadingZeros(select(x.y, x.x, x.y == 0))) + select(0, 32, x.y == 0);
}

// By 64 or more, or by a negative number, it gives 0.
fn shifted_left(x: vec2<u32>, places: i32) -> vec2<u32> {
  let n = u32(places) & 31;
  let moved = vec2(x.x << n, (x.y << n) | ((x.x >> 1) >> (31 - n)));
  return select(vec2(0, select(0, moved.x, u32(places) < 64)), moved, u32(places) < 32);
}

// Unsigned. By 64 or more, or by a negative number, it gives 0.
fn shifted_right(x: vec2<u32>, places: i32) -> vec2<u32> {
  let n = u32(places) & 31;
  let moved = vec2((x.x >> n) | ((x.y << 1) << (31 - n)), x.y >> n);
  return select(vec2(select(0, moved.y, u32(places) < 64), 0), moved, u32(places) < 32);
}

// Unsigned, and times 2^places.
fn scaled(x: vec2<u32>, places: i32) -> vec2<u32> {
  return shifted_left(x, places) | shifted_right(x, -places);
}

fn op_pow_i64(x: vec2<u32>, y: vec2<u32>) -> vec2<u32> {
  let one = vec2(1u, 0u);
  var power = one;
  var square = x;
  for (var n = select(y, y & one, has_sign(y)); bool_from_i64(n); n = shifted_right(n, 1)) {
    power = op_multiply_i64(power, select(one, square, (n.x & 1) != 0));
    square = op_multiply_i64(square, square);
  }
  return select(power, vec2(0u), has_sign(y) & !op_equal_i64(op_abs_i64(x), one));
}

// For a positive `b`, and both within 2^53.
fn op_remainder_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let size = op_abs_i64(a);
  let places = leading_zeros(b) - 11;
  var rest = vec2(size.x % b.x, 0);
  if (size.y | b.y) != 0 {
    let more = leading_zeros(size) - 11;
    let found = shifted_remainder(scaled(size, more), max(places - more, 0), scaled(b, places));
    rest = select(scaled(found, -places), size, places < more);
  }
  return negated_if(rest, has_sign(a));
}

// Within a few units in the last place of a float32.
fn roughly(x: vec2<u32>) -> f32 { return f32(x.y) * 4294967296.0 + f32(x.x); }

// The remainder and the quotient of (a << places) / b, for a < 2 b < 2^55 and up to 18 places.
fn division_step(a: vec2<u32>, places: i32, b: vec2<u32>) -> vec3<u32> {
  let guess = u32(max(roughly(a) / roughly(b) * f32(1u << u32(places)) - 0.5, 0));
  let rest = op_subtract_i64(shifted_left(a, places), op_multiply_i64(b, vec2(guess, 0)));
  let less = op_subtract_i64(rest, b);
  return select(vec3(less, guess + 1), vec3(rest, guess), has_sign(less));
}

// The remainder of (a << places) / b, for a < 2 b < 2^55.
fn shifted_remainder(a: vec2<u32>, places: i32, b: vec2<u32>) -> vec2<u32> {
  var rest = a;
  for (var left = places; left >= 0; left -= 18) { rest = division_step(rest, min(left, 18), b).xy; }
  return rest;
}

// SplitMix64's output function.
fn scramble(start: vec2<u32>) -> vec2<u32> {
  var z = op_multiply_i64(start ^ shifted_right(start, 30), vec2(0x1ce4e5b9u, 0xbf58476du));
  z = op_multiply_i64(z ^ shifted_right(z, 27), vec2(0x133111ebu, 0x94d049bbu));
  return z ^ shifted_right(z, 31);
}

fn op_random_f32(key: vec2<u32>, index: vec2<u32>) -> f32 {
  let offset = op_multiply_i64(index, vec2(0x7f4a7c15u, 0x9e3779b9u));
  return f32(scramble(op_add_i64(scramble(key), offset)).y >> 8) * 0x1p-24f;
}
