// The screen. Blocks run in lockstep on all cores, until one does what the checker might report.

static ScreenPlan& plan_of(Context& context) { return mailbox_of(context).screen; }

// One for each core. Each function that generated code calls gives whether all is still clean.
struct alignas(CORE_BYTES) Screen {
  // Of a block, in instructions of a gang: some seconds. The checker's order of threads may come to
  // a fault before an endless loop.
  static constexpr u64 MAX_STEPS = u64(1) << 32;

  Numbering global, shared;
  u64 memory;  // Its own: a byte for each of local memory, not 0 if that is unset, and then stamps.
  u32 threads;
  u32 arrivals, barrier;  // How many threads wait at one, and which it is.

  static Screen& of(Context& context) { return ((Screen*)plan_of(context).memory)[context.core]; }

  void begin(Context& context) {
    ScreenPlan& plan = plan_of(context);
    const u32 share = (NUMBERS - FIRST_NUMBER - 2 * WARP) / plan.cores;
    const u32 place = fetch_add(plan.begun_cores, 1);
    threads = context.ntid[0] * context.ntid[1] * context.ntid[2];
    memory = plan.memory + plan.own + place * plan.own_bytes;
    global.lanes = shared.lanes = smaller(plan.lanes, threads);
    global.next = FIRST_NUMBER + place * share, global.end = global.next + share;
    shared.next = shared.end = NUMBERS - 2 * WARP;
    context.screen_access = u64(see_access), context.screen_declare = u64(see_declaration);
    context.screen_barrier = u64(see_barrier), context.screen_warp = u64(see_warp);
  }

  bool run_block(Context& context) {
    const ScreenPlan& plan = plan_of(context);
    if (!threads) begin(context);
    if (shared.next > NUMBERS / 2) {
      memset((u8*)memory, 0, plan.own_bytes);
      shared.next = FIRST_NUMBER;
    }
    global.begin_block(), shared.begin_block();
    context.steps = MAX_STEPS;
    ((void (*)(Context&))plan.entry)(context);
    return !context.failed && !arrivals;
  }

  u8* marks_at(Context& context, u64 address) const {
    return (u8*)memory + (address - regions_of(context)[0].base);
  }

  bool see_local(Context& context, const u64* addresses, u32 bytes, Touch touch, u32 mask) const {
    return with_width(bytes, [&]<class T>(T) {
      auto marks = [&](u32 lane) { return (Unaligned<T>*)marks_at(context, addresses[lane]); };
      T unset = 0;
      if (touch == WRITE) EACH_LANE(lane, mask) *marks(lane) = 0;
      else EACH_LANE(lane, mask) unset |= *marks(lane);
      return !unset;
    });
  }

  template <Touch TOUCH>
  bool see_array(Context& context, u32 region, u32 bytes, u32 first_lane, u32 mask) {
    const ScreenPlan& plan = plan_of(context);
    const Watched& array = plan.arrays[region];
    const u64* addresses = context.offsets + first_lane;
    if (region == 0) return see_local(context, addresses, bytes, TOUCH, mask);
    if (region < mailbox_of(context).launch.own_regions) {
      if (!shared.enter(context.first)) return false;
      const u64 origin = u64(&context) + array.origin;
      u32* stamps = (u32*)(memory + array.stamps);
      return History<TOUCH, true>{shared, array, origin, stamps, bytes, {array, 0}}
          .see(addresses, shared.step + first_lane, mask);
    }
    if (!array.stamps) {
      EACH_LANE(lane, array.is_poisoned ? mask : 0)
        if (is_poison(array, addresses[lane], bytes)) return false;
      return TOUCH == READ;
    }
    if (!global.enter(context.first)) return false;
    u32* stamps = (u32*)(plan.memory + array.stamps);
    return History<TOUCH, false>{global, array, array.origin, stamps, bytes, {array, plan.memory}}
        .see(addresses, global.step + first_lane, mask);
  }

  // The lanes that store another value than the one that is there.
  static u32 changing(Context& context, u32 bytes, u32 first_lane, u32 mask) {
    with_width(bytes, [&]<class T>(T) {
      const T* values = lanes<T>(context.values) + first_lane;
      EACH_LANE(lane, mask)
        if (values[lane] == *(Unaligned<T>*)context.offsets[first_lane + lane]) mask -= 1u << lane;
      return true;
    });
    return mask;
  }

