// The checker. Threads run one at a time, and each access is compared with the last few of its cell.

struct Cell {
  Stamp write, atomic, reads[2];
};
static_assert(sizeof(Cell) == CELL_BYTES);

struct Checker {
  Order order;
  u32 last_sites[Order::THREADS], last_times[Order::THREADS];
  u32 found[256];  // By site: the region that it last touched.

  static Checks& checks_of(Context& context) { return mailbox_of(context).checks; }
  static Checker& of(Context& context) { return *(Checker*)checks_of(context).memory; }

  void begin(Context& context) {
    const Checks& checks = checks_of(context);
    order.threads = context.ntid[0] * context.ntid[1] * context.ntid[2];
    order.starts = (u32*)(checks.memory + checks.starts);
    order.released = (u32*)(checks.memory + checks.released);
    order.released_by_block = (u32*)(checks.memory + checks.released_by_block);
  }

  void begin_block(Context& context) {
    order.begin_block(context.block_number);
    const Extent* regions = (const Extent*)context.regions;
    for (u32 i = 1; i < mailbox_of(context).launch.own_regions; i++)  // So that runs are alike.
      memset((u8*)regions[i].base, 0, regions[i].size);
  }

  // Keeps the first of each kind at each site, and the last place for what stops the launch.
  static void note(Context& context, Finding finding, bool stops = false) {
    Checks& checks = checks_of(context);
    finding.block = context.block_number;
    context.failed |= stops;
    for (u32 i = 0; i < checks.count && !stops; i++) {
      const Finding& old = checks.findings[i];
      if (old.trouble == finding.trouble && old.site == finding.site) return;
    }
    const u32 room = stops ? MOST_FINDINGS : finding.trouble < Trouble::SAME_VALUE ? MOST_FINDINGS - 1 : MOST_FINDINGS / 2;
    if (checks.count < room) checks.findings[checks.count++] = finding;
  }

  u32 region_of(Context& context, const Site& site, u64 address) {
    const Extent* regions = (const Extent*)context.regions;
    u32& guess = found[site.index % 256];
    if (address - regions[guess].base >= regions[guess].size) guess = find_region(context, address, 1) - regions;
    return guess;
  }

  static bool is_volatile(u32 role) { return role == Role::VOLATILE_READ || role == Role::VOLATILE_WRITE; }
  static bool is_signal(u32 role) { return role >= Role::POLL; }

  bool conflicts(Stamp old, Stamp next, bool is_shared) const {
    if (old.time < (is_shared ? order.start : 1) || order.precedes(old, next.thread)) return false;
    if (is_signal(old.role)) return !is_signal(next.role) && !is_volatile(next.role);
    if (!is_volatile(old.role)) return true;
    // Volatile code may count on a warp that runs in step.
    const u32 warp = next.thread / WARP;
    const bool in_step = old.time >= order.start && old.thread / WARP == warp && old.time < order.steps[warp];
    return !is_signal(next.role) && !(is_volatile(next.role) && in_step);
  }

  // Keeps two readers that are as far apart as can be, so that any later write meets one of them.
  void add_reader(Cell& cell, Stamp next, bool is_shared) const {
    auto& [one, two] = cell.reads;
    auto is_spent = [&](Stamp old) { return (is_shared && old.time < order.start) || order.precedes(old, next.thread); };
    if (is_spent(one)) one = next;
    else if (is_spent(two) || (one.thread / WARP == two.thread / WARP && one.thread / WARP != next.thread / WARP)) two = next;
  }

  // Gives an earlier access that it races with, or null.
  const Stamp* update(Cell& cell, Stamp next, bool is_shared, bool changes_nothing) const {
    auto meets = [&](const Stamp& old) { return conflicts(old, next, is_shared); };
    const bool writes = next.role == Role::WRITE || next.role == Role::VOLATILE_WRITE;
    if (meets(cell.atomic)) return &cell.atomic;
    if (meets(cell.write)) return &cell.write;
    if (!writes && next.role < Role::ATOMIC) return add_reader(cell, next, is_shared), nullptr;
    for (const Stamp& read : cell.reads)
      if (meets(read) && !(changes_nothing && read.role == next.role)) return &read;
    if (next.role == Role::WRITE && !changes_nothing) cell = {};
    if (writes) cell.write = next;
    // An atomic whose result is used has seen all earlier ones.
    else if (next.role == Role::TICKET || (is_shared && cell.atomic.time < order.start) || order.precedes(cell.atomic, next.thread)) cell.atomic = next;
    return nullptr;
  }

