// Warp operations, and calls into the C library, for the lanes of a mask.

// The lane that a shuffle reads, by PTX's rules for its operands b and c. The second byte of c
// masks the bits that choose a segment of the warp, and its first bounds the lane.
static inline u32 source_lane(u32 operation, u32 lane, u32 b, u32 c) {
  const u32 segment = c >> 8 & 31;
  const int first = lane & segment, last = first | (c & 31 & ~segment);
  b &= 31;
  const int source = operation == Warp::UP     ? int(lane) - int(b)
                     : operation == Warp::DOWN ? lane + b
                     : operation == Warp::BFLY ? lane ^ b
                                               : first | (b & ~segment);
  return (operation == Warp::UP ? source >= last : source <= last) ? source : lane;
}

// A lane that takes no part gives zero.
template <u32 operation> void shuffle(Context& context, u32 active) {
  u32 *values = lanes<u32>(context.values), *b = lanes<u32>(context.others);
  u32 *c = lanes<u32>(context.thirds), offered[WARP], sources[WARP];
  for (u32 lane = 0; lane < WARP; lane++) {
    offered[lane] = active >> lane & 1 ? values[lane] : 0;
    sources[lane] = source_lane(operation, lane, b[lane], c[lane]);
  }
#ifdef __AVX512F__
  using Half = int __attribute__((vector_size(64), aligned(4), may_alias));
  for (u32 half = 0; half < 2; half++)
    ((Half*)values)[half] = __builtin_ia32_vpermi2vard512(
        ((Half*)offered)[0], ((Half*)sources)[half], ((Half*)offered)[1]);
#else
  for (u32 lane = 0; lane < WARP; lane++) values[lane] = offered[sources[lane]];
#endif
}

// Each lane's mask is in `offsets`, its operands in `values`, `others` and `thirds`. Its result
// replaces its value.
static void warp(Context& context, u32 operation, u32 active) {
  u32 *masks = lanes<u32>(context.offsets), *values = lanes<u32>(context.values), found[WARP];
  auto lanes_where = [&](auto test) {
    u32 mask = 0;
    for (u32 lane = 0; lane < WARP; lane++) mask |= u32(test(values[lane])) << lane;
    return mask & active;
  };
  switch (operation) {
    case Warp::IDX: return shuffle<Warp::IDX>(context, active);
    case Warp::UP: return shuffle<Warp::UP>(context, active);
    case Warp::DOWN: return shuffle<Warp::DOWN>(context, active);
    case Warp::BFLY: return shuffle<Warp::BFLY>(context, active);
    case Warp::ACTIVE:
      for (u32 lane = 0; lane < WARP; lane++) values[lane] = active;
      return;
    case Warp::BALLOT: {
      const u32 votes = lanes_where([](u32 value) { return value != 0; });
      for (u32 lane = 0; lane < WARP; lane++) values[lane] = votes & masks[lane];
      return;
    }
    case Warp::MATCH:
      EACH_LANE(lane, active) found[lane] = lanes_where([&](u32 v) { return v == values[lane]; });
      EACH_LANE(lane, active) values[lane] = found[lane] & masks[lane];
  }
}

template <class T> void apply_to(Context& context, u64 function, u32 mask) {
  T *x = lanes<T>(context.values), *y = lanes<T>(context.others), *z = lanes<T>(context.thirds);
  // Every calling convention that we run on lets a function ignore spare float arguments.
  EACH_LANE(lane, mask) x[lane] = ((T(*)(T, T, T))function)(x[lane], y[lane], z[lane]);
}

static void apply(Context& context, u64 function, u32 bytes, u32 mask) {
  if (bytes == sizeof(float)) apply_to<float>(context, function, mask);
  else apply_to<double>(context, function, mask);
}
