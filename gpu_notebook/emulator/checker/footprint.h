// The bytes of global memory that each site touches in a trial. A trial prints nothing, so they go
// to the mailbox's output, where `backends/cpu/footprints.py` reads them.

struct Footprint {
  struct Flags {
    u64 words[TOUCH_BYTES / 64];
  };
  Arena output;
  Sparse<Flags> touches;

  Footprint(Arena& arena, Mailbox& mailbox)
      : output{u64(mailbox.output), u64(mailbox.output) + sizeof mailbox.output},
        touches(arena, output) {}

  void touch(const Site& site, u32 region, u64 offset) {
    const bool is_marked = is_volatile(site.role) || site.role == Role::POLL;
    const u64 owner = (u64(site.index) * MAX_REGIONS + region) * 2 + is_marked;
    for (u64 at = offset; at < offset + site.bytes; at += 64 - at % 64) {
      const u64 key = owner << TOUCH_BITS | at / TOUCH_BYTES;
      if (!touches.find(key)) touches[key] = {};  // The output holds old text.
      touches[key].words[at % TOUCH_BYTES / 64] |= byte_flags(at % 64, offset + site.bytes - at);
    }
  }
};
