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
static void record_fault(Context& context, u32 site, u32 lane, u64 offset, u64 size, u32 region) {
  Mailbox& mailbox = mailbox_of(context);
  Fault& fault = mailbox.fault;
  while (exchange(fault.lock, 1)) relax();
  if (context.block_number < fault.block) {
    fault.offset = offset;
    fault.size = size;
    fault.region = region;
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

static void fail_search(Context& context, u32 site, u32 lane, u64 address) {
  const Extent* regions = regions_of(context);
  u32 nearest = NO_REGION;
  u64 min_distance = 1 << 20;  // A region that is further off is unlikely to have been meant.
  for (u32 i = 0; i < mailbox_of(context).launch.region_count; i++) {
    auto [base, size] = regions[i];
    u64 distance = address < base ? base - address : larger(address - base, size) - size;
    if (base == 0 || distance >= min_distance) continue;
    nearest = i;
    min_distance = distance;
  }
  if (nearest == NO_REGION) return record_fault(context, site, lane, address, 0, nearest);
  auto [base, size] = regions[nearest];
  record_fault(context, site, lane, address - base, size, nearest);
}

// Checks an address that may lie in any region, and remembers that region for the site.
static bool locate(Context& context, const Site& site, u32 mask, u64 address) {
  Extent& cache = ((Extent*)context.caches)[site.cache];
  if (holds(cache.size, address - cache.base, site.bytes)) return true;
  const Extent* region = find_region(context, address, site.bytes);
  if (region) cache = *region;
  else fail_search(context, site.index, __builtin_ctz(mask), address);
  return region;
}

// Calls `touch(lane, address)` for each lane, unless one is out of bounds.
template <class Touch>
bool each_address(Context& context, const Site& site, u32 mask, u64 base, u64 size, Touch touch) {
  if (size == SEARCH) {
    EACH_LANE(lane, mask) {
      if (!locate(context, site, rest, context.offsets[lane])) return false;
      touch(lane, context.offsets[lane]);
    }
    return true;
  }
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

static bool scatter(Context& context, const Site& site, u32 mask, u64 base, u64 size) {
  return with_width(site.bytes, [&]<class T>(T) {
    return each_address(context, site, mask, base, size, [&](u32 lane, u64 address) {
      *(Unaligned<T>*)address = lanes<T>(context.values)[lane];
    });
  });
}
