// A trial: the checker on some of a launch's blocks, within a budget, leaving memory as it was.
//
// A GPU may run any of the blocks first, and may leave any thread waiting for as long as it likes.
// So a trial may skip a block, or stop a thread for good, and what it finds can still happen.
//
// The budget is in steps, not in time, so that each run finds the same. A step is about a
// nanosecond. Generated code spends steps in each round of a loop and in each call.

struct Trial {
  static constexpr i64 ACCESS_STEPS = 16, RESUME_STEPS = 24, BYTES_PER_STEP = 4;
  // Each is a divisor of the budget.
  static constexpr i64 BLOCK_SHARE = 2;  // The most for one block of several: a race takes two.
  static constexpr i64 LEAST_SHARE = 16;  // What a block may have even if the budget is spent.
  static constexpr i64 SAMPLE_SHARE = 2, REST_SHARE = 8;  // Up to there, optional blocks start.
  static constexpr i64 WHOLE_GRID_SHARE = 4;
  static constexpr i64 GLIMPSE_SHARE = 64;  // For the first few statements of all other threads.
  // To see what follows a long loop, it may spend so many times the budget.
  static constexpr i64 MAX_OVERDRAFT = 3;
  static constexpr u64 MANY_THREADS = 1024;  // In lockstep they take longer than a few do here.
  // A spin loop that has gone round so often, with nothing else going on, waits for the outside.
  static constexpr u32 MAX_IDLE_ROUNDS = 32;
  static constexpr u64 ROOM_FOR_AN_ACCESS = 4096;
  static constexpr u64 NANOSECONDS_PER_STEP = 1024;  // So that a loop on clock() is soon over.

  struct Block {
    u64 number, accesses;
  };
  struct Progress {
    u32 idle_rounds, idle_since;
    bool is_stopped, waits_for_step;
  };

  Context& context;
  Mailbox& mailbox = mailbox_of(context);
  TrialPlan& plan = mailbox.trial;
  const u32* const size = mailbox.launch.grid;
  const u64 blocks = u64(size[0]) * size[1] * size[2];
  const u32 threads = context.ntid[0] * context.ntid[1] * context.ntid[2];
  const i64 budget = plan.budget;
  Arena arena{checks_of(context).memory + plan.arena, checks_of(context).memory + plan.arena_end};
  Overlay overlay{arena};
  Footprint footprint{arena, mailbox};
  Block* const done = arena.take<Block>(plan.max_blocks);
  Progress* const progress = arena.take<Progress>(threads);
  u64 count = 0, arrivals = 0;  // Of blocks that have started; that wait for the grid.
  i64 spent = 0, granted = 0, first_steps = 0;
  i64 block_start = 0, block_limit = 0;
  u32 events = 0;  // Goes up when a thread does what another may wait for.
  u32 warps_with_stops = 0;  // A bit for each.
  bool is_block_left = false, draws_tickets = false;

  static Trial& of(Context& context) { return *(Trial*)mailbox_of(context).trial.state; }

  // The threads that have a neighbour of each kind: lane, row, warp, and the next block.
  bool is_landmark(u32 thread) const {
    return thread < 2 || thread == context.ntid[0] || thread == WARP || thread == threads / 2 ||
           thread == threads - 1;
  }

  // A barrier needs all threads. Without one, it is better that a few reach the end of a long loop
  // than that all go part of the way.
  i64 allowance(u32 thread) const {
    const i64 used = spent - block_start, left = block_limit - used;
    const i64 glimpse = budget / GLIMPSE_SHARE / threads;
    if (plan.has_meetings) return larger(left, glimpse);
    const bool is_roomy = used < larger<i64>(budget / LEAST_SHARE, budget / blocks);
    if (!is_roomy && !is_landmark(thread)) return glimpse;
    return larger(smaller(left, block_limit / smaller(threads, 2u)), glimpse);
  }

  // In a large launch without barriers the very first thread may go on for long. If it ends, so may
  // its neighbour and its like in the next block. Other threads get 0.
  i64 long_allowance(u32 thread) const {
    if (plan.has_meetings || blocks < MANY_THREADS / threads || count + thread > 2) return 0;
    return count + thread == 1 ? MAX_OVERDRAFT * budget : first_steps + first_steps / 8;
  }

  // The first thread tells what it takes for all to reach the barrier at which it waits. What
  // follows a long loop is often a reduction, so the first two blocks get that much if they can.
  void allow_for_all(i64 steps) {
    const i64 for_all = steps * threads, usual = budget / BLOCK_SHARE;
    if (count > 2 || for_all < usual / 2 || spent + for_all > MAX_OVERDRAFT * budget) return;
    block_limit = larger(block_limit, spent - block_start + for_all + budget / LEAST_SHARE);
  }

