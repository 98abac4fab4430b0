// Setting up the scratch memory in which blocks run.

// Half of what each thread is started with.
constexpr u64 MACHINE_STACK_BYTES = 8 << 20;

// The calling thread is about to run blocks in it.
static void move_to_core(Context& context, u32 core) {
  context.machine_stack_end = u64(__builtin_frame_address(0)) - MACHINE_STACK_BYTES;
  context.core = core;
}

static Context& prepare_context(Mailbox& mailbox, u64 start, u32 core) {
  const Launch& launch = mailbox.launch;
  Context& context = *(Context*)start;
  choose_accesses(context, launch.is_checked);
  context.fence = u64(checked_fence);
  context.copies = u64(checked_copies);
  context.combine = u64(combine_lanes);
  context.index = u64(checked_index);
  context.derived = u64(checked_derived);
  context.flush = u64(flush_log);
  context.locate = u64(locate);
  context.refuse = u64(refuse);
  context.warp = u64(warp);
  context.apply = u64(apply);
  context.print = u64(print);
  context.fail = u64(fail);
  context.clock = u64(read_clock);
  context.mailbox = u64(&mailbox);
  context.parameters = u64(mailbox.parameters);
  context.libm = launch.libm;
  context.regions = start + sizeof(Context);
  context.caches = start + launch.caches;
  context.logs = start + launch.logs;
  context.is_alone = false;
  context.frames = start + launch.frames;
  context.locals = start + launch.locals;
  context.spares = start + launch.spares;
  context.spare_bytes = context.awaited = 0;
  context.stack = start + launch.stack;
  context.stack_end = context.locals + mailbox.regions[0].size;
  context.local_arrays = context.tally = context.failed = 0;
  context.grid_site = context.leader_has_arrived = context.has_begun = 0;
  context.is_cooperative = launch.is_cooperative;
  move_to_core(context, core);
  memcpy(context.ntid, launch.block, sizeof launch.block);
  memcpy(context.nctaid, launch.grid, sizeof launch.grid);
  for (u32 i = 0; i < launch.region_count; i++) {
    auto [base, size] = mailbox.regions[i];
    regions_of(context)[i] = {i < launch.own_regions ? start + base : base, size};
  }
  forget_extents(context);
  begin_services(context);
  start_clock(context);
  if (launch.is_checked) Checker::of(context).begin(context);
  return context;
}
