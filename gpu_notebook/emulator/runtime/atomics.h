// Atomic operations. Each lane's operand is in `values`, and its result replaces it.

template <class T> T add_floats(T a, T b) {
  if constexpr (sizeof(T) < 4) return 0;  // The compiler asks for no such thing.
  else {
    using Float = decltype(__builtin_choose_expr(sizeof(T) == 4, 0.0f, 0.0));
    return __builtin_bit_cast(T, __builtin_bit_cast(Float, a) + __builtin_bit_cast(Float, b));
  }
}

template <class T> T combine(u32 operation, T old, T value, T expected) {
  constexpr T sign = T(1) << (8 * sizeof(T) - 1);
  switch (operation) {
    case Atomic::ADD: return old + value;
    case Atomic::FADD: return add_floats(old, value);
    case Atomic::FSUB: return add_floats(old, T(value ^ sign));
    case Atomic::CMPXCHG: return old == expected ? value : old;
    case Atomic::SUB: return old - value;
    case Atomic::AND: return old & value;
    case Atomic::OR: return old | value;
    case Atomic::XOR: return old ^ value;
    case Atomic::MAX: return larger<T>(old ^ sign, value ^ sign) ^ sign;
    case Atomic::MIN: return smaller<T>(old ^ sign, value ^ sign) ^ sign;
    case Atomic::UMAX: return larger(old, value);
    case Atomic::UMIN: return smaller(old, value);
    case Atomic::UINC_WRAP: return old >= value ? 0 : old + 1;
    case Atomic::UDEC_WRAP: return old == 0 || old > value ? value : old - 1;
    default: return value;
  }
}

// Applies the lanes of `mask`, which all name `place`, in one indivisible step.
template <class T> void update_together(Context& context, u32 operation, u32 mask, T* place) {
  T *values = lanes<T>(context.values), *expected = lanes<T>(context.others);
  T seen[WARP], old = load(*place), next;
  do {
    next = old;
    EACH_LANE(lane, mask) {
      seen[lane] = next;
      next = combine(operation, next, values[lane], expected[lane]);
    }
  } while (next != old && !__atomic_compare_exchange_n(place, &old, next, true, __ATOMIC_SEQ_CST,
                                                       __ATOMIC_SEQ_CST));
  if (next != old) context.activity |= Activity::WROTE;
  EACH_LANE(lane, mask) values[lane] = seen[lane];
}

static bool atomic(Context& context, const Site& site, u32 mask, u64 base, u64 size) {
  return with_width(site.bytes, [&]<class T>(T) {
    T *values = lanes<T>(context.values), *expected = lanes<T>(context.others);
    const u64 scratch = u64(&context), scratch_bytes = context.stack_end - scratch;
    const u32 operation = site.atomic;
    u64 run_address = 0;
    u32 run = 0;  // Successive lanes that name one address.
    T changes = 0;
    auto flush = [&] {
      if (run) update_together(context, operation, run, (T*)run_address);
      run = 0;
    };
    bool ok = each_address(context, site, mask, base, size, [&](u32 lane, u64 address) {
      if (address - scratch < scratch_bytes) {  // Shared memory: no other core can see it.
        const T old = *(Unaligned<T>*)address;
        const T next = combine(operation, old, values[lane], expected[lane]);
        *(Unaligned<T>*)address = next;
        changes |= old ^ next;
        values[lane] = old;
        return;
      }
      if (address != run_address) flush();
      run_address = address;
      run |= 1u << lane;
    });
    flush();
    if (changes) context.activity |= Activity::WROTE;
    return ok;
  });
}