  u32 leave_block() {
    plan.is_complete = false;
    is_block_left = context.failed = true;
    return Wait::DONE;
  }

  // To the scheduler a stopped thread is one that spins, so no barrier goes on without it.
  u32 stop(Progress& thread, u32 warp) {
    plan.is_complete = context.failed = false;
    thread.is_stopped = true;
    warps_with_stops |= warp;
    return Wait::POLL;
  }

  // In place of the kernel's entry.
  u32 resume() {
    Progress& own = progress[context.first];
    const bool is_overdrawn = spent - block_start > block_limit + budget / LEAST_SHARE;
    if (own.is_stopped || is_overdrawn) {
      if (count == 1 && plan.has_meetings) plan.thread_steps = budget;  // It may go on for long.
      return leave_block();
    }
    const u32 warp = 1u << context.first / WARP;
    if (own.waits_for_step && (warps_with_stops & warp)) return stop(own, warp);  // It is in step.
    const i64 extra = long_allowance(context.first);
    context.steps = granted = larger(allowance(context.first), extra);
    const u64 room = arena.room();
    const u32 wait = ((u32(*)(Context&))mailbox.launch.entry)(context);
    const i64 steps = RESUME_STEPS + granted - i64(context.steps);
    spent += steps;
    if (count == 1 && context.first == 0)
      plan.thread_steps += larger<i64>(steps - (room - arena.room()) / BYTES_PER_STEP, 0);
    if (extra && steps > budget / LEAST_SHARE) block_start += steps;  // Not from the block's share.
    if (context.first == 0 && wait == Wait::BLOCK) allow_for_all(steps);
    if (context.failed && i64(context.steps) < 0 && !mailbox.failed) return stop(own, warp);
    own.waits_for_step = wait == Wait::STEP;
    if (wait == Wait::DONE && count == 1 && context.first == 0) first_steps = steps;
    if (wait == Wait::DONE || wait == Wait::BLOCK) events++;
    if (wait != Wait::POLL) return wait;
    own.idle_rounds = own.idle_since == events ? own.idle_rounds + 1 : 0;
    own.idle_since = events;
    return own.idle_rounds > MAX_IDLE_ROUNDS ? leave_block() : wait;
  }

  // The thread stops if its steps have run out. Otherwise the trial ends.
  bool refuse() {
    context.failed = true;
    return false;
  }

  bool access(const Site& site, u32 mask, u64 base, u64 size) {
    context.steps -= ACCESS_STEPS;
    if (i64(context.steps) < 0) return refuse();
    if (smaller(arena.room(), footprint.output.room()) < ROOM_FOR_AN_ACCESS) return refuse();
    const u64 address = base + context.offsets[0], room = arena.room();
    if (!checked_access(context, site, mask, base, size)) return false;
    context.steps -= smaller<u64>((room - arena.room()) / BYTES_PER_STEP, context.steps);
    done[count - 1].accesses++;
    events += is_write(site.role);
    draws_tickets |= site.role == Role::TICKET;
    plan.has_written |= is_write(site.role) || site.atomic;
    plan.has_second_thread |= count > 1 || context.first != 0;
    if (!plan.wants_footprint) return true;
    const u32 region = Checker::of(context).region_of(context, site, address);
    if (overlay_of(context, region))
      footprint.touch(site, region, address - regions_of(context)[region].base);
    return true;
  }

  // Whether the trial may go on.
  bool run_block(Scheduler& scheduler, u64 number) {
    if (count == plan.max_blocks) return false;
    done[count++].number = number;
    scheduler.begin();
    return take_turn(scheduler, count - 1, budget - spent);
  }

  // The block that is `index` in `done` runs to its end, or to a barrier across the grid.
  bool take_turn(Scheduler& scheduler, u64 index, i64 left) {
    const i64 share = blocks == 1 ? budget : budget / BLOCK_SHARE;
    block_start = spent;
    block_limit = larger(smaller(share, left), budget / LEAST_SHARE);
    memset(progress, 0, threads * sizeof *progress);
    enter_block(context, done[index].number);
    context.tally = context.grid_site = warps_with_stops = 0;
    is_block_left = false;
    for (u32 i = 1; i < mailbox.launch.own_regions; i++)  // To clear or copy shared memory.
      spent += regions_of(context)[i].size / BYTES_PER_STEP;
    while (scheduler.proceed()) {}
    if (context.grid_site && !context.failed) {
      arrivals++;
      if (blocks <= plan.max_blocks) Aside{context}.save(index);
    }
    if (is_block_left) context.failed = false;
    return !context.failed;
  }

