// The checker. Threads run one at a time, and it sees each access, barrier and warp operation.

struct Checker : Meetings {
  static constexpr u32 GUESSES = 256;
  u32 guesses[GUESSES];  // By site: the region that it last touched.
  u64 blocks_begun;
  Packing packing;

  static Checker& of(Context& context) { return *(Checker*)checks_of(context).memory; }

  void begin(Context& context) {
    const Checks& checks = checks_of(context);
    context.use = u64(checked_use);
    context.declare = u64(checked_declare);
    context.spoil = u64(checked_spoil);
    order.threads = context.ntid[0] * context.ntid[1] * context.ntid[2];
    packing.patterns = (Cell*)(checks.memory + checks.patterns);
    order.starts = (u32*)(checks.memory + checks.starts);
    order.released = (u32*)(checks.memory + checks.released);
    order.released_by_block = (u32*)(checks.memory + checks.released_by_block);
  }

  // After a barrier across the grid, each block is ordered as if it were a new one.
  void pass_grid_barrier() { order.grid_barrier = ++order.now, blocks_begun = 0; }
  void resume_block() { order.begin_block(blocks_begun++); }

  void begin_block(Context& context) {
    resume_block();
    Unwritten::of(context).begin_block(context);
    const Extent* regions = regions_of(context);
    for (u32 i = 1; i < mailbox_of(context).launch.own_regions; i++)  // So that runs are alike.
      memset((u8*)regions[i].base, 0, regions[i].size);
  }

  template <class Threads>
  void meet(Context& context, Threads& block, u32 first, u32 group, bool forced) {
    Meetings::meet(context, block, first, group, forced);
    Unwritten::of(context).meet(block, first, group);
  }

  u32 region_of(Context& context, const Site& site, u64 address) {
    const Extent* regions = regions_of(context);
    u32& guess = guesses[site.index % GUESSES];
    if (address - regions[guess].base >= regions[guess].size)
      guess = find_region(context, address, 1) - regions;
    return guess;
  }

  // Makes the commonest kind of access, with less work than `check`: a plain one of one cell, whose
  // value is set. It gives false for any other.
  [[gnu::always_inline]] bool move_plainly(Context& context, const Site& site, u32 region,
                                           u64 address) {
    const Shadow& shadow = checks_of(context).shadows[region];
    const bool writes = site.role == Role::WRITE;
    if (site.bytes != sizeof(u32) || !(writes || site.role == Role::READ)) return false;
    const bool in_scratch = region < mailbox_of(context).launch.own_regions;
    Unwritten& unwritten = Unwritten::of(context);
    Unaligned<u32>* const held = (Unaligned<u32>*)address;
    Unaligned<u32>* const bits = (Unaligned<u32>*)unwritten.bits_at(context, address);
    if (in_scratch ? !writes && *bits
                   : mailbox_of(context).launch.is_trial || (!writes && shadow.is_poisoned))
      return false;
    u32& value = lanes<u32>(context.values)[0];
    if (region && shadow.cells) {
      const u64 offset = address - regions_of(context)[region].base;
      if (1 << shadow.shift != sizeof(u32) || offset % sizeof(u32)) return false;
      Cell* const cells = (Cell*)(checks_of(context).memory + shadow.cells);
      const Stamp next{order.now, context.first, site.role, site.index};
      const Visit visit{order, next, in_scratch ? order.start : order.grid_barrier, *held == value};
      if (!visit.add_plainly(cells[offset / sizeof(u32)])) return false;
    }
    see_access(context.first, site);
    if (writes) {
      unwritten.stored_at = in_scratch ? address : 0, unwritten.stored_bytes = sizeof(u32);
      if (in_scratch) *bits = 0;
      store_alone<u32>(context, address);
    } else {
      Unwritten::give(context, {});
      value = *held;
    }
    return true;
  }

