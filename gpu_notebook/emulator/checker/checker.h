// The checker. Threads run one at a time, and it sees each access, barrier and warp operation.

struct Checker {
  Order order;
  u32 last_sites[Order::THREADS], last_times[Order::THREADS];
  static constexpr u32 GUESSES = 256;
  u32 guesses[GUESSES];  // By site: the region that it last touched.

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
    const Extent* regions = regions_of(context);
    for (u32 i = 1; i < mailbox_of(context).launch.own_regions; i++)  // So that runs are alike.
      memset((u8*)regions[i].base, 0, regions[i].size);
  }

  // Keeps the first of each kind at each site. Warnings leave room for errors.
  static void note(Context& context, Finding finding, bool stops = false) {
    Checks& checks = checks_of(context);
    finding.block = context.block_number;
    context.failed |= stops;
    for (u32 i = 0; i < checks.count && !stops; i++) {
      const Finding& old = checks.findings[i];
      if (old.trouble == finding.trouble && old.site == finding.site &&
          (old.trouble < Trouble::EXITED || old.other_site == finding.other_site)) return;
    }
    const bool is_warning = finding.trouble >= Trouble::SAME_VALUE;
    const u32 room = is_warning ? MAX_FINDINGS * 3 / 4 : stops ? MAX_FINDINGS : MAX_FINDINGS - 1;
    if (checks.count < room) checks.findings[checks.count++] = finding;
  }

  u32 region_of(Context& context, const Site& site, u64 address) {
    const Extent* regions = regions_of(context);
    u32& guess = guesses[site.index % GUESSES];
    if (address - regions[guess].base >= regions[guess].size)
      guess = find_region(context, address, 1) - regions;
    return guess;
  }

  // Padding is never written, but the 8 or 16 bytes that hold it start with a member.
  template <class Test> static bool is_unwritten(const Site& site, u64 offset, Test is_blank) {
    if (!is_blank(offset)) return false;
    return site.role != Role::COPY || (is_blank(offset / 8 * 8) && is_blank(offset / 16 * 16));
  }

  // Before an access that is within bounds. Whether the launch may go on.
  template <class T> bool check(Context& context, const Site& site, u64 address) {
    const u32 thread = context.first, region = region_of(context, site, address), role = site.role;
    last_sites[thread] = site.index + 1;
    last_times[thread] = order.now;
    if (region == 0) return true;  // Local memory.
    const Shadow& shadow = checks_of(context).shadows[region];
    const u64 base = regions_of(context)[region].base, offset = address - base;
    auto report = [&](u32 trouble, bool stops, Stamp other = {}) {
      const u64 block = order.block_of(other);
      note(context, {trouble, site.index, thread, other.site, other.thread, region, offset,
                     site.alignment, 0, block}, stops);
      return !stops;
    };
    if (address & (site.alignment - 1)) return report(Trouble::MISALIGNED, true);

    const bool reads = !is_write(role) && (site.atomic != Atomic::XCHG || role == Role::TICKET);
    auto is_poison = [&](u64 at) { return *(u32*)(base + at / 4 * 4) == POISON; };
    if (shadow.is_poisoned && reads && is_unwritten(site, offset, is_poison))
      report(Trouble::UNINITIALIZED, false);
    if (role == Role::VOLATILE_WRITE || role >= Role::ATOMIC) order.signal(thread);
    if (acquires(role)) order.acquire(thread);
    if (!shadow.cells) return true;

    const bool is_shared = region < mailbox_of(context).launch.own_regions;
    const bool is_same = is_write(role) && *(Unaligned<T>*)address == lanes<T>(context.values)[0];
    const Stamp next{order.now, thread, role, site.index};
    const Visit visit{order, next, is_shared ? order.start : 1, is_same};
    Cell* cells = (Cell*)(checks_of(context).memory + shadow.cells);
    auto is_blank = [&](u64 at) { return visit.is_blank(cells[at >> shadow.shift]); };
    for (u64 at = offset >> shadow.shift; at <= (offset + sizeof(T) - 1) >> shadow.shift; at++) {
      if (is_shared && reads && is_unwritten(site, at << shadow.shift, is_blank))
        report(Trouble::UNINITIALIZED, false);
      Cell& cell = cells[at];
      const Stamp* other = visit.update(cell);
      if (!other) continue;
      if (other != &cell.write || !is_same) return report(Trouble::RACE, true, *other);
      if (const Stamp* read = visit.lost_update(cell)) return report(Trouble::RACE, true, *read);
      report(Trouble::SAME_VALUE, false, *other);
      visit.remember(cell, cell.write);  // A later change still races with it.
      cell.write = next;
    }
    return true;
  }

  // One more than the site of its last access since a barrier, or 0.
  u32 last_site(u32 thread) const {
    return last_times[thread] < order.barrier ? 0 : last_sites[thread];
  }

  template <class Threads> void barrier(Context& context, Threads& block) {
    u32 leader = 0;
    while (block.thread(leader).wait != Wait::BLOCK) leader++;
    const u32 pause = block.thread(leader).resume;
    for (u32 number = 0; number < order.threads && !context.failed; number++) {
      const Thread& thread = block.thread(number);
      if (thread.wait == Wait::BLOCK && thread.resume == pause) continue;
      if (thread.wait == Wait::DONE)
        note(context, {Trouble::EXITED, pause, leader, last_site(number), number});
      else note(context, {Trouble::BARRIERS, pause, leader, thread.resume, number}, true);
    }
    order.pass_barrier();
  }

  // `group` is about to carry out a warp operation, without some lanes that it names if `forced`.
  template <class Threads>
  void meet(Context& context, Threads& block, u32 first, u32 group, bool forced) {
    auto lowest = [&](u32 lanes) { return first + __builtin_ctz(lanes); };
    const u32 leader = lowest(group);
    const Thread& offer = block.thread(leader);
    if (offer.wait == Wait::STEP) return order.step(first / WARP);
    const u32 alive = block.lanes_where(first, [](Thread& t) { return t.wait != Wait::DONE; });
    auto report = [&](u32 trouble, u32 thread, u32 other, u32 elsewhere = 0) {
      const u32 pause = block.thread(thread).resume;
      const bool stops = trouble < Trouble::SAME_VALUE;
      note(context, {trouble, pause, thread, elsewhere, other, 0, 0, offer.mask}, stops);
    };
    const u32 unnamed = group & ~offer.mask, absent = offer.mask & alive & ~group;
    if (unnamed) return report(Trouble::UNNAMED, lowest(unnamed), 0);
    if (forced && absent)
      return report(Trouble::ABSENT, leader, lowest(absent), block.thread(lowest(absent)).resume);
    EACH_LANE(lane, offer.mask & ~alive)
      if (u32 site = last_site(first + lane)) report(Trouble::GONE, leader, first + lane, site);
    const bool is_shuffle = offer.operation >= Warp::IDX && offer.operation <= Warp::BFLY;
    const u32 readers = is_shuffle && group != ALL_LANES ? group : 0;
    EACH_LANE(lane, readers) {
      const Thread& own = block.thread(first + lane);
      const u32 source = source_lane(own.operation, lane, own.b, own.c);
      if (!(group >> source & 1)) report(Trouble::IDLE_SOURCE, first + lane, first + source);
    }
    const bool is_everyone = (group | ~alive) == ALL_LANES;
    order.meet(first, is_everyone ? ALL_LANES : group, offer.operation == Warp::SYNC);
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
    if (!Checker::of(context).check<T>(context, site, address)) return false;
    if (site.atomic) return atomic(context, site, mask, base, size);
    T& value = lanes<T>(context.values)[0];
    if (is_write(site.role)) *(Unaligned<T>*)address = value;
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