  // Only if all blocks have come to a barrier across the grid can they go beyond it.
  void run_rounds(Scheduler& scheduler) {
    const i64 limit = MAX_OVERDRAFT * budget;
    while (arrivals == blocks && spent < limit && !context.failed) {
      arrivals = 0;
      scheduler.checker->pass_grid_barrier();
      for (u64 index = 0; index < count; index++) {
        Aside{context}.restore(index);
        scheduler.checker->resume_block();
        if (spent >= limit || !take_turn(scheduler, index, limit - spent)) {
          plan.is_complete = false;
          return;
        }
      }
    }
    plan.is_complete &= !arrivals;
  }

  // Among the first `among` blocks that have run.
  const Block* find(u64 number, u64 among) const {
    for (u64 i = 0; i < among; i++)
      if (done[i].number == number) return done + i;
    return nullptr;
  }

  // A small grid is worth finishing. With tickets it takes all blocks to find which is the last,
  // and likewise to pass a barrier across the grid.
  bool may_start(i64 share) const {
    const u64 average = spent / larger<u64>(count, 1);
    const u64 for_all = draws_tickets || arrivals ? budget : budget / WHOLE_GRID_SHARE;
    const bool affords_all = blocks <= plan.max_blocks && average <= for_all / blocks;
    return spent < (affords_all ? budget : budget / share);
  }

  // Runs a block that is not essential, unless it has run. Null if that cannot be afforded.
  const Block* visit(Scheduler& scheduler, u64 number) {
    if (const Block* found = find(number, count)) return found;
    const bool has_run = !context.failed && may_start(SAMPLE_SHARE) && run_block(scheduler, number);
    return has_run ? done + count - 1 : nullptr;
  }

  // If an axis ends in idle blocks, the ragged one is the last that does more than they do.
  void find_ragged_block(Scheduler& scheduler, u64 length, u64 step) {
    if (length < 3) return;
    const Block* idle = visit(scheduler, (length - 1) * step);
    if (!idle || idle->accesses == done[0].accesses) return;
    for (u64 low = 0, high = length - 1, next = high - 1; next != low; next = (low + high) / 2) {
      const Block* block = visit(scheduler, next * step);
      if (!block) return;
      (block->accesses == idle->accesses ? high : low) = next;
    }
  }

  void run_blocks(Scheduler& scheduler) {
    for (u32 i = 0; i < plan.essential_count; i++)
      if (!run_block(scheduler, plan.sample[i])) return;
    u64 step = 1;
    for (u32 axis = 0; axis < 3 && plan.essential_count; step *= size[axis++])
      find_ragged_block(scheduler, size[axis], step);
    for (u32 i = plan.essential_count; i < plan.sample_count; i++) visit(scheduler, plan.sample[i]);
    const u64 sampled = count;
    for (u64 number = 0; number < blocks && !context.failed && may_start(REST_SHARE); number++)
      if (!find(number, sampled) && !run_block(scheduler, number)) return;
  }

  void run() {
    plan.state = u64(this);
    plan.overlay = u64(&overlay);
    plan.is_complete = true;
    plan.thread_steps = 0;
    context.gather = context.scatter = context.atomic =
        u64(+[](Context& context, const Site& site, u32 mask, u64 base, u64 size) {
          return of(context).access(site, mask, base, size);
        });
    context.declare = u64(+[](Context& context, u64 address, u64 bytes, u64 origin) {
      context.steps -= bytes;  // With its marks, it is four times the size.
      checked_declare(context, address, bytes, origin);
    });
    context.print = u64(+[](Context&, u32, u32) { return true; });
    context.clock = u64(+[](Context& context) -> u64 {
      const Trial& trial = of(context);
      return (trial.spent + trial.granted - i64(context.steps)) * NANOSECONDS_PER_STEP;
    });
    Launch launch = mailbox.launch;
    launch.entry = u64(+[](Context& context) { return of(context).resume(); });
    Scheduler scheduler{context, launch, context.frames, context.locals};
    run_blocks(scheduler);
    run_rounds(scheduler);
    Checks& checks = checks_of(context);
    for (u32 i = 0; i < checks.count; i++)  // The checker counts blocks in the order that they run.
      checks.findings[i].other_block = done[checks.findings[i].other_block].number;
    plan.is_complete &= count == blocks && !context.failed;
    plan.touch_bytes = footprint.output.next - u64(mailbox.output);
    plan.spent = spent;
  }
};

// It follows the arena. All threads' locals are there at once, which a core's own may not hold.
static u64 trial_scratch(const Mailbox& mailbox) {
  return mailbox.checks.memory + mailbox.trial.arena_end;
}

static void run_trial(Context& context) { Trial{context}.run(); }