  // Before an access that is within bounds. Whether the launch may go on.
  template <class T> bool check(Context& context, const Site& site, u32 region, u64 address) {
    const u32 thread = context.first, role = site.role;
    see_access(thread, site);
    const Shadow& shadow = checks_of(context).shadows[region];
    const u64 base = regions_of(context)[region].base, offset = address - base;
    const Access access{context, order, site, region, base, offset};
    Overlay* const overlay = overlay_of(context, region);
    PackedCell* const packed = (PackedCell*)(checks_of(context).memory + shadow.cells);
    auto cell = [&](u64 number) -> Cell& {
      if (shadow.is_packed) return packing.open(packed[number]);
      const u64 place = shadow.cells + number * sizeof(Cell);
      return *(Cell*)(overlay ? overlay->cell(place) : (void*)(checks_of(context).memory + place));
    };
    auto was_written = [&](u64 at) { return shadow.cells && cell(at >> shadow.shift).write.time; };
    Unwritten::of(context).see<T>(access, shadow.is_poisoned, was_written);
    if (region == 0) return true;  // Local memory.

    if (role == Role::VOLATILE_WRITE || role >= Role::ATOMIC) order.signal(thread);
    if (acquires(role)) order.acquire(thread);
    if (!shadow.cells || role == Role::UNUSED) return true;

    const bool is_shared = region < mailbox_of(context).launch.own_regions;
    const bool is_same = is_write(role) && access.peek<T>(offset) == lanes<T>(context.values)[0];
    if (role == Role::CHOICE && is_same) return true;  // As if an `if` had skipped it.
    const Stamp next{order.now, thread, role == Role::CHOICE ? Role::WRITE : role, site.index};
    const Visit visit{order, next, is_shared ? order.start : order.grid_barrier, is_same};
    for (u64 at = offset >> shadow.shift; at <= (offset + sizeof(T) - 1) >> shadow.shift; at++) {
      Cell& own = cell(at);
      if (!visit.check(access, own)) return false;
      const Stamp change = own.write.time ? own.write : own.atomic;
      if (role == Role::TEXEL && change.time) access.report(Trouble::CACHED, false, change);
      if (shadow.is_packed) packing.close(packed[at]);
    }
    return true;
  }
};
static_assert(sizeof(Checker) <= CHECKER_BYTES);

[[gnu::noinline]] static bool check_fully(Context& context, const Site& site, u32 mask, u64 base,
                                          u64 size, u32 region) {
  const u64 address = base + context.offsets[0];
  return with_width(site.bytes, [&]<class T>(T) {
    Checker& checker = Checker::of(context);
    if (!checker.check<T>(context, site, region, address)) return false;
    if (Overlay* overlay = overlay_of(context, region)) {
      move_in<T>(*overlay, context, site, region, address);
      return true;
    }
    if (site.atomic) return atomic(context, site, mask, base, size);
    if (is_write(site.role)) store_alone<T>(context, address);
    else lanes<T>(context.values)[0] = *(Unaligned<T>*)address;
    return true;
  });
}

// In place of gather, scatter and atomic.
static bool checked_access(Context& context, const Site& site, u32 mask, u64 base, u64 size) {
  if (!admit(context, site, mask, base, size)) return false;
  const u64 address = base + context.offsets[0];
  Checker& checker = Checker::of(context);
  const u32 region = checker.region_of(context, site, address);
  return checker.move_plainly(context, site, region, address) ||
         check_fully(context, site, mask, base, size, region);
}

static void checked_fence(Context& context, u32 is_global) {
  Checker::of(context).order.fence(context.first, is_global);
}

static void checked_copies(Context& context, u32 step, u32 pending) {
  Order& order = Checker::of(context).order;
  order.copies[context.first].track(step, pending, ++order.now);
}

// An index has left its own axis, though perhaps not the whole array.
static void checked_index(Context& context, u32 site) {
  note(context, {Trouble::INDEX, site, context.first});
}

// A near miss lands in its own chunk's gap, where the access itself fails.
static void checked_derived(Context& context, u32 site, u64 pointer, u64 address) {
  const Launch& launch = mailbox_of(context).launch;
  const u64 from = pointer - launch.heap.base, to = address - launch.heap.base;
  if (from >= launch.heap.size || to >= launch.heap.size) return;
  const Allocator allocator = allocator_of(launch);
  const Extent own = allocator.extent_at(pointer);
  if (pointer - own.base > own.size || allocator.find(to) == allocator.find(from)) return;
  const u32 region = launch.heap_region;
  note(context, {Trouble::STRAY, site, context.first, 0, 0, region, from, to}, true);
}
