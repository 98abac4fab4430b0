// A trial's own memory, whose size follows what it touches and not the sizes of the arrays.

// Zeros, handed out in order. Whoever takes some has made sure that there is room.
struct Arena {
  u64 next, end;

  template <class T> T* take(u64 count = 1) {
    T* taken = (T*)next;
    next += count * sizeof(T);
    return taken;
  }
  u64 room() const { return end - next; }
};

constexpr u64 GOLDEN_RATIO = 0x9E3779B97F4A7C15;  // Multiplying by it mixes a key's bits.

// A hash table whose values start as zeros and never move.
template <class Value> struct Sparse {
  static constexpr u32 BITS = 15;
  struct Node {
    Node* next;
    u64 key;
    Value value;
  };
  Node** buckets;
  Arena* arena;

  Sparse(Arena& for_buckets, Arena& for_nodes)
      : buckets(for_buckets.take<Node*>(1 << BITS)), arena(&for_nodes) {}

  // Close keys have close buckets, so that a small launch touches few pages.
  Node*& bucket(u64 key) const {
    return buckets[(key + ((key >> BITS) * GOLDEN_RATIO >> (64 - BITS))) % (1 << BITS)];
  }

  Value* find(u64 key) const {
    for (Node* node = bucket(key); node; node = node->next)
      if (node->key == key) return &node->value;
    return nullptr;
  }

  Value& operator[](u64 key) {
    if (Value* found = find(key)) return *found;
    Node* node = arena->take<Node>();
    node->key = key;
    node->next = bucket(key);
    return (bucket(key) = node)->value;
  }
};

// The bits for `count` bytes from `first` on. Those beyond the word are left out.
static u64 byte_flags(u64 first, u32 count) { return ((u64(1) << count) - 1) << first; }

// Global memory as a trial sees it: its own writes, over real memory that it never changes.
struct Overlay {
  static constexpr u32 LINE_BYTES = 64;
  struct Written {
    u64 flags;
    u8 bytes[LINE_BYTES];
  };
  struct History {
    static constexpr u32 BYTES = 8 * CELL_BYTES;
    u64 words[BYTES / sizeof(u64)];
  };
  Sparse<Written> lines;
  Sparse<History> histories;

  explicit Overlay(Arena& arena) : lines(arena, arena), histories(arena, arena) {}

  // For the cell that a full check would keep at that offset in its memory.
  void* cell(u64 offset) {
    return (u8*)&histories[offset / History::BYTES] + offset % History::BYTES;
  }

  // Nothing has written the array from `filled` on, so there it reads as poison.
  template <class T> T read(u64 base, u64 offset, u64 filled) const {
    const u64 address = base + offset, first = address % LINE_BYTES;
    if (first + sizeof(T) <= LINE_BYTES) {
      const Written* line = lines.find(address / LINE_BYTES);
      const u64 wanted = byte_flags(first, sizeof(T)), own = line ? line->flags & wanted : 0;
      if (own == wanted) return *(Unaligned<T>*)(line->bytes + first);
      if (!own && offset + sizeof(T) <= filled) return *(Unaligned<T>*)address;
    }
    if constexpr (sizeof(T) == 1) return u8(POISON >> 8 * (offset % 4));
    T value = 0;
    for (u32 i = 0; i < sizeof(T); i++) value |= T(read<u8>(base, offset + i, filled)) << 8 * i;
    return value;
  }

  template <class T> void write(u64 address, T value) {
    const u64 first = address % LINE_BYTES;
    if (first + sizeof(T) > LINE_BYTES) {
      for (u32 i = 0; i < sizeof(T); i++) write(address + i, u8(value >> 8 * i));
      return;
    }
    Written& line = lines[address / LINE_BYTES];
    line.flags |= byte_flags(first, sizeof(T));
    *(Unaligned<T>*)(line.bytes + first) = value;
  }
};

// Null, unless the launch is a trial and the region is in global memory.
static Overlay* overlay_of(Context& context, u32 region) {
  const Mailbox& mailbox = mailbox_of(context);
  const bool is_covered = mailbox.launch.is_trial && region >= mailbox.launch.own_regions;
  return is_covered ? (Overlay*)mailbox.trial.overlay : nullptr;
}

// What a region holds, as the kernel sees it.
template <class T> static T seen_at(Context& context, u32 region, u64 offset) {
  const u64 base = regions_of(context)[region].base;
  if (const Overlay* overlay = overlay_of(context, region))
    return overlay->read<T>(base, offset, mailbox_of(context).checks.shadows[region].filled);
  return *(Unaligned<T>*)(base + offset);
}

// Carries out a load, a store or an atomic on the overlay.
template <class T>
static void move_in(Overlay& overlay, Context& context, const Site& site, u32 region, u64 address) {
  T& value = lanes<T>(context.values)[0];
  if (is_write(site.role)) return overlay.write(address, value);
  const T old = seen_at<T>(context, region, address - regions_of(context)[region].base);
  if (site.atomic)
    overlay.write(address, combine(site.atomic, old, value, lanes<T>(context.others)[0]));
  value = old;
}
