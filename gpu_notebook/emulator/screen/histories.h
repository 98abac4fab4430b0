// The stamps of one array, as one gang's access meets them.

typedef u64 Addresses __attribute__((ext_vector_type(ROW), aligned(8)));
using Flags = bool __attribute__((ext_vector_type(ROW)));
constexpr Row LANE_NUMBERS = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr u32 WHOLE_ROW = (1u << ROW) - 1, WORD = 4;

template <class T> u32 to_mask(const T& tests) {
  return __builtin_bit_cast(u16, __builtin_convertvector(tests, Flags));
}

// Whether a word that holds any of those bytes is, in the array or in its copy.
static bool is_poison(const Watched& array, u64 address, u64 bytes, u64 to_copy = 0) {
  for (u64 word = address / WORD * WORD; word < address + bytes; word += WORD) {
    const bool is_inside = holds(array.end - array.start, word - array.start, WORD);
    if (is_inside && *(Unaligned<u32>*)(word + to_copy) == POISON) return true;
  }
  return false;
}

// Cores share the stamps of global memory, in pages that each have a lock. The first to take one
// clears its stamps, and copies its elements aside before anything can write them.
struct Pages {
  enum : u32 { UNTOUCHED, OPENING, FREE, HELD };

  const Watched& array;
  const u64 memory;

  u32* stamps() const { return (u32*)(memory + array.stamps); }
  u32& state_of(u64 cell) const {
    return *(u32*)(memory + array.pages + cell / PAGE_CELLS * LOCK_BYTES);
  }
  u64 to_copy() const { return memory + array.copy - array.origin; }  // From an element's address.
  bool is_open(u64 cell) const { return load(state_of(cell)) >= FREE; }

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

// Holds one page at a time.
struct PageLock {
  u32* held = nullptr;

  ~PageLock() { release(); }

  void release() {
    if (held) __atomic_store_n(held, Pages::FREE, __ATOMIC_RELEASE);
  }

  [[gnu::always_inline]] void move_to(Pages pages, u64 cell) {
    u32& state = pages.state_of(cell);
    if (held == &state) return;
    release();
    held = &state;
    while (!replace(state, Pages::FREE, Pages::HELD))
      Pages(pages).wait_or_open(cell / PAGE_CELLS * PAGE_CELLS);
  }
};

// Each function gives whether the access is sure to be clean. One out of bounds is not.
template <Touch TOUCH, bool IS_SHARED> struct History {
  const Numbering& numbering;
  const Watched& array;
  const u64 origin;  // The address of the first stamp's element.
  u32* const stamps;
  const u32 bytes;
  const Pages pages;
  PageLock lock = {};

  const u32 shift = array.shift, width = 1 << shift;
  const bool may_be_unset = !IS_SHARED && TOUCH != WRITE && array.is_poisoned;

  bool is_inside(u64 offset, u64 span) const {
    const u64 gap = array.start - array.origin;
    return holds(array.end - array.start, offset - gap, span) && !((offset | span) & (width - 1));
  }

  // Only the first access can find an element unset: it has written it, or has found it set.
  [[gnu::always_inline]] bool is_unset(u64 cell) const {
    return is_poison(array, origin + (cell << shift), width, pages.to_copy());
  }

  [[gnu::always_inline]] bool see_lane(u64 address, u32 own) {
    const u64 offset = address - origin;
    if (!is_inside(offset, bytes)) return false;
    for (u64 cell = offset >> shift; cell < (offset + bytes) >> shift; cell++) {
      if constexpr (!IS_SHARED) {
        const bool may_be_settled = TOUCH != WRITE && pages.is_open(cell);
        if (may_be_settled && load(stamps[cell]) == settled(TOUCH)) continue;
        lock.move_to(pages, cell);
      }
      const u32 old = stamps[cell], next = numbering.after<TOUCH, IS_SHARED>(old, own);
      if (!next || (may_be_unset && !old && is_unset(cell))) return false;
      stamps[cell] = next;
    }
    return true;
  }

  // Whether a row of elements from there on has a row of stamps, in one page.
  bool starts_row(u64 address) const {
    const u64 offset = address - origin;
    const bool is_in_page = IS_SHARED || (offset >> shift) % PAGE_CELLS <= PAGE_CELLS - ROW;
    return bytes == width && is_inside(offset, ROW * width) && is_in_page;
  }

  // The mask and the lanes' numbers are in the order of the elements.
  [[gnu::always_inline]] bool see_adjacent(u64 address, const Row& own, u32 mask) {
    const u64 cell = (address - origin) >> shift;
    Row& row = *(Row*)(stamps + cell);
    if constexpr (!IS_SHARED) {
      const bool may_be_settled = TOUCH != WRITE && pages.is_open(cell);
      if (may_be_settled && !(to_mask(row != settled(TOUCH)) & mask)) return true;
      lock.move_to(pages, cell);
    }
    const Row old = row, next = numbering.after<TOUCH, IS_SHARED>(old, own);
    if (to_mask(next == 0) & mask) return false;
    EACH_LANE(lane, may_be_unset ? to_mask(old == 0) & mask : 0)
      if (is_unset(cell + lane)) return false;
    row = (Row(mask) >> LANE_NUMBERS & 1) != 0 ? next : old;
    return true;
  }

  // For a row of lanes, the first of which has the number `own`.
  [[gnu::always_inline]] bool see_row(const u64* addresses, u32 own, u32 mask) {
    if (mask & (mask - 1)) {
      const u32 lowest = __builtin_ctz(mask);
      const u64 address = addresses[lowest];
      const Addresses row = *(const Addresses*)addresses;
      if (!(to_mask(row != address) & mask))
        return TOUCH != WRITE && see_lane(address, numbering.next - 1);
      const Addresses steps = __builtin_convertvector(LANE_NUMBERS << shift, Addresses);
      const u64 bottom = address - lowest * width, top = address + lowest * width;
      if (!(to_mask(row != bottom + steps) & mask) && starts_row(bottom))
        return see_adjacent(bottom, own + LANE_NUMBERS, mask);
      const u64 last = top - (ROW - 1) * width;
      if (!(to_mask(row != top - steps) & mask) && starts_row(last))
        return see_adjacent(last, own + (ROW - 1) - LANE_NUMBERS, __builtin_bitreverse16(mask));
    }
    EACH_LANE(lane, mask)
      if (!see_lane(addresses[lane], own + lane)) return false;
    return true;
  }

  [[gnu::always_inline]] bool see(const u64* addresses, u32 mask) {
    for (u32 first = 0; mask; first += ROW, mask >>= ROW)
      if (!see_row(addresses + first, numbering.step + first, mask & WHOLE_ROW)) return false;
    return true;
  }
};
