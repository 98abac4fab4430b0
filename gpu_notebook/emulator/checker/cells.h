// The history of one element in a checked launch, and whether a new access races with it.

struct Cell {
  Stamp write, atomic;
  Stamp others[2];  // Reads; and writes or tickets that a later one has displaced.
};
static_assert(sizeof(Cell) == CELL_BYTES);

static bool is_signal(u32 role) { return role >= Role::POLL; }
static bool acquires(u32 role) { return role == Role::POLL || role >= Role::TICKET; }
static bool is_narrow(u32 role) { return role == Role::BLOCK_ATOMIC || role == Role::BLOCK_TICKET; }
static bool is_volatile(u32 role) {
  return role == Role::VOLATILE_READ || role == Role::VOLATILE_WRITE;
}

struct Visit {
  const Order& order;
  const Stamp next;
  const u32 since;             // Shared memory has no history from before its block.
  const bool changes_nothing;  // It stores the value that is there.
  mutable Stamp stale = {}, in_step = {};  // Earlier accesses that are let pass, and reported.

  bool is_ordered(Stamp old) const { return old.time < since || order.precedes(old, next.thread); }

  bool races(Stamp old) const {
    if (is_ordered(old)) return false;
    if (old.role == Role::LOOK || next.role == Role::LOOK) {
      stale = old;
      return false;
    }
    if (old.role >= Role::ATOMIC && next.role >= Role::ATOMIC)
      return (is_narrow(old.role) || is_narrow(next.role)) && old.time < order.start;
    if (is_signal(old.role)) return !is_signal(next.role) && !is_volatile(next.role);
    if (!is_volatile(old.role)) return true;
    if (is_signal(next.role)) return false;
    if (!is_volatile(next.role) || !order.in_step(old, next.thread)) return true;
    // It counts on a warp that runs in step, unless it has waited for a flag since.
    if (old.role != next.role && order.polled[next.thread] < old.time) in_step = old;
    return false;
  }

  // For one of a cell's `others`.
  bool may_follow(Stamp old) const {
    if (old.role >= Role::TICKET) return is_write(next.role);  // The last may reset the counter.
    return changes_nothing && old.role == next.role;
  }

  // Keeps two that are as far apart as can be, so that any later write meets one of them.
  void remember(Cell& cell, Stamp stamp) const {
    auto& [one, two] = cell.others;
    auto is_near = [&](Stamp other) { return other.thread / WARP == one.thread / WARP; };
    if (is_ordered(one)) one = stamp;
    else if (is_ordered(two) || (is_near(two) && !is_near(stamp))) two = stamp;
  }

  // By program order or a barrier, which is the usual way.
  bool is_plainly_ordered(Stamp old) const {
    if (!old.time) return true;
    if (old.time < order.start) return old.time < since;
    return old.role != Role::ASYNC_WRITE && (old.time < order.barrier || old.thread == next.thread);
  }

  // A short cut for a plain read or write. It gives false, and changes nothing, if it may race.
  [[gnu::always_inline]] bool add_plainly(Cell& cell) const {
    if (cell.atomic.time || !is_plainly_ordered(cell.write)) return false;
    auto& [one, two] = cell.others;
    if (next.role == Role::READ) {
      if (one.role >= Role::ATOMIC || two.role >= Role::ATOMIC) return false;
      if (is_plainly_ordered(one)) one = next;
      else remember(cell, next);
      return true;
    }
    if (!is_plainly_ordered(one) || !is_plainly_ordered(two)) return false;
    if (!changes_nothing) one = two = {};
    cell.write = next;
    return true;
  }

  // Gives an earlier access that it races with, or null.
  const Stamp* update(Cell& cell) const {
    if (races(cell.atomic)) return &cell.atomic;
    if (races(cell.write)) return &cell.write;
    // A volatile write that has been waited for is a signal, which the next one may replace.
    if (acquires(next.role) && cell.write.role == Role::VOLATILE_WRITE)
      cell.write.role = Role::POLL;
    if (!is_write(next.role) && next.role < Role::ATOMIC) return read(cell);
    for (const Stamp& old : cell.others)
      if (!may_follow(old) && races(old)) return &old;
    const bool is_plain = next.role == Role::WRITE || next.role == Role::ASYNC_WRITE;
    if (is_plain && !changes_nothing) cell = {};
    if (next.role == Role::VOLATILE_WRITE) forget_own_reads(cell);
    if (is_write(next.role)) cell.write = next;
    else if (is_ordered(cell.atomic)) cell.atomic = next;
    else if (next.role >= Role::TICKET || (is_narrow(next.role) && !is_narrow(cell.atomic.role))) {
      remember(cell, cell.atomic);
      cell.atomic = next;
    }
    return nullptr;
  }

  // Adds the access to the cell, and reports what it races with. Whether the launch may go on.
  bool check(const Access& access, Cell& cell) const {
    const Stamp* other = update(cell);
    if (stale.time) access.report(Trouble::STALE, false, stale);
    if (in_step.time) access.report(Trouble::IN_STEP, false, in_step);
    if (!other) return true;
    if (other != &cell.write || !changes_nothing) return access.report(Trouble::RACE, true, *other);
    if (const Stamp* read = lost_update(cell)) return access.report(Trouble::RACE, true, *read);
    access.report(Trouble::SAME_VALUE, false, *other);
    remember(cell, cell.write);  // A later change still races with it.
    cell.write = next;
    return true;
  }

  // Whoever waits for the write in `*turn += 1` comes after its read too.
  void forget_own_reads(Cell& cell) const {
    for (Stamp& old : cell.others)
      if (old.role == Role::VOLATILE_READ && is_ordered(old)) old = {};
  }

  // Lanes in step that update one element store equal values, but all updates except one are lost.
  const Stamp* lost_update(const Cell& cell) const {
    for (const Stamp& old : cell.others)
      if (old.role == Role::VOLATILE_READ && !is_ordered(old)) return &old;
    return nullptr;
  }

  const Stamp* read(Cell& cell) const {
    for (const Stamp& old : cell.others)
      if (old.role >= Role::ATOMIC && races(old)) return &old;
    remember(cell, next);
    return nullptr;
  }
};
