// Whether the right threads meet at each barrier and warp operation.

struct Meetings {
  Order order;
  u32 last_sites[Order::THREADS], last_times[Order::THREADS];

  void see_access(u32 thread, const Site& site) {
    last_sites[thread] = site.index + 1;
    last_times[thread] = order.now;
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
    const bool is_everyone = (group | ~alive) == ALL_LANES;
    order.meet(first, is_everyone ? ALL_LANES : group, offer.operation == Warp::SYNC);
  }
};
