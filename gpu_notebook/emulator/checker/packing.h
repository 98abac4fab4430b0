// The cells of an array whose elements are so narrow that whole cells would take too much memory.
//
// Most cells differ only by a shift of all their times and threads. So an element keeps one time,
// one thread and the number of a pattern, which is a cell that counts from those.

struct PackedCell {
  u32 time;  // 0 if it has no history, or if no pattern had room.
  u32 rest;  // The pattern and the thread. Or else one more than the number of its spare cell.
};
static_assert(sizeof(PackedCell) == PACKED_CELL_BYTES);

struct Packing {
  static constexpr u32 THREADS = Order::THREADS, STAMPS = sizeof(Cell) / sizeof(Stamp), TRIES = 4;

  Cell* patterns;  // A hash table. The spare cells follow it.
  u32 spare_count;
  Cell opened;

  static Stamp* stamps_of(Cell& cell) { return (Stamp*)&cell; }

  static void shift(Cell& cell, u32 time, u32 thread) {
    for (Stamp* stamp = stamps_of(cell); stamp < stamps_of(cell) + STAMPS; stamp++)
      if (stamp->time) stamp->time += time, stamp->thread += thread;
  }

  // It lasts until the next is opened.
  [[gnu::noinline]] Cell& open(PackedCell packed) {
    if (!packed.time) return packed.rest ? patterns[PATTERNS + packed.rest - 1] : opened = {};
    opened = patterns[packed.rest / THREADS];
    shift(opened, packed.time - 1, packed.rest % THREADS);
    return opened;
  }

  // Keeps the changes to the cell that is open.
  [[gnu::noinline]] void close(PackedCell& packed) {
    if (!packed.time && packed.rest) return;
    Cell pattern = opened;
    Stamp first = {};
    for (Stamp* stamp = stamps_of(pattern); stamp < stamps_of(pattern) + STAMPS; stamp++)
      if (stamp->time - 1 < first.time - 1) first = *stamp;
    if (!first.time) return;
    shift(pattern, 1 - first.time, -first.thread);
    if (const Cell* place = place_for(pattern)) {
      packed = {first.time, u32(place - patterns) * THREADS + first.thread};
    } else {
      patterns[PATTERNS + spare_count] = opened;
      packed = {0, ++spare_count};
    }
  }

  // Where the table has it now, or null.
  const Cell* place_for(const Cell& pattern) {
    const u64* words = (const u64*)&pattern;
    u64 hash = 0;
    for (u32 i = 0; i < STAMPS; i++) hash = (hash ^ hash >> 32 ^ words[i]) * GOLDEN_RATIO;
    for (u32 attempt = 0; attempt < TRIES; attempt++) {
      Cell& place = patterns[((hash >> 32) + attempt) % PATTERNS];
      u64 contents = 0, differences = 0;
      for (u32 i = 0; i < STAMPS; i++)
        contents |= ((u64*)&place)[i], differences |= ((u64*)&place)[i] ^ words[i];
      if (!contents) place = pattern;
      if (!contents || !differences) return &place;
    }
    return nullptr;
  }
};