  // The lanes of one row, in whichever regions they are if `known` is NO_REGION.
  bool see_row(Context& context, u32 known, u32 bytes, u32 role, u32 first_lane, u32 mask) {
    const u64* addresses = context.offsets + first_lane;
    while (mask) {
      const Extent* found = known == NO_REGION
                                ? find_region(context, addresses[__builtin_ctz(mask)], bytes)
                                : regions_of(context) + known;
      if (!found || found->size < bytes) return false;
      const u32 region = found - regions_of(context);
      const Addresses offsets = *(const Addresses*)addresses - found->base;
      const u32 inside = to_mask(offsets <= found->size - bytes) & mask;
      if (!inside || (role == Role::TEXEL && plan_of(context).arrays[region].stamps)) return false;
      mask &= ~inside;
      const u32 seen = role == Role::CHOICE ? changing(context, bytes, first_lane, inside) : inside;
      if (!seen) continue;
      const bool is_clean =
          role == Role::ATOMIC  ? see_array<ATOMIC>(context, region, bytes, first_lane, seen)
          : role >= Role::WRITE ? see_array<WRITE>(context, region, bytes, first_lane, seen)
                                : see_array<READ>(context, region, bytes, first_lane, seen);
      if (!is_clean) return false;
    }
    return true;
  }

  // The addresses are in `offsets`, here and below.
  static bool see_access(Context& context, u32 region, u32 bytes, u32 role, u32 mask) {
    for (u32 lane = 0; lane < WARP && mask >> lane; lane += ROW)
      if (!of(context).see_row(context, region, bytes, role, lane, mask >> lane & WHOLE_ROW))
        return false;
    return true;
  }

  static bool see_declaration(Context& context, u32 bytes, u32 mask) {
    EACH_LANE(lane, mask) {
      memset((u8*)context.offsets[lane], 0, bytes);  // So that runs are alike.
      memset(of(context).marks_at(context, context.offsets[lane]), 1, bytes);
    }
    return true;
  }

  // Gangs come in order, so one that does not start where the last ended shows that threads lack.
  static bool see_barrier(Context& context, u32 barrier, u32 mask) {
    Screen& self = of(context);
    if (context.first != self.arrivals || (self.arrivals && barrier != self.barrier)) return false;
    self.barrier = barrier;
    self.arrivals += __builtin_popcount(mask);
    if (self.arrivals < self.threads) return true;
    self.arrivals = 0;
    self.global.pass_barrier(), self.shared.pass_barrier();
    return true;
  }

  // Each lane's mask, in `offsets`, must name just the lanes that are here with that mask.
  static bool see_warp(Context& context, u32 operation, u32 active) {
    Screen& self = of(context);
    const u32 left = self.threads - context.first, all = left < WARP ? (1u << left) - 1 : ALL_LANES;
    const u32* masks = lanes<u32>(context.offsets);
    for (u32 rest = active; rest;) {
      const u32 named = masks[__builtin_ctz(rest)];
      const Row* rows = (const Row*)masks;
      const u32 group = (to_mask(rows[0] == named) | to_mask(rows[1] == named) << ROW) & active;
      if (group != (named & all)) return false;
      rest &= ~group;
    }
    const bool is_whole = active && (masks[__builtin_ctz(active)] & all) == all;
    if (operation != Warp::SYNC || !is_whole) return true;
    return self.global.sync_warp(context.first) && self.shared.sync_warp(context.first);
  }
};
static_assert(sizeof(Screen) == CORE_BYTES);

// The first core to come clears what the last launch has left.
static void clear_once(ScreenPlan& plan) {
  enum : u32 { DIRTY, CLEARING, CLEAR };
  if (load(plan.state) == CLEAR) return;
  if (replace(plan.state, DIRTY, CLEARING)) {
    memset((u8*)plan.memory, 0, plan.cleared_bytes);
    store(plan.state, CLEAR);
  }
  while (load(plan.state) != CLEAR) relax();
}

// In place of the kernel's entry. Without a kernel, it undoes the launch before.
EXPORT void gn_kernel(Context& context) {
  Mailbox& mailbox = mailbox_of(context);
  ScreenPlan& plan = mailbox.screen;
  if (!plan.entry) {
    for (u32 region = mailbox.launch.own_regions; region < mailbox.launch.region_count; region++)
      if (plan.arrays[region].stamps) Pages{plan.arrays[region], plan.memory}.restore();
    return;
  }
  clear_once(plan);
  if (load(mailbox.failed) || !Screen::of(context).run_block(context)) {
    store(mailbox.failed, 1);
    context.failed = 1;
  }
}
