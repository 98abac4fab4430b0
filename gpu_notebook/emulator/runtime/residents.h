// Runs a launch whose blocks may wait for each other, with as many under way as a GPU would hold.
//
// A block that only waits is parked: its frames, shared memory and locals are copied aside, and its
// core turns to another. It comes back to the same core, since its pointers lead into that scratch.

constexpr u64 MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND;
constexpr u32 IDLE_ROUNDS = 3;  // Of a spin loop, in which a flag can reach all threads of a block.
constexpr u64 TURN = 10 * MILLISECOND;  // For a block that keeps changing memory.
// More blocks start once no block has changed memory, or none has ended, for so long.
constexpr u64 MAX_UNCHANGED = 100 * MICROSECOND, MAX_UNENDED = 50 * MILLISECOND;
constexpr u64 MAX_CHECKED_UNENDED = 5000 * MILLISECOND;  // There it means the end of checking.
constexpr u64 IDLE_BEFORE_NAPS = 10 * MILLISECOND, IDLE_BEFORE_REPORT = 3000 * MILLISECOND;

struct alignas(64) Parked {  // The block's memory follows.
  Parked* next;
  u64 block, spare_bytes;
  u32 tally, tallied;
};
static_assert(sizeof(Parked) == PARKED_BYTES);

static u64 since(const u64& time) {
  const u64 then = load(time), now = nanoseconds();
  return now - smaller(then, now);
}

// What the cores share.
struct Residents {
  const Launch& launch;
  const u64 blocks, scratch, scratch_stride;
  const u64 state_bytes = launch.stack - launch.frames;
  u64 &started, &ended;
  u64 last_end = nanoseconds(), last_change = last_end, last_activity = last_end;
  u32 lock = 0;  // For the next two.
  u64 spots_used = 0;
  Parked* free_spots = nullptr;
  u64 idle_until[Pool::MAX_CORES];  // When each core last saw all its blocks wait. ~0 with none.

  Residents(const Launch& launch, u64 blocks, u64 scratch, u64 scratch_stride, u64& started,
            u64& ended)
      : launch(launch), blocks(blocks), scratch(scratch), scratch_stride(scratch_stride),
        started(started), ended(ended) {
    for (u32 core = 0; core < pool.cores; core++) idle_until[core] = ~u64(0);
  }

  // The spots are spread over the scratch of all cores.
  Parked* take_spot() {
    while (exchange(lock, 1)) relax();
    Parked* spot = free_spots;
    if (spot) {
      free_spots = spot->next;
    } else {
      const u64 core = spots_used % pool.cores, index = spots_used++ / pool.cores;
      const u64 spot_bytes = sizeof(Parked) + state_bytes + launch.spare_bytes;
      const u64 offset = launch.parking + index * spot_bytes;
      spot = (Parked*)(scratch + core * scratch_stride + offset);
    }
    store(lock, 0);
    return spot;
  }

  void free_spot(Parked* spot) {
    while (exchange(lock, 1)) relax();
    spot->next = free_spots;
    free_spots = spot;
    store(lock, 0);
  }

  // For how long every block that is under way is known to have only waited.
  u64 idle_time() {
    u64 until = ~u64(0);
    for (u32 core = 0; core < pool.cores; core++) until = smaller(until, load(idle_until[core]));
    return until - smaller(until, load(last_activity));
  }
};

// One core's blocks.
struct Turns {
  Residents& all;
  Context& context;
  Scheduler& scheduler;
  Mailbox& mailbox = mailbox_of(context);
  Parked *oldest = nullptr, *newest = nullptr;
  u64 parked = 0;

  // With a deadline, it stops after that once it has no block left.
  void run(u64 deadline) {
    store(all.idle_until[context.core], 0);
    while (!context.failed && (parked || start())) {
      if (!parked && deadline && nanoseconds() > deadline) break;
      bool is_idle = parked;
      for (u64 left = parked; left && !context.failed; left--) is_idle &= resume();
      if (!parked || context.failed) continue;
      if (is_idle) wait();
      if (!needs_more()) continue;
      if (scheduler.checker) stop_checking();
      // Twice as many each time, since a pass over the parked ones is not free.
      for (u64 left = parked; left && start();) left--;
    }
    store(all.idle_until[context.core], ~u64(0));
  }

  bool start() {
    for (;;) {
      const u64 ended = load(all.ended), block = load(all.started);
      if (block == all.blocks || block - ended >= all.launch.resident) return false;
      if (context.failed || block > load(mailbox.fault.block)) return false;
      if (!replace(all.started, block, block + 1)) continue;
      enter_block(context, block);
      context.awaited = Wait::READY, context.spare_bytes = 0;
      if (!all.launch.in_lockstep) scheduler.begin();
      take_turn();
      return true;
    }
  }

