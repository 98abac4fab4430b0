// Runs a launch's blocks on all cores.

// Cores take blocks in chunks. Larger ones contend less for the counter, and end less evenly.
constexpr u64 CHUNKS_PER_CORE = 32, MAX_CHUNK = 1024;
constexpr u64 BRIEF_CHUNKS = 8;  // The clock is read after each, which takes as long as a block.
constexpr u64 SAMPLE_NANOSECONDS = 120'000;  // Long enough for sleeping cores to join in.

static void note_masks(Context& context) {
  Fault& fault = mailbox_of(context).fault;
  while (exchange(fault.lock, 1)) relax();
  if (fault.block == context.block_number) memcpy(fault.masks, context.masks, sizeof fault.masks);
  store(fault.lock, 0);
}

struct Grid {
  Mailbox& mailbox;
  u64 scratch, scratch_stride;
  u64 blocks, chunk;
  Residents* residents = nullptr;
  Shares* shares = nullptr;  // Without them, blocks start in order.
  u64 deadline = 0;  // If it is set, `work` takes no chunk after it.
  bool has_one_core = false;
  alignas(64) u64 next = 0;
  u64 ended = 0;  // Only `residents` count them, in the cache line that they need for the next.
  u64 work_nanoseconds = 0;

  Context& prepare(u32 core) {
    return prepare_context(mailbox, scratch + core * scratch_stride, core);
  }

  // For a kernel without spin loops.
  void work(Context& context) {
    Scheduler scheduler{context, mailbox.launch, context.frames, context.locals};
    auto run = [&](u64 first, u64 end) { return run_blocks(context, scheduler, first, end); };
    if (shares) return shares->each_chunk(context.core, chunk, run);
    for (u64 first = fetch_add(next, chunk); first < blocks; first = fetch_add(next, chunk))
      if (!run(first, smaller(first + chunk, blocks)) || (deadline && nanoseconds() > deadline))
        return;
  }

  // Whether the core should go on.
  bool run_blocks(Context& context, Scheduler& scheduler, u64 first, u64 end) {
    const Launch& launch = mailbox.launch;
    u32* place = context.ctaid;
    enter_block(context, first);
    for (u64 block = first; block < end; block++) {
      if (block > load(mailbox.fault.block)) return false;
      context.block_number = block;
      if (launch.in_lockstep) ((void (*)(Context&))launch.entry)(context);
      else scheduler.run();
      if (context.failed) return note_masks(context), false;
      if (++place[0] < launch.grid[0]) continue;
      place[0] = 0;
      if (++place[1] < launch.grid[1]) continue;
      place[1] = 0;
      place[2]++;
    }
    return true;
  }

  void take_turns(Context& context) {
    Scheduler scheduler{context, mailbox.launch, context.frames, context.locals};
    Turns{*residents, context, scheduler}.run(deadline);
  }

  void timed_work(u32 core) {
    const u64 start = nanoseconds();
    Context& context = prepare(core);
    context.is_alone = has_one_core && mailbox.launch.is_exclusive;
    begin_logs(context);
    residents ? take_turns(context) : work(context);
    finish_logs(context);
    fetch_add(work_nanoseconds, nanoseconds() - start);
  }

  bool is_over() { return next >= blocks || mailbox.failed; }

  // Runs blocks until about so many nanoseconds have passed, or with 0 to the end.
  void run(Pool& pool, u64 max_cores, u64 duration) {
    if (next >= blocks) return;
    has_one_core = smaller<u64>(pool.cores, max_cores) == 1;
    deadline = duration ? nanoseconds() + duration : 0;
    pool.run([](void* grid, u32 core) { ((Grid*)grid)->timed_work(core); }, this, max_cores);
  }

