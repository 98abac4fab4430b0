// The marks of values that nothing has set, in memory and on their way between lanes. Generated
// code carries them from there, and tells of each use: see `unset/tracking.py`.

struct Mark {
  u64 origin;  // 0 for a value that is set. `abi.py` has its fields.
  u64 bits;    // Those that are not.
};

// A byte for each byte of a core's scratch follows it, with the bits that are unset, and then an
// origin for each word. That is 0 where nothing has written shared memory.
struct Unwritten {
  static constexpr u64 WORD = 4, MAX_PLACE = (u64(1) << (ORIGIN_THREAD - ORIGIN_PLACE)) - 1;

  Mark offers[Order::THREADS], answers[Order::THREADS];
  u32 idle_sources[Order::THREADS];  // One more than the lane that a thread has read in vain, or 0.
  u64 stored_at, stored_bytes;       // The last store, unless it was to global memory: then 0.
  bool has_origins_in_shared;

  static Unwritten& of(Context& context) {
    return *(Unwritten*)(checks_of(context).memory + checks_of(context).unwritten);
  }

  u8* bits_at(Context& context, u64 address) {
    return (u8*)this + UNWRITTEN_BYTES + (address - u64(&context));
  }

  Unaligned<u64>* origin_at(Context& context, u64 address) {
    const u64 word = (address - u64(&context)) / WORD;
    return (Unaligned<u64>*)bits_at(context, context.stack_end) + word;
  }

  void begin_block(Context& context) {
    for (u32 i = 1; i < mailbox_of(context).launch.own_regions; i++) {
      const auto [base, size] = regions_of(context)[i];
      memset(bits_at(context, base), 0xff, size);
      if (has_origins_in_shared)
        memset(origin_at(context, base), 0, (size + WORD - 1) / WORD * sizeof(u64));
    }
    has_origins_in_shared = false;
  }

  // An origin's place counts through all regions.
  [[gnu::noinline]] static u64 origin_of(const Access& read, u64 byte) {
    u64 place = read.offset + byte;
    for (u32 i = 1; i < read.region; i++) place += regions_of(read.context)[i].size;
    return u64(read.site.index + 1) << ORIGIN_SITE | u64(read.context.first) << ORIGIN_THREAD |
           smaller(place, MAX_PLACE) << ORIGIN_PLACE | ONLY_COPIED;
  }

  template <class T> Mark scratch_mark(const Access& read) {
    const u64 address = read.base + read.offset;
    const u64 bits = *(Unaligned<T>*)bits_at(read.context, address);
    if (!bits) return {};
    const u64 byte = __builtin_ctzll(bits) / 8, origin = *origin_at(read.context, address + byte);
    if (!origin) return {origin_of(read, byte), bits};
    if (!(origin & WHOLE_WORD)) return {origin, bits};
    return {origin - WHOLE_WORD + ((address + byte) % WORD << ORIGIN_PLACE), bits};
  }

  // New global memory holds poison. One or two bytes that an earlier launch wrote may happen to
  // match it, so a narrow read needs a second word of it, before or after.
  template <class T, class Test> static Mark global_mark(const Access& read, Test was_written) {
    const u64 size = regions_of(read.context)[read.region].size, first = read.offset / WORD * WORD;
    auto is_poison = [&](u64 at) { return holds(size, at, WORD) && read.peek<u32>(at) == POISON; };
    u64 bits = is_poison(first) && !was_written(read.offset) ? u32(T(-1)) : 0;
    if (sizeof(T) > WORD && is_poison(first + WORD) && !was_written(first + WORD))
      bits |= ~u64(0) << 32;
    if (!bits) return {};
    const bool is_doubtful = sizeof(T) < WORD && size >= 2 * WORD;
    if (is_doubtful && !is_poison(first - WORD) && !is_poison(first + WORD)) return {};
    return {origin_of(read, __builtin_ctzll(bits) / 8), bits};
  }

  // Before each access. A load's mark goes to `others`, and a store's follows if it has one.
  // `was_written` tells whether this launch has written at an offset.
  template <class T, class Test>
  [[gnu::always_inline]] void see(const Access& access, bool is_poisoned, Test was_written) {
    Context& context = access.context;
    const Site& site = access.site;
    const u64 address = access.base + access.offset;
    const bool in_scratch = access.region < mailbox_of(context).launch.own_regions;
    if (is_write(site.role)) {
      stored_at = in_scratch ? address : 0;
      stored_bytes = sizeof(T);
    } else {
      const Mark mark = in_scratch    ? scratch_mark<T>(access)
                        : is_poisoned ? global_mark<T>(access, was_written)
                                      : Mark{};
      if (!site.atomic) return give(context, mark);
      if (mark.origin && (site.atomic != Atomic::XCHG || site.role >= Role::TICKET))
        report(context, Use::ATOMIC, site.index, mark.origin);
    }
    if (in_scratch) *(Unaligned<T>*)bits_at(context, address) = 0;
  }

