// The stamps of one array, as one gang's access meets them.

typedef u64 Addresses __attribute__((ext_vector_type(ROW), aligned(8)));
using Flags = bool __attribute__((ext_vector_type(ROW)));
constexpr Row LANE_NUMBERS = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr u32 WHOLE_ROW = (1u << ROW) - 1, WORD = 4;

template <class T> u32 to_mask(const T& tests) {
  return __builtin_bit_cast(u16, __builtin_convertvector(tests, Flags));
}

static bool is_poison(const Watched& array, u64 address, u64 bytes, u64 shift = 0) {
  for (u64 word = address / WORD * WORD; word < address + bytes; word += WORD)
    if (word + WORD <= array.end && *(u32*)(word + shift) == POISON) return true;
  return false;
}

// Cores share the stamps of global memory, in pages that each have a lock. The first to take one
// clears its stamps, and copies its elements aside before anything can write them.
struct Pages {
  enum : u32 { UNTOUCHED, OPENING, FREE, HELD };

  const Watched& array;
  const u64 memory;
  u32* held = nullptr;

  ~Pages() { release(); }

  u32* stamps() const { return (u32*)(memory + array.stamps); }
  u32& state_of(u64 cell) const {
    return *(u32*)(memory + array.pages + cell / PAGE_CELLS * LOCK_BYTES);
  }
  u64 to_copy() const { return memory + array.copy - array.origin; }  // From an element's address.
  bool is_open(u64 cell) const { return load(state_of(cell)) >= FREE; }

  void release() {
    if (held) __atomic_store_n(held, FREE, __ATOMIC_RELEASE);
  }

  void hold(u64 cell) {
    u32& state = state_of(cell);
    if (held == &state) return;
    release();
    held = &state;
    while (!replace(state, FREE, HELD)) wait_or_open(cell / PAGE_CELLS * PAGE_CELLS);
  }

  [[gnu::noinline]] void wait_or_open(u64 first) const {
    if (!replace(state_of(first), UNTOUCHED, OPENING)) return relax();
    for (u32 cell = 0; cell < PAGE_CELLS; cell += ROW) *(Row*)(stamps() + first + cell) = 0;
    const u64 start = larger(array.origin + (first << array.shift), array.start);
    const u64 end = smaller(array.origin + ((first + PAGE_CELLS) << array.shift), array.end);
    memcpy((u8*)(start + to_copy()), (u8*)start, end - start);
    store(state_of(first), FREE);
  }

  // Puts back the elements that the launch may have changed, and no others.
  void restore() const {
    const u64 width = u64(1) << array.shift, count = (array.end - array.origin) / width;
    for (u64 page = 0; page < count; page += PAGE_CELLS) {
      for (u64 cell = page; is_open(page) && cell < page + PAGE_CELLS; cell++) {
        const u64 address = array.origin + cell * width;
        if (was_changed(stamps()[cell])) memcpy((u8*)address, (u8*)(address + to_copy()), width);
      }
    }
  }
};

// Each function gives whether the access is sure to be clean. Its lanes are within the array.
template <Touch TOUCH, bool IS_SHARED> struct History {
  const Numbering numbering;
  const Watched& array;
  const u64 origin;  // The address of the first stamp's element.
  u32* const stamps;
  const u32 bytes;
  Pages pages;

  const u32 shift = array.shift, width = 1 << shift;
  const bool may_be_unset = !IS_SHARED && TOUCH != WRITE && array.is_poisoned;

  // Only the first access can find an element unset: it has written it, or has found it set.
  bool is_unset(u64 cell) const {
    return is_poison(array, origin + (cell << shift), width, pages.to_copy());
  }

  [[gnu::always_inline]] bool see_lane(u64 address, u32 own) {
    if ((address | bytes) & (width - 1)) return false;
    const u64 first = (address - origin) >> shift;
    for (u64 cell = first; cell < first + (bytes >> shift); cell++) {
      if constexpr (!IS_SHARED) {
        const bool may_be_settled = TOUCH != WRITE && pages.is_open(cell);
        if (may_be_settled && load(stamps[cell]) == settled(TOUCH)) continue;
        pages.hold(cell);
      }
      const u32 old = stamps[cell], next = numbering.after<TOUCH, IS_SHARED>(old, own);
      if (!next || (may_be_unset && !old && is_unset(cell))) return false;
      stamps[cell] = next;
    }
    return true;
  }

  // The lanes' elements follow each other from `cell` on, within one page.
  bool see_adjacent(u64 cell, u32 own, u32 mask) {
    Row& row = *(Row*)(stamps + cell);
    if constexpr (!IS_SHARED) {
      const bool may_be_settled = TOUCH != WRITE && pages.is_open(cell);
      if (may_be_settled && !(to_mask(row != settled(TOUCH)) & mask)) return true;
      pages.hold(cell);
    }
    const Row old = row, next = numbering.after<TOUCH, IS_SHARED>(old, Row(own + LANE_NUMBERS));
    if (to_mask(next == 0) & mask) return false;
    EACH_LANE(lane, may_be_unset ? to_mask(old == 0) & mask : 0)
      if (is_unset(cell + lane)) return false;
    row = (Row(mask) >> LANE_NUMBERS & 1) != 0 ? next : old;
    return true;
  }

  // For a row of lanes, the first of which has the number `own`.
  bool see(const u64* addresses, u32 own, u32 mask) {
    const Addresses row = *(const Addresses*)addresses;
    const u32 lowest = __builtin_ctz(mask);
    const u64 address = addresses[lowest];
    if (mask == 1u << lowest) return see_lane(address, own + lowest);
    if (!(to_mask(row != address) & mask))
      return TOUCH != WRITE && see_lane(address, numbering.next - 1);
    const u64 start = address - lowest * width, cell = (start - origin) >> shift;
    const Addresses adjacent = start + __builtin_convertvector(LANE_NUMBERS << shift, Addresses);
    const bool is_in_page = start >= origin && (IS_SHARED || cell % PAGE_CELLS <= PAGE_CELLS - ROW);
    if (bytes == width && !(start & (width - 1)) && is_in_page && !(to_mask(row != adjacent) & mask))
      return see_adjacent(cell, own, mask);
    EACH_LANE(lane, mask)
      if (!see_lane(addresses[lane], own + lane)) return false;
    return true;
  }
};
