// Checked memory accesses, lane by lane. Generated code calls these where no vector access will do.

// In the body, `rest` is the mask of this lane and those still to come.
#define EACH_LANE(lane, mask) \
  for (u32 rest = (mask), lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

constexpr u32 ALL_LANES = ~0u, NO_REGION = ~0u;

template <class T> using Unaligned __attribute__((aligned(1), may_alias)) = T;
template <class T> T* lanes(u64* row) { return reinterpret_cast<T*>(row); }

static Mailbox& mailbox_of(Context& context) { return *(Mailbox*)context.mailbox; }
static Extent* regions_of(Context& context) { return (Extent*)context.regions; }

// Of all the faults in a launch, the lowest block's is reported.
static void record_fault(Context& context, u32 site, u32 lane, u64 offset, u64 size, u32 region,
                         u32 low_bits = 0, u64 address = 0) {
  Mailbox& mailbox = mailbox_of(context);
  Fault& fault = mailbox.fault;
  while (exchange(fault.lock, 1)) relax();
  if (context.block_number < fault.block) {
    fault.offset = offset;
    fault.size = size;
    fault.region = region;
    fault.excess = address & low_bits;
    fault.alignment = fault.excess ? low_bits + 1 : 0;
    fault.site = site;
    fault.thread = context.first + lane;
    store(fault.block, context.block_number);
  }
  store(fault.lock, 0);
  store(mailbox.failed, 1);
  context.failed = 1;
}

static void fail(Context& context, u32 site, u32 mask, u64 offset, u64 size) {
  record_fault(context, site, __builtin_ctz(mask), offset, size, NO_REGION);
}

static bool holds(u64 size, u64 start, u64 bytes) { return start < size && size - start >= bytes; }

static const Extent* find_region(Context& context, u64 address, u64 bytes) {
  const Extent* regions = regions_of(context);
  for (u32 i = 0; i < mailbox_of(context).launch.region_count; i++)
    if (holds(regions[i].size, address - regions[i].base, bytes)) return regions + i;
  return nullptr;
}

// An access that is out of bounds or else misaligned.
static void refuse_in(Context& context, const Site& site, u32 lane, u32 region, u64 base,
                      u64 offset, u64 size) {
  const u32 low_bits = holds(size, offset, site.bytes) ? site.low_bits : 0;
  record_fault(context, site.index, lane, offset, size, region, low_bits, base + offset);
}

static void refuse(Context& context, const Site& site, u32 mask, u64 base, u64 offset, u64 size) {
  refuse_in(context, site, __builtin_ctz(mask), NO_REGION, base, offset, size);
}

#define EACH_LOCAL_ARRAY(array, context) \
  for (auto* array = (LocalArray*)context.local_arrays; array; array = (LocalArray*)array->next)

static Extent extent_of(const LocalArray& array, u32 lane) {
  return {array.base + lane * array.step, array.size};
}

static bool holds(Extent extent, u64 address, const Site& site) {
  return holds(extent.size, address - extent.base, site.bytes) && !(address & site.low_bits);
}

struct Nearest {
  u32 region = NO_REGION;
  Extent extent = {};
};

static Nearest nearest_region(Context& context, u32 lane, u64 address) {
  const Extent* regions = regions_of(context);
  Nearest nearest;
  u64 min_distance = 1 << 20;  // A region that is further off is unlikely to have been meant.
  auto consider = [&](u32 region, Extent extent) {
    auto [base, size] = extent;
    u64 distance = address < base ? base - address : larger(address - base + 1, size) - size;
    if (base == 0 || distance >= min_distance) return;
    nearest = {region, extent};
    min_distance = distance;
  };
  EACH_LOCAL_ARRAY(array, context) consider(MAX_REGIONS + array->site, extent_of(*array, lane));
  // Region 0, all of local memory, would be nearer than any array in it.
  for (u32 i = nearest.region != NO_REGION; i < mailbox_of(context).launch.region_count; i++)
    consider(i, regions[i]);
  return nearest;
}

static void fail_search(Context& context, u32 site, u32 lane, u64 address) {
  auto [region, extent] = nearest_region(context, lane, address);
  record_fault(context, site, lane, address - extent.base, extent.size, region);
}

// The local array of a lane that an access lies in, if any. A GPU has no atomics for those.
static const LocalArray* find_local(Context& context, const Site& site, u32 lane, u64 address) {
  EACH_LOCAL_ARRAY(array, context)
    if (holds(extent_of(*array, lane), address, site) && !site.atomic) return array;
  return nullptr;
}

static Extent& cache_of(Context& context, const Site& site) {
  return ((Extent*)context.caches)[site.cache];
}

static void forget_extents(Context& context) {
  for (u32 i = 0; i < mailbox_of(context).launch.cache_count; i++)
    ((Extent*)context.caches)[i] = {};
}

[[gnu::noinline]] static bool search(Context& context, const Site& site, u32 lane, u64 address) {
  const Launch& launch = mailbox_of(context).launch;
  if (const u64 offset = address - launch.heap.base; offset < launch.heap.size) {
    const Extent block = allocator_of(launch).extent_at(address);
    if (holds(block, address, site)) return cache_of(context, site) = block, true;
    const u32 low_bits = holds(block.size, address - block.base, site.bytes) ? site.low_bits : 0;
    record_fault(context, site.index, lane, offset, 0, launch.heap_region, low_bits, address);
    return false;
  }
  const Extent* found = find_region(context, address, site.bytes);
  if (found && found != regions_of(context) && holds(*found, address, site)) {
    cache_of(context, site) = *found;
    return true;
  }
  if (const LocalArray* array = find_local(context, site, lane, address)) {
    // In lockstep it would be only one lane's.
    if (!array->step) cache_of(context, site) = extent_of(*array, lane);
    return true;
  }
  auto [region, extent] = nearest_region(context, lane, address);
  refuse_in(context, site, lane, region, extent.base, address - extent.base, extent.size);
  return false;
}

// Checks an address that may lie in any region, and remembers that region for the site.
static bool locate(Context& context, const Site& site, u32 mask, u64 address) {
  return holds(cache_of(context, site), address, site) ||
         search(context, site, __builtin_ctz(mask), address);
}

// The same for each lane. Mostly they all are in one array, which one pass shows.
static bool locate_all(Context& context, const Site& site, u32 mask) {
  if (!mask) return true;  // One of a gang's vectors may be idle.
  const u64* addresses = context.offsets;
  const u32 first = __builtin_ctz(mask);
  const LocalArray* local = find_local(context, site, first, addresses[first]);
  const Extent extent = local ? extent_of(*local, 0) : cache_of(context, site);
  const u64 step = local ? local->step : 0;
  const u64 limit = extent.size < site.bytes ? 0 : extent.size - site.bytes + 1;
  typedef u64 Row __attribute__((ext_vector_type(WARP / 2), aligned(8)));
  typedef bool Flags __attribute__((ext_vector_type(WARP / 2)));
  const Row numbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  u32 strays = 0;
  for (u32 lane = 0; lane < WARP && mask >> lane; lane += WARP / 2) {
    const Row row = *(const Row*)(addresses + lane), starts = extent.base + (numbers + lane) * step;
    const auto is_stray = (row - starts >= limit) | ((row & site.low_bits) != 0);
    strays |= u32(__builtin_bit_cast(u16, __builtin_convertvector(is_stray, Flags))) << lane;
  }
  EACH_LANE(lane, mask & strays)
    if (!locate(context, site, rest, addresses[lane])) return false;
  return true;
}

// For a region that is known: whether each lane's address is aligned.
static bool are_aligned(Context& context, const Site& site, u32 mask, u64 base, u64 size) {
  EACH_LANE(lane, site.lanes_differ ? mask : mask & -mask) {
    if (!((base + context.offsets[lane]) & site.low_bits)) continue;
    refuse(context, site, rest, base, context.offsets[lane], size);
    return false;
  }
  return true;
}

// For a thread that runs alone: whether it may make the access. If not, the fault is recorded.
static bool admit(Context& context, const Site& site, u32 mask, u64 base, u64 size) {
  const u64 offset = context.offsets[0];
  if (size == SEARCH) return locate(context, site, mask, offset);
  if (holds(size, offset, site.bytes) && !((base + offset) & site.low_bits)) return true;
  refuse(context, site, mask, base, offset, size);
  return false;
}

// Calls `touch(lane, address)` for each lane, unless one is out of bounds.
template <class Touch>
bool each_address(Context& context, const Site& site, u32 mask, u64 base, u64 size, Touch touch) {
  if (size == SEARCH) {
    const bool is_alone = mask == 1;
    if (is_alone ? !locate(context, site, 1, context.offsets[0]) : !locate_all(context, site, mask))
      return false;
    EACH_LANE(lane, mask) touch(lane, context.offsets[lane]);
    return true;
  }
  if (site.low_bits && !are_aligned(context, site, mask, base, size)) return false;
  const u64 limit = size < site.bytes ? 0 : size - site.bytes + 1;
  const u64 scale = site.scale, lane_step = site.lane_step;
  EACH_LANE(lane, mask) {
    u64 offset = context.offsets[lane];
    if (offset >= limit) {
      fail(context, site.index, rest, offset, size);
      return false;
    }
    touch(lane, base + offset * scale + lane * lane_step);
  }
  return true;
}

template <class Use> bool with_width(u32 bytes, Use use) {
  return bytes == 4 ? use(u32()) : bytes == 8 ? use(u64()) : bytes == 1 ? use(u8()) : use(u16());
}

static bool gather(Context& context, const Site& site, u32 mask, u64 base, u64 size) {
  return with_width(site.bytes, [&]<class T>(T) {
    return each_address(context, site, mask, base, size, [&](u32 lane, u64 address) {
      lanes<T>(context.values)[lane] = *(Unaligned<T>*)address;
    });
  });
}

// For a thread that runs alone, and may be in a spin loop.
template <class T> void store_alone(Context& context, u64 address) {
  const T value = lanes<T>(context.values)[0];
  if (*(Unaligned<T>*)address != value) context.activity |= Activity::WROTE;
  *(Unaligned<T>*)address = value;
}

static bool scatter_alone(Context& context, const Site& site, u32 mask, u64 base, u64 size) {
  return with_width(site.bytes, [&]<class T>(T) {
    return each_address(context, site, mask, base, size,
                        [&](u32, u64 address) { store_alone<T>(context, address); });
  });
}

static bool scatter(Context& context, const Site& site, u32 mask, u64 base, u64 size) {
  return with_width(site.bytes, [&]<class T>(T) {
    return each_address(context, site, mask, base, size, [&](u32 lane, u64 address) {
      *(Unaligned<T>*)address = lanes<T>(context.values)[lane];
    });
  });
}
