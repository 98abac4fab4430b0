// Runs a block one thread at a time, for kernels whose threads cannot go in lockstep.

static void enter_block(Context& context, u64 block) {
  const u32* grid = context.nctaid;
  context.ctaid[0] = block % grid[0];
  context.ctaid[1] = block / grid[0] % grid[1];
  context.ctaid[2] = block / grid[0] / grid[1];
  context.block_number = block;
}

static void choose_accesses(Context& context, bool is_checked) {
  context.gather = is_checked ? u64(checked_access) : u64(gather);
  context.scatter = is_checked ? u64(checked_access) : u64(scatter);
  context.atomic = is_checked ? u64(checked_access) : u64(atomic);
}

struct Scheduler {
  Context& context;
  const Launch& launch;
  const u64 frames, locals;
  Checker* checker = launch.is_checked ? &Checker::of(context) : nullptr;
  const u32 count = launch.block[0] * launch.block[1] * launch.block[2];
  u32 row_start = 0, y = 0, z = 0;  // Of the thread that ran last. The next is mostly in its row.

  static u32 bit(u32 wait) { return 1u << wait; }
  Thread& thread(u32 number) { return *(Thread*)(frames + number * launch.frame_bytes); }

  void resume(u32 number) {
    if (number - row_start >= launch.block[0]) {
      const u32 row = number / launch.block[0];
      row_start = row * launch.block[0], y = row % launch.block[1], z = row / launch.block[1];
    }
    context.tid[0] = number - row_start, context.tid[1] = y, context.tid[2] = z;
    context.first = number;
    context.frames = u64(&thread(number));
    context.locals = locals + number * launch.local_bytes;
    thread(number).wait = ((u32(*)(Context&))launch.entry)(context);
  }

  template <class Test> u32 lanes_where(u32 first, Test test) {
    u32 mask = 0;
    for (u32 lane = 0; lane < smaller(WARP, count - first); lane++)
      mask |= u32(test(thread(first + lane))) << lane;
    return mask;
  }

  // Carries out the operation that the lanes of `group` offer, and lets them go on.
  void answer(u32 first, u32 group, bool forced = false) {
    if (checker) checker->meet(context, *this, first, group, forced);
    EACH_LANE(lane, group) {
      const Thread& offer = thread(first + lane);
      lanes<u32>(context.offsets)[lane] = offer.mask;
      lanes<u32>(context.values)[lane] = offer.value;
      lanes<u32>(context.others)[lane] = offer.b;
      lanes<u32>(context.thirds)[lane] = offer.c;
    }
    warp(context, thread(first + __builtin_ctz(group)).operation, group);
    EACH_LANE(lane, group) {
      thread(first + lane).answer = lanes<u32>(context.values)[lane];
      thread(first + lane).wait = Wait::READY;
    }
  }

  // Answers a warp operation whose lanes have all arrived or exited. With `force`, any will do.
  bool answer_collective(u32 first, bool force) {
    const u32 alive = lanes_where(first, [](Thread& t) { return t.wait != Wait::DONE; });
    u32 waiting = lanes_where(first, [](Thread& t) { return t.wait == Wait::COLLECTIVE; });
    while (waiting) {
      const Thread& leader = thread(first + __builtin_ctz(waiting));
      const u32 group = waiting & lanes_where(first, [&](Thread& t) {
        return t.operation == leader.operation && t.mask == leader.mask;
      });
      const u32 missing = leader.mask & alive & ~group;
      if (force || !missing) {
        answer(first, group, force);
        return true;
      }
      waiting &= ~group;
    }
    return false;
  }

  // Lets the lanes that are furthest behind take a step. Pauses are numbered in program order.
  bool answer_step(u32 first) {
    const u32 waiting = lanes_where(first, [](Thread& t) { return t.wait == Wait::STEP; });
    u32 earliest = ~0u;
    EACH_LANE(lane, waiting) earliest = smaller(earliest, thread(first + lane).resume);
    if (waiting)
      answer(first, waiting & lanes_where(first, [&](Thread& t) { return t.resume == earliest; }));
    return waiting;
  }