  // Whether the block only waited.
  bool resume() {
    Parked* spot = oldest;
    oldest = spot->next;
    parked--;
    enter_block(context, spot->block);
    context.tally = spot->tally;
    context.tallied = spot->tallied;
    context.awaited = Wait::POLL, context.spare_bytes = spot->spare_bytes;
    copy(scheduler.frames, u64(spot + 1), all.state_bytes);
    copy(context.spares, u64(spot + 1) + all.state_bytes, context.spare_bytes);
    all.free_spot(spot);
    return take_turn();
  }

  // One round of the block's spin loops. False if it has ended.
  bool proceed() {
    if (!all.launch.in_lockstep) return scheduler.proceed();
    ((void (*)(Context&))all.launch.entry)(context);
    // After a fault elsewhere, what it waits for may never come.
    return context.awaited == Wait::POLL && !load(mailbox.failed);
  }

  // Runs the block until it ends or is parked. Whether it only waited.
  bool take_turn() {
    u64 first = 0, last_change = 0;  // The first is when it began to do more than wait.
    for (u32 idle_rounds = 0; idle_rounds < IDLE_ROUNDS;) {
      context.activity = 0;
      if (!proceed()) {
        const u64 now = nanoseconds();
        note_time(all.last_end, now);
        note_time(all.last_change, now);
        note_time(all.last_activity, now);
        fetch_add(all.ended, 1);
        return false;
      }
      idle_rounds = context.activity ? 0 : idle_rounds + 1;
      if (idle_rounds) continue;
      const u64 now = nanoseconds();
      note_time(all.last_activity, now);
      if (!first) first = last_change = now;
      if (context.activity & Activity::WROTE) note_time(all.last_change, last_change = now);
      if (now - first > TURN || now - last_change > MAX_UNCHANGED) break;
    }
    park();
    return !first;
  }

  // Roughly, so that cores seldom contend for it.
  static void note_time(u64& time, u64 now) {
    if (now - load(time) > MAX_UNCHANGED / 4) store(time, now);
  }

  void park() {
    Parked* spot = all.take_spot();
    *spot = {nullptr, context.block_number, context.spare_bytes, context.tally, context.tallied};
    copy(u64(spot + 1), scheduler.frames, all.state_bytes);
    copy(u64(spot + 1) + all.state_bytes, context.spares, context.spare_bytes);
    (parked++ ? newest->next : oldest) = spot;
    newest = spot;
  }

  static void copy(u64 target, u64 source, u64 bytes) {
    using Line = u8 __attribute__((vector_size(64), may_alias));
    for (u64 i = 0; i < bytes / sizeof(Line); i++) ((Line*)target)[i] = ((const Line*)source)[i];
  }

  bool needs_more() {
    if (load(all.started) == all.blocks) return false;
    if (scheduler.checker) {
      const bool has_waited = all.idle_time() > mailbox.patience * MILLISECOND;
      return has_waited || since(all.last_end) > MAX_CHECKED_UNENDED;
    }
    return since(all.last_change) > MAX_UNCHANGED || since(all.last_end) > MAX_UNENDED;
  }

  void stop_checking() {
    describe(mailbox.unchecked);
    scheduler.checker = nullptr;
    choose_accesses(context, false);
    context.scatter = u64(scatter_alone);
  }

  // After a pass in which all of this core's blocks only waited.
  void wait() {
    store(all.idle_until[context.core], nanoseconds());
    const u64 idle_time = all.idle_time();
    if (idle_time > IDLE_BEFORE_REPORT && all.launch.waits_within_blocks) {
      context.first = context.spin_thread;
      return fail(context, context.spin_site, 1, 0, 0);
    }
    const bool holds_others_up = load(all.started) < all.blocks || load(mailbox.queue.bytes);
    if (idle_time > IDLE_BEFORE_REPORT && holds_others_up) describe(mailbox.stuck);
    if (idle_time > IDLE_BEFORE_NAPS)
      lent.wait(pool.helpers[context.core].lock, /*microseconds=*/200, 0);
  }

  void describe(Stall& stall) {
    while (exchange(all.lock, 1)) relax();
    if (!stall.is_set) {
      stall = {context.block_number, load(all.started), context.spin_site, context.spin_thread};
      store(stall.is_set, 1);
    }
    store(all.lock, 0);
  }
};
