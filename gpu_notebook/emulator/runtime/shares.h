// Hands out blocks so that each core gets the same ones in every launch, as far as that is fair.
// What it read or wrote in the last launch may then still be in its own caches.

class Shares {
  static constexpr u32 MAX_SHARES = 64;
  struct alignas(64) Share {
    u64 next, end;
  } shares[MAX_SHARES];
  u32 count;

 public:
  Shares(u64 first, u64 end, u64 cores) : count(smaller<u64>(cores, MAX_SHARES)) {
    const u64 each = (end - first + count - 1) / count;
    for (u32 i = 0; i < count; i++)
      shares[i].next = first + i * each, shares[i].end = smaller(first + (i + 1) * each, end);
  }

  // Calls `run(first, end)` until that gives false: for the core's own share, and then for what is
  // left of the others. Core 0 goes through them in order, so no block before a fault is missed.
  template <class Run> void each_chunk(u32 core, u64 chunk, Run run) {
    for (u32 i = 0; i < count; i++) {
      Share& share = shares[(core + i) % count];
      for (u64 first; load(share.next) < share.end;)
        if ((first = fetch_add(share.next, chunk)) < share.end &&
            !run(first, smaller(first + chunk, share.end)))
          return;
    }
  }
};
