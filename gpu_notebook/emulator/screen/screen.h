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

  // Null unless fences may order blocks.
  static Releases* releases_of(Context& context) {
    const ScreenPlan& plan = plan_of(context);
    return plan.releases ? (Releases*)(plan.memory + plan.releases) : nullptr;
  }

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
    context.screen_fence = u64(see_fence);
  }

  bool run_block(Context& context) {
    const ScreenPlan& plan = plan_of(context);
    if (!threads) begin(context);
    if (shared.next > NUMBERS / 2) {
      memset((u8*)memory, 0, plan.own_bytes);
      shared.next = FIRST_NUMBER;
    }
    global.begin_block(), shared.begin_block();
    if (Releases* releases = releases_of(context)) releases->begin_block();
    context.steps = MAX_STEPS;
    ((void (*)(Context&))plan.entry)(context);
    return !context.failed && !arrivals;
  }

  u8* marks_at(Context& context, u64 address) const {
    return (u8*)memory + (address - regions_of(context)[0].base);
  }

  // The lanes' addresses are in `offsets`, here and below.
  [[gnu::noinline]] bool see_local(Context& context, u32 bytes, Touch touch, u32 mask) const {
    const auto [base, size] = regions_of(context)[0];
    return with_width(bytes, [&]<class T>(T) {
      EACH_LANE(lane, mask) {
        if (!holds(size, context.offsets[lane] - base, bytes)) return false;
        Unaligned<T>* marks = (Unaligned<T>*)marks_at(context, context.offsets[lane]);
        if (touch == WRITE) *marks = 0;
        else if (*marks) return false;
      }
      return true;
    });
  }

  template <Touch TOUCH>
  [[gnu::noinline]] bool see_shared(Context& context, const Watched& array, u32 bytes, u32 mask) {
    if (!shared.enter(context.first)) return false;
    const u64 origin = u64(&context) + array.origin;
    u32* stamps = (u32*)(memory + array.stamps);
    return History<TOUCH, true>{shared, array, origin, stamps, bytes, {array, 0}}
        .see(context.offsets, mask);
  }

  template <Touch TOUCH>
  [[gnu::noinline]] bool see_global(Context& context, const Watched& array, u32 bytes, u32 role,
                                    u32 mask) {
    if (!array.stamps) {
      EACH_LANE(lane, array.is_poisoned ? mask : 0)
        if (is_poison(array, context.offsets[lane], bytes)) return false;
      return TOUCH == READ;
    }
    if (!global.enter(context.first)) return false;
    const Pages pages{array, plan_of(context).memory};
    History<TOUCH, false> history{global, array, array.origin, pages.stamps(), bytes, pages};
    if (Releases* releases = releases_of(context); releases && mask)
      releases->see(context, History(history), role, mask);  // A copy lets it stay in registers.
    return history.see(context.offsets, mask);
  }

  template <Touch TOUCH>
  static bool see_region(Context& context, u32 region, u32 bytes, u32 role, u32 mask) {
    const Watched& array = plan_of(context).arrays[region];
    if (region == 0) return of(context).see_local(context, bytes, TOUCH, mask);
    if (region < mailbox_of(context).launch.own_regions)
      return of(context).see_shared<TOUCH>(context, array, bytes, mask);
    return of(context).see_global<TOUCH>(context, array, bytes, role, mask);
  }

  // Of the lanes that are in a region.
  static u32 lanes_in(Context& context, Extent region, u32 bytes, u32 mask) {
    u32 inside = 0;
    for (u32 first = 0; first < WARP && region.size >= bytes; first += ROW) {
      const Addresses offsets = *(const Addresses*)(context.offsets + first) - region.base;
      inside |= to_mask(offsets <= region.size - bytes) << first;
    }
    return inside & mask;
  }

  // Of those that store another value than the one that is there, or that are out of bounds.
  static u32 lanes_changing(Context& context, u32 region, u32 bytes, u32 mask) {
    with_width(bytes, [&]<class T>(T) {
      const T* values = lanes<T>(context.values);
      EACH_LANE(lane, lanes_in(context, regions_of(context)[region], bytes, mask))
        if (values[lane] == *(Unaligned<T>*)context.offsets[lane]) mask -= 1u << lane;
      return true;
    });
    return mask;
  }

  // An access whose regions must be looked up, or whose role is no plain one.
  [[gnu::noinline]] static bool see_unusual(Context& context, u32 region, u32 bytes, u32 role,
                                            u32 mask) {
    if (region != NO_REGION && role == Role::TEXEL) {
      const bool may_be_stale = plan_of(context).arrays[region].stamps;
      return !may_be_stale && see_access(context, region, bytes, Role::READ, mask);
    }
    if (region != NO_REGION) {
      const u32 changing = lanes_changing(context, region, bytes, mask);
      // The others have looked at it, though their thread may not have read it.
      return see_access(context, region, bytes, Role::READ, mask - changing) &&
             see_access(context, region, bytes, Role::WRITE, changing);
    }
    while (mask) {
      const Extent* found = find_region(context, context.offsets[__builtin_ctz(mask)], bytes);
      if (!found) return false;
      const u32 inside = lanes_in(context, *found, bytes, mask);
      if (!see_access(context, found - regions_of(context), bytes, role, inside)) return false;
      mask -= inside;
    }
    return true;
  }

  static bool see_access(Context& context, u32 region, u32 bytes, u32 role, u32 mask) {
    switch (region == NO_REGION ? NO_REGION : role) {
      case Role::READ: return see_region<READ>(context, region, bytes, role, mask);
      case Role::WRITE: return see_region<WRITE>(context, region, bytes, role, mask);
      case Role::POLL:
      case Role::ATOMIC:
      case Role::TICKET: return see_region<ATOMIC>(context, region, bytes, role, mask);
      default: return see_unusual(context, region, bytes, role, mask);
    }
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
    if (Releases* releases = releases_of(context)) releases->pass_barrier();
    return true;
  }

  static bool see_fence(Context& context, u32 mask) {
    if (Releases* releases = releases_of(context)) releases->fence(context.first, mask);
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
