// Reads of memory that nothing has written.

// Padding is never written, but the 8 or 16 bytes that hold it start with a member.
template <class Test> static bool is_unwritten(const Site& site, u64 offset, Test is_blank) {
  if (!is_blank(offset)) return false;
  return site.role != Role::COPY || (is_blank(offset / 8 * 8) && is_blank(offset / 16 * 16));
}

static bool uses_old_value(const Site& site) {
  return !is_write(site.role) && (site.atomic != Atomic::XCHG || site.role == Role::TICKET);
}

// New global memory holds poison.
static void check_poison(const Access& access) {
  auto is_poison = [&](u64 at) { return access.peek<u32>(at / 4 * 4) == POISON; };
  if (uses_old_value(access.site) && is_unwritten(access.site, access.offset, is_poison))
    access.report(Trouble::UNINITIALIZED, false);
}

// Shared memory has no write in its history. `is_blank` tells that of an offset.
template <class Test> static void check_history(const Access& access, u64 at, Test is_blank) {
  if (uses_old_value(access.site) && is_unwritten(access.site, at, is_blank))
    access.report(Trouble::UNINITIALIZED, false);
}
