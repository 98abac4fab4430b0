// Runs a launch's blocks on all cores.

// Half of what each thread is started with.
constexpr u64 MACHINE_STACK_BYTES = 8 << 20;
// Cores take blocks in chunks. Larger ones contend less for the counter, and end less evenly.
constexpr u64 CHUNKS_PER_CORE = 32, MAX_CHUNK = 1024;

struct Grid {
  Mailbox& mailbox;
  u64 scratch, scratch_stride;
  u64 blocks, chunk;
  Residents* residents = nullptr;
  alignas(64) u64 next = 0;

  Context& prepare(u32 core) {
    const Launch& launch = mailbox.launch;
    const u64 start = scratch + core * scratch_stride;
    Context& context = *(Context*)start;
    choose_accesses(context, launch.is_checked);
    context.fence = u64(checked_fence);
    context.index = u64(checked_index);
    context.locate = u64(locate);
    context.refuse = u64(refuse);
    context.warp = u64(warp);
    context.apply = u64(apply);
    context.print = u64(print);
    context.fail = u64(fail);
    context.clock = u64(nanoseconds);
    context.mailbox = u64(&mailbox);
    context.parameters = u64(mailbox.parameters);
    context.libm = launch.libm;
    context.regions = start + sizeof(Context);
    context.caches = start + launch.caches;
    context.frames = start + launch.frames;
    context.locals = start + launch.locals;
    context.stack = start + launch.stack;
    context.stack_end = context.locals + mailbox.regions[0].size;
    context.machine_stack_end = u64(__builtin_frame_address(0)) - MACHINE_STACK_BYTES;
    context.local_arrays = context.tally = context.failed = 0;
    context.core = core;
    memcpy(context.ntid, launch.block, sizeof launch.block);
    memcpy(context.nctaid, launch.grid, sizeof launch.grid);
    for (u32 i = 0; i < launch.region_count; i++) {
      auto [base, size] = mailbox.regions[i];
      regions_of(context)[i] = {i < launch.own_regions ? start + base : base, size};
    }
    for (u32 i = 0; i < launch.cache_count; i++) ((Extent*)context.caches)[i] = {};
    if (launch.is_checked) Checker::of(context).begin(context);
    return context;
  }

  // For a kernel without spin loops.
  void work(u32 core) {
    const Launch& launch = mailbox.launch;
    Context& context = prepare(core);
    Scheduler scheduler{context, launch, context.frames, context.locals};
    u32* place = context.ctaid;
    for (u64 first = fetch_add(next, chunk); first < blocks; first = fetch_add(next, chunk)) {
      enter_block(context, first);
      for (u64 block = first; block < smaller(first + chunk, blocks); block++) {
        if (block > load(mailbox.fault.block)) return;
        context.block_number = block;
        if (launch.in_lockstep) ((void (*)(Context&))launch.entry)(context);
        else scheduler.run();
        if (context.failed) return;
        if (++place[0] < launch.grid[0]) continue;
        place[0] = 0;
        if (++place[1] < launch.grid[1]) continue;
        place[1] = 0;
        place[2]++;
      }
    }
  }

  void take_turns(u32 core) {
    Context& context = prepare(core);
    Scheduler scheduler{context, mailbox.launch, context.frames, context.locals};
    Turns{*residents, context, scheduler}.run();
  }
};

static void run_grid(Pool& pool, Mailbox& mailbox, u64 scratch, u64 scratch_stride) {
  const u32* size = mailbox.launch.grid;
  const u64 blocks = u64(size[0]) * size[1] * size[2];
  const u64 chunk = larger<u64>(smaller(blocks / (CHUNKS_PER_CORE * pool.cores), MAX_CHUNK), 1);
  mailbox.fault.block = ~u64(0);
  if (mailbox.launch.is_trial) scratch = trial_scratch(mailbox);
  Grid grid{mailbox, scratch, scratch_stride, blocks, chunk};
  if (mailbox.launch.is_trial) return run_trial(grid.prepare(0));
  const u64 max_cores = mailbox.launch.is_checked ? 1 : blocks;
  if (!mailbox.launch.resident)
    return pool.run([](void* grid, u32 core) { ((Grid*)grid)->work(core); }, &grid, max_cores);
  Residents residents(mailbox.launch, blocks, scratch, scratch_stride);
  grid.residents = &residents;
  pool.run([](void* grid, u32 core) { ((Grid*)grid)->take_turns(core); }, &grid, max_cores);
}

// Runs launches. Returns ASLEEP, MESSAGE for one on the socket, or DONE to wake the notebook.
EXPORT u32 gn_serve(Mailbox& mailbox, u64 scratch, u64 scratch_stride) {
  commit_stack(FRAME_BYTES);
  for (;;) {
    const u32 signal = receive(mailbox.request, WORKER_SPIN_MICROSECONDS);
    if (signal != Signal::LAUNCH) return signal;
    run_grid(pool, mailbox, scratch, scratch_stride);
    if (send(mailbox.reply, Signal::DONE)) return Signal::DONE;
  }
}