  // Cores whose atomics keep taking cache lines from each other can be many times slower than one
  // alone, which needs no locks either. Only the data can tell, so both ways are timed.
  void run_alone_while_quicker(Pool& pool) {
    auto time_per_block = [&](u64 cores, u64 duration) {
      const u64 first = next, before = work_nanoseconds;
      run(pool, cores, duration);
      return double(i64(work_nanoseconds - before)) / double(i64((next - first) * cores));
    };
    const u64 usual = chunk;
    chunk = larger<u64>(chunk / 8, 1);  // A usual one might take far longer than a sample.
    while (!is_over()) {
      const u64 start = nanoseconds();
      const double together = time_per_block(pool.cores, SAMPLE_NANOSECONDS);
      const u64 spent = nanoseconds() - start;
      // One core gets quicker as the cache lines come back to it.
      double alone = __builtin_inf(), before;
      do {
        before = alone;
        if (!is_over()) alone = time_per_block(1, SAMPLE_NANOSECONDS / 4);
      } while (alone > together && alone < 0.9 * before);
      if (alone > together) break;
      run(pool, 1, 16 * spent);
    }
    chunk = usual;
  }

  // A launch that seems brief starts on one core, and calls the others only if it runs late.
  void share(Pool& pool, u64 max_cores) {
    Pace& pace = Pace::of(mailbox.launch);
    if (max_cores > 1 && pace.tries_one_core(mailbox.launch, blocks)) {
      const u64 usual = chunk;
      chunk = larger(chunk, blocks / BRIEF_CHUNKS);
      run(pool, 1, 2 * BRIEF_NANOSECONDS);
      chunk = usual;
    }
    if (pool.cores > 1 && max_cores >= 8 * pool.cores && (residents || may_contend(mailbox)))
      run_alone_while_quicker(pool);
    Shares rest(smaller(next, blocks), blocks, smaller<u64>(pool.cores, max_cores));
    if (!mailbox.launch.looks_back) shares = &rest;
    run(pool, max_cores, 0);
    pace.note(mailbox.launch, blocks, work_nanoseconds);
    mailbox.work_nanoseconds = work_nanoseconds;
  }
};

// The notebook has just written these lines, and they come sooner together than one by one.
static void prefetch_launch(const Mailbox& mailbox) {
  constexpr u64 LINE_BYTES = 64, USUAL_REGIONS = 8;
  __builtin_prefetch(mailbox.parameters);
  const u8* end = (u8*)&mailbox.regions[USUAL_REGIONS];
  for (const u8* line = (u8*)&mailbox.launch; line < end; line += LINE_BYTES) __builtin_prefetch(line);
}

static void run_grid(Pool& pool, Mailbox& mailbox, u64 scratch, u64 scratch_stride) {
  const u32* size = mailbox.launch.grid;
  const u64 blocks = u64(size[0]) * size[1] * size[2];
  // A block that looks back would wait for all of the chunk before its own.
  const u64 max_chunk = mailbox.launch.looks_back ? 1 : MAX_CHUNK;
  const u64 chunk = larger<u64>(smaller(blocks / (CHUNKS_PER_CORE * pool.cores), max_chunk), 1);
  // The notebook spins on this cache line, so each write would have to fetch it back.
  if (mailbox.fault.block != ~u64(0)) mailbox.fault.block = ~u64(0);
  if (mailbox.launch.is_trial) scratch = trial_scratch(mailbox);
  Grid grid{mailbox, scratch, scratch_stride, blocks, chunk};
  if (mailbox.launch.is_trial) return run_trial(grid.prepare(0));
  if (mailbox.launch.syncs_grid) {
    mailbox.work_nanoseconds = 0;
    return Cooperative(mailbox, blocks, scratch, scratch_stride).run();
  }
  const u64 max_cores = mailbox.launch.is_checked || mailbox.launch.is_serial ? 1 : blocks;
  if (!mailbox.launch.resident) return grid.share(pool, max_cores);
  Residents residents(mailbox.launch, blocks, scratch, scratch_stride, grid.next, grid.ended);
  grid.residents = &residents;
  grid.share(pool, max_cores);
}

// Runs launches. Returns ASLEEP, MESSAGE for one on the socket, or DONE to wake the notebook.
EXPORT u32 gn_serve(Mailbox& mailbox, u64 scratch, u64 scratch_stride) {
  commit_stack(FRAME_BYTES);
  for (;;) {
    const u32 signal = receive(mailbox.request, WORKER_SPIN_MICROSECONDS);
    if (signal != Signal::LAUNCH) return signal;
    prefetch_launch(mailbox);
    run_grid(pool, mailbox, scratch, scratch_stride);
    if (send(mailbox.reply, Signal::DONE)) return Signal::DONE;
  }
}