  // Runs a warp until it needs others. Gives a bit for each Wait that its threads are left in.
  u32 advance(u32 first) {
    for (;;) {
      u32 waits = 0;
      for (u32 number = first; number < smaller(first + WARP, count); number++) {
        if (thread(number).wait == Wait::READY && !context.failed) resume(number);
        if (context.failed) return 0;
        waits |= bit(thread(number).wait);
      }
      if ((waits & bit(Wait::COLLECTIVE)) && answer_collective(first, false)) continue;
      if (!(waits & bit(Wait::STEP)) || !answer_step(first)) return waits;
    }
  }

  // At a named barrier a thread offers its name, its number of threads or 0, and whether it waits.
  // Counts new arrivals and completes barriers. Whether any thread can go on.
  bool answer_named() {
    bool goes_on = false;
    for (u32 first = 0; first < count; first += WARP) {
      const u32 arrived = lanes_where(first, [](Thread& t) { return t.wait == Wait::NAMED; });
      EACH_LANE(lane, arrived) {
        Thread& own = thread(first + lane);
        if (checker && !(own.arrivals & bit(own.mask)))
          checker->order.arrive_at(own.mask, first + lane);
        own.arrivals |= bit(own.mask);
        own.answer = 1;
        if (!own.b) own.wait = Wait::READY, goes_on = true;
      }
      if (arrived) goes_on |= complete_named(thread(first + __builtin_ctz(arrived)));
    }
    return goes_on;
  }

  // A barrier counts whole warps.
  bool complete_named(const Thread& offer) {
    const u64 name = bit(offer.mask), expected = offer.value;
    auto has_come = [&](Thread& t) { return (t.arrivals & name) != 0; };
    auto is_missing = [&](Thread& t) { return t.wait != Wait::DONE && !has_come(t); };
    u32 present = 0, absent = 0;
    for (u32 first = 0; first < count; first += WARP) {
      if (lanes_where(first, is_missing)) absent++;
      else if (lanes_where(first, has_come)) present++;
    }
    if (expected ? present * WARP < expected : absent) return false;
    for (u32 number = 0; number < count; number++) {
      Thread& own = thread(number);
      if (own.wait == Wait::NAMED && bit(own.mask) == name && has_come(own)) {
        own.wait = Wait::READY;
        if (checker) checker->order.leave(offer.mask, number);
      }
      own.arrivals &= ~name;
    }
    if (checker) checker->order.named[offer.mask] = {};
    return true;
  }

  void release(u32 wait) {
    for (u32 number = 0; number < count; number++)
      if (thread(number).wait == wait) thread(number).wait = Wait::READY;
  }

  void begin() {
    if (checker) checker->begin_block(context);
    for (u32 number = 0; number < count; number++)
      thread(number).resume = thread(number).wait = thread(number).arrivals = 0;
  }

  // Runs the block until it ends, fails or waits for the grid. Or else it runs one round of its
  // spin loops, and gives true.
  bool proceed() {
    for (;;) {
      u32 waits = 0;
      for (u32 first = 0; first < count && !context.failed; first += WARP) waits |= advance(first);
      if (context.failed) return false;
      if ((waits & bit(Wait::NAMED)) && answer_named()) continue;
      if (waits & bit(Wait::POLL)) {
        if (load(mailbox_of(context).failed)) return false;  // What it waits for may never come.
        release(Wait::POLL);
        return true;
      }
      if (waits & bit(Wait::COLLECTIVE)) {  // A mask names lanes that wait elsewhere.
        for (u32 first = 0; first < count && !context.failed; first += WARP)
          answer_collective(first, true);
      } else if (waits & bit(Wait::NAMED)) {  // No more can come. The first to go on says so.
        for (u32 number = 0; number < count; number++) thread(number).answer = 0;
        release(Wait::NAMED);
      } else if (waits & bit(Wait::BLOCK)) {
        if (checker) checker->barrier(context, *this);
        context.tallied = context.tally;
        context.tally = 0;
        release(Wait::BLOCK);
        if (context.grid_site) return false;
      } else {
        return false;
      }
    }
  }

  void run() {
    begin();
    while (proceed()) {}
  }
};