  // Before an access that is within bounds. Whether the launch may go on.
  template <class T> bool see(Context& context, const Site& site, u64 address) {
    const u32 thread = context.first, region = region_of(context, site, address), role = site.role;
    last_sites[thread] = site.index + 1, last_times[thread] = order.now;
    if (region == 0) return true;  // Local memory.
    const Shadow& shadow = checks_of(context).shadows[region];
    const u64 offset = address - ((const Extent*)context.regions)[region].base;
    Finding finding{.site = site.index, .thread = thread, .region = region, .offset = offset};
    auto tell = [&](u32 trouble, bool stops) { finding.trouble = trouble, note(context, finding, stops); };
    if (address & (site.alignment - 1)) return finding.detail = site.alignment, tell(Trouble::MISALIGNED, true), false;

    const bool writes = role == Role::WRITE || role == Role::VOLATILE_WRITE;
    const bool reads = !writes && (site.atomic != Atomic::XCHG || role == Role::TICKET);
    const bool is_shared = region < mailbox_of(context).launch.own_regions;
    const bool changes_nothing = writes && *(Unaligned<T>*)address == lanes<T>(context.values)[0];
    if (reads && shadow.is_poisoned && *(u32*)(address & ~u64(3)) == POISON) tell(Trouble::UNINITIALIZED, false);
    if (role == Role::VOLATILE_WRITE || role >= Role::ATOMIC) order.signal(thread);
    if (role == Role::POLL || role == Role::TICKET) order.acquire(thread);
    if (!shadow.cells) return true;

    const Stamp next{order.now, thread, role, site.index};
    Cell* cells = (Cell*)(checks_of(context).memory + shadow.cells);
    for (u64 at = offset >> shadow.shift; at <= (offset + sizeof(T) - 1) >> shadow.shift; at++) {
      Cell& cell = cells[at];
      const bool is_new = is_shared && larger(cell.write.time, cell.atomic.time) < order.start;
      const Stamp* other = update(cell, next, is_shared, changes_nothing);
      if (!other && reads && is_new) tell(Trouble::UNINITIALIZED, false);
      if (!other) continue;
      finding.other_site = other->site, finding.other_thread = other->thread;
      finding.other_block = order.block_of(*other);
      if (other != &cell.write || !changes_nothing) return tell(Trouble::RACE, true), false;
      tell(Trouble::SAME_VALUE, false);
      add_reader(cell, cell.write, is_shared);  // A later change still races with it.
      cell.write = next;
    }
    return true;
  }

  template <class Threads> void barrier(Context& context, Threads& block) {
    u32 leader = 0;
    while (block.thread(leader).wait != Wait::BLOCK) leader++;
    const u32 pause = block.thread(leader).resume;
    for (u32 number = 0; number < order.threads && !context.failed; number++) {
      const Thread& thread = block.thread(number);
      if (thread.wait == Wait::BLOCK && thread.resume == pause) continue;
      const bool exited = thread.wait == Wait::DONE;
      const u32 site = last_times[number] < order.barrier ? 0 : last_sites[number];
      const u32 trouble = exited ? Trouble::EXITED : Trouble::BARRIERS;
      note(context, {trouble, pause, leader, exited ? site : thread.resume, number}, !exited);
    }
    order.pass_barrier();
  }

  // `group` is about to carry out a warp operation, without some lanes that it names if `forced`.
  template <class Threads> void meet(Context& context, Threads& block, u32 first, u32 group, bool forced) {
    const u32 leader = first + __builtin_ctz(group);
    const Thread& offer = block.thread(leader);
    if (offer.wait == Wait::STEP) return void(order.steps[first / WARP] = ++order.now);
    const u32 alive = block.lanes_where(first, [](Thread& t) { return t.wait != Wait::DONE; });
    auto tell = [&](u32 trouble, u32 thread, u32 other, bool stops) {
      const u32 elsewhere = other < order.threads ? block.thread(other).resume : 0;
      note(context, {trouble, block.thread(thread).resume, thread, elsewhere, other, .detail = offer.mask}, stops);
    };
    if (const u32 unnamed = group & ~offer.mask) return tell(Trouble::UNNAMED, first + __builtin_ctz(unnamed), leader, true);
    if (const u32 absent = offer.mask & alive & ~group; forced && absent) return tell(Trouble::ABSENT, leader, first + __builtin_ctz(absent), true);
    EACH_LANE(lane, group == ~0u ? 0 : group) {
      const Thread& own = block.thread(first + lane);
      const u32 source = source_of(own.operation, lane, own.b, own.c);
      if (!(group >> source & 1)) tell(Trouble::IDLE_SOURCE, first + lane, first + source, false);
    }
    order.meet(first, (group | ~alive) == ~0u ? ~0u : group, offer.operation == Warp::SYNC);
  }

  static u32 source_of(u32 operation, u32 lane, u32 b, u32 c) {
    switch (operation) {
      case Warp::IDX: return source_lane<Warp::IDX>(lane, b, c);
      case Warp::UP: return source_lane<Warp::UP>(lane, b, c);
      case Warp::DOWN: return source_lane<Warp::DOWN>(lane, b, c);
      case Warp::BFLY: return source_lane<Warp::BFLY>(lane, b, c);
      default: return lane;
    }
  }
};
static_assert(sizeof(Checker) <= CHECKER_BYTES);

// In place of gather, scatter and atomic.
static bool checked_access(Context& context, const Site& site, u32 mask, u64 base, u64 size) {
  const u64 offset = context.offsets[0], address = base + offset;
  if (size == SEARCH ? !locate(context, site, mask, address) : !holds(size, offset, site.bytes)) {
    if (size != SEARCH) fail(context, site.index, mask, offset, size);
    return false;
  }
  return with_width(site.bytes, [&]<class T>(T) {
    if (!Checker::of(context).see<T>(context, site, address)) return false;
    if (site.atomic) return atomic(context, site, mask, base, size);
    T& value = lanes<T>(context.values)[0];
    if (site.role == Role::WRITE || site.role == Role::VOLATILE_WRITE) *(Unaligned<T>*)address = value;
    else value = *(Unaligned<T>*)address;
    return true;
  });
}

static void checked_fence(Context& context, u32 is_global) {
  Checker::of(context).order.fence(context.first, is_global);
}

// An index has left its own axis, though perhaps not the whole array.
static void checked_index(Context& context, u32 site) {
  Checker::note(context, {Trouble::INDEX, site, context.first});
}
