// Which accesses of earlier blocks come before the running one's, by a fence and atomics. It serves
// last-block reductions and locks, whose blocks run in order on one core.
//
// It is coarser than the checker's Order. It knows only whole arrays, each of which is released
// once all accesses to it are. And within a block, a fence orders nothing.

struct Releases {
  using Arrays = u32;  // A bit for each. Arrays that share one are released together.

  struct Accesses {
    Arrays unfenced, fenced;  // Before and after their fence. An atomic then releases them.
  };
  struct Gang {
    Row unfenced, fenced;  // For each array, a mask of lanes.
    u32 has_fenced, has_acquired;
  };
  struct Phase : Accesses {  // Since the last barrier.
    Arrays read, updated;
    u32 tickets;
    bool has_fenced, has_acquired;
  };
  struct Block : Accesses {  // Until the last barrier.
    bool has_acquired;
    u64 counter;  // The address of its latest ticket, and who drew that.
    u32 drawer;
  };

  Gang gang;
  Phase phase;
  Block block;
  u32 first;          // The running gang's first thread.
  Arrays unreleased;  // By earlier blocks. Their tickets count apart, since those follow the fence.
  Arrays counters;

  void leave_gang() {
    phase.unfenced |= to_mask(gang.unfenced != 0), phase.fenced |= to_mask(gang.fenced != 0);
    phase.has_fenced |= gang.has_fenced != 0, phase.has_acquired |= gang.has_acquired != 0;
    gang = {};
  }

  void enter_gang(u32 thread) {
    if (thread != first) leave_gang(), first = thread;
  }

  void pass_barrier() {
    leave_gang();
    if (phase.has_fenced) block.fenced |= block.unfenced, block.unfenced = 0;
    block.unfenced |= phase.unfenced, block.fenced |= phase.fenced;
    block.has_acquired |= phase.has_acquired;
    phase = {};
  }

  void begin_block() {
    pass_barrier();
    unreleased |= block.unfenced | block.fenced;
    block = {};
  }

  void fence(u32 thread, u32 mask) {
    enter_gang(thread);
    gang.fenced |= gang.unfenced & mask, gang.unfenced &= ~mask;
    gang.has_fenced |= mask;
  }

  void signal(u32 mask) {
    gang.fenced &= ~mask, block.fenced = 0;
    if (gang.has_fenced & mask) block.unfenced = 0;
  }

  // As in `*count = 0`, by a thread that comes after the latest ticket.
  bool resets_counter(u64 address, u32 thread) const {
    const bool is_after = !phase.tickets || (phase.tickets == 1 && block.drawer == thread);
    return address == block.counter && is_after;
  }

  // Where a lane would race with a released access, makes that seem its block's, or its own.
  template <Touch TOUCH>
  void acquire(const History<TOUCH, false>& history, Arrays array, u64 address, u32 lane) const {
    const Numbering& numbering = history.numbering;
    const u64 offset = address - history.origin;
    if (!history.is_inside(offset, history.bytes)) return;
    const bool is_reset = TOUCH == WRITE && history.bytes == history.width &&
                          resets_counter(address, first + lane);
    if ((counters & array) && !is_reset) return;
    const u32 own = numbering.step + lane, end = history.bytes >> history.shift;
    for (u64 part = 0, cell = offset >> history.shift; part < end; part++, cell++) {
      if (!history.pages.is_open(cell)) continue;
      u32& stamp = history.stamps[cell];
      if (!numbering.is_elsewhere(stamp) || numbering.after<TOUCH, false>(stamp, own)) continue;
      // Such a stamp may stand for the running block's own accesses too.
      if (stamp == settled(READ) && (phase.read & array)) continue;
      if (stamp == settled(ATOMIC) && (phase.updated & array)) continue;
      stamp = (block.has_acquired ? numbering.block : own) << NUMBER_SHIFT;
    }
  }

  // Before the history sees an access to global memory.
  template <Touch TOUCH>
  [[gnu::noinline]] void see(Context& context, const History<TOUCH, false>& history, u32 role,
                             u32 mask) {
    enter_gang(context.first);
    const u32 number = history.array.number % ROW;
    const Arrays array = 1u << number;
    if (role == Role::ATOMIC || role == Role::TICKET) signal(mask);
    if (role == Role::POLL || role == Role::TICKET) gang.has_acquired |= mask;
    const u32 acquirers = block.has_acquired ? mask : mask & gang.has_acquired;
    EACH_LANE(lane, unreleased & array ? 0 : acquirers)
      acquire(history, array, context.offsets[lane], lane);
    if (role == Role::TICKET) {
      const u32 lane = __builtin_ctz(mask);
      counters |= array, phase.tickets += __builtin_popcount(mask);
      block.counter = context.offsets[lane], block.drawer = first + lane;
      return;
    }
    gang.unfenced[number] |= mask;
    if (TOUCH == READ) phase.read |= array;
    if (TOUCH == ATOMIC) phase.updated |= array;
  }
};
static_assert(sizeof(Releases) <= RELEASES_BYTES);