  static void give(Context& context, Mark mark) {
    context.others[0] = mark.origin;
    context.others[1] = mark.bits;
  }

  void keep(Context& context, Mark mark) {
    has_origins_in_shared |= stored_at < regions_of(context)[0].base;
    for (u64 at = stored_at; at < stored_at + stored_bytes; at++, mark.bits >>= 8)
      if ((*bits_at(context, at) = u8(mark.bits))) *origin_at(context, at) = mark.origin;
  }

  // The lanes of `group` carry out a warp operation.
  template <class Threads> void meet(Threads& block, u32 first, u32 group) {
    const Thread& leader = block.thread(first + __builtin_ctz(group));
    if (leader.wait == Wait::STEP) return;
    const u32 operation = leader.operation;
    Mark votes = {};
    if (operation == Warp::BALLOT)
      EACH_LANE(lane, group)
        if (u64 origin = offers[first + lane].origin) votes = {origin, votes.bits | 1u << lane};
    const bool is_shuffle = operation >= Warp::IDX && operation <= Warp::BFLY;
    EACH_LANE(lane, group) {
      const Thread& own = block.thread(first + lane);
      const u32 source = is_shuffle ? source_lane(operation, lane, own.b, own.c) : lane;
      answers[first + lane] = is_shuffle ? offers[first + source] : votes;
      idle_sources[first + lane] = group >> source & 1 ? 0 : source + 1;
    }
    EACH_LANE(lane, group) offers[first + lane] = {};
  }

  // `origin` has the thread, and the site of the warp operation.
  Mark answer(u32 thread, u64 origin) const {
    const u64 idle = idle_sources[thread];
    if (!idle) return answers[thread];
    return {origin | (idle - 1) << ORIGIN_PLACE, ~u32(0)};
  }

  // The finding is at the origin, so that a value with many uses is reported once.
  [[gnu::noinline]] static void report(Context& context, u32 use, u32 site, u64 origin) {
    const u64 place = origin >> ORIGIN_PLACE & MAX_PLACE;
    const u32 count = mailbox_of(context).launch.region_count;
    u64 offset = place;
    u32 region = place == MAX_PLACE ? count : 1;
    while (region < count && offset >= regions_of(context)[region].size)
      offset -= regions_of(context)[region++].size;
    const u32 reader = (origin >> ORIGIN_THREAD) % Order::THREADS;
    note(context, {Trouble::UNINITIALIZED, u32(origin >> ORIGIN_SITE) - 1, reader, site,
                   context.first, region < count ? region : NO_REGION, offset, place << 8 | use});
  }
};
static_assert(sizeof(Unwritten) <= UNWRITTEN_BYTES);

// The running thread does something with a value that is unset.
static void checked_use(Context& context, u32 use, u32 site, u64 origin, u64 bits) {
  if (context.gather == u64(gather)) return;  // Checking has stopped, and loads give no marks.
  Unwritten& self = Unwritten::of(context);
  if (origin & STILL_OWN) origin += (u64(context.first) << ORIGIN_THREAD) - STILL_OWN;
  switch (use) {
    case Use::OFFER: self.offers[context.first] = {origin, bits}; return;
    case Use::ANSWER: return Unwritten::give(context, self.answer(context.first, origin));
    case Use::STORE:
    case Use::COPY:
      if (self.stored_at) return self.keep(context, {origin, bits});
      if (use == Use::COPY && (origin & ONLY_COPIED)) return;
      break;
    case Use::WHOLE_COPY:
      if (self.stored_at) return;
  }
  Unwritten::report(context, use, site, origin);
}

// A condition that is unset has decided whether a local in memory was written.
static void checked_spoil(Context& context, u64 origin, u64 address, u64 bytes) {
  Unwritten& self = Unwritten::of(context);
  memset(self.bits_at(context, address), 0xff, bytes);
  for (u64 at = 0; at < bytes; at += Unwritten::WORD)
    *self.origin_at(context, address + at) = origin;
}

// A local that lies in memory starts without a value. It gets zeros, so that runs are alike.
static void checked_declare(Context& context, u64 address, u64 bytes, u64 origin) {
  Unwritten& self = Unwritten::of(context);
  memset((u8*)address, 0, bytes);
  memset(self.bits_at(context, address), 0xff, bytes);
  Unaligned<u64>* origins = self.origin_at(context, address);
  for (u64 at = 0; at < bytes; at += Unwritten::WORD)
    *origins++ = origin + (at << ORIGIN_PLACE) + WHOLE_WORD;
}
