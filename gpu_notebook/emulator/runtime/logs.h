// Deferred atomics, which each core notes in a log and carries out many at a time.
//
// Integers are soon gathered in a copy of the array that is the core's own, and merged when it has
// no more blocks. Floats never are: each is added to the array itself, in the order of the log, so
// the result is one that a GPU could have given. See `analysis/deferral.py`.

// With more cores than this, they would queue for the lock of an array that is too large to copy.
constexpr u32 MAX_LOCKING_CORES = 4;
constexpr u32 SHORT_LOG = 512;  // It stays in the nearest cache, which is best if no lock is taken.
constexpr u32 LONG_RUN = 6;     // So many entries in a row for one place repay a wrong branch.
constexpr u64 GROUP = 16;       // So many for adjacent places are added as one vector.

// Cores may update stretches of memory side by side, unless those overlap.
class RangeLock {
  struct Range { u64 low, high; Range* next; } own;
  static inline Range* held;
  static inline u32 guard;

  template <class Change> static bool guarded(Change change) {
    while (load(guard) || exchange(guard, 1)) relax();
    const bool has_changed = change();
    store(guard, 0);
    return has_changed;
  }

 public:
  RangeLock(u64 low, u64 high) : own{low, high, nullptr} {
    auto take = [&] {
      for (Range* other = held; other; other = other->next)
        if (other->low <= high && low <= other->high) return false;
      own.next = held;
      held = &own;
      return true;
    };
    while (!guarded(take)) spin(/*microseconds=*/1, [] { return false; });
  }

  ~RangeLock() {
    guarded([&] {
      Range** link = &held;
      while (*link != &own) link = &(*link)->next;
      *link = own.next;
      return true;
    });
  }
};

// What a log's operation does to a value of type T.
template <class T> struct Sum {
  using Value = T;
  static constexpr bool is_sum = true;
  T operator()(T old, T value) const { return old + value; }
};

template <class T> struct AnyOperation {
  using Value = T;
  static constexpr bool is_sum = false;
  u32 operation;
  T operator()(T old, T value) const { return combine<T>(operation, old, value, 0); }
};

static bool are_adjacent(const u64* addresses, u64 bytes) {
  if (addresses[GROUP - 1] - addresses[0] != (GROUP - 1) * bytes) return false;
  u64 strays = 0;
  for (u64 i = 0; i < GROUP; i++) strays |= addresses[i] ^ (addresses[0] + i * bytes);
  return !strays;
}

// To places that are `shift` bytes from those logged, and that no other core touches meanwhile.
template <class Step> void apply_each(const Log& log, Step step, u64 shift) {
  using T = typename Step::Value;
  const T* values = (const T*)log.values;
  auto apply = [&](u64 i) {
    T& place = *(T*)(log.addresses[i] + shift);
    place = step(place, values[i]);
  };
  u64 first = 0;
  const u64 count = log.count;
  if constexpr (Step::is_sum) {
    for (; first + GROUP <= count; first += GROUP) {
      using Group [[gnu::vector_size(GROUP * sizeof(T)), gnu::aligned(sizeof(T))]] = T;
      if (are_adjacent(log.addresses + first, sizeof(T)))
        *(Group*)(log.addresses[first] + shift) += *(const Group*)(values + first);
      else
        for (u64 i = 0; i < GROUP; i++) apply(first + i);
    }
  }
  for (; first < count; first++) apply(first);
}

// Successive entries for one place take one store, or else one compare-and-swap.
template <class Step> void apply_runs(const Log& log, Step step) {
  using T = typename Step::Value;
  const T* values = (const T*)log.values;
  for (u64 first = 0, end, count = log.count, is_plain = log.is_plain; first < count; first = end) {
    const u64 address = log.addresses[first];
    T old, next;
    __atomic_load((T*)address, &old, __ATOMIC_RELAXED);
    do {
      next = old;
      for (end = first; end < count && log.addresses[end] == address; end++)
        next = step(next, values[end]);
      if (!Step::is_sum && next == old) break;
    } while (!is_plain && !__atomic_compare_exchange((T*)address, &old, &next, true,
                                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    if (is_plain) *(T*)address = next;
  }
}

[[gnu::noinline]] static void apply_log(const Log& log, bool by_runs, u64 shift = 0) {
  auto with = [&](auto step) { by_runs ? apply_runs(log, step) : apply_each(log, step, shift); };
  const u32 operation = log.deferred.operation;
  const bool is_wide = log.deferred.bytes == sizeof(u64);
  if (operation == Atomic::ADD) is_wide ? with(Sum<u64>{}) : with(Sum<u32>{});
  else if (operation == Atomic::FADD) is_wide ? with(Sum<double>{}) : with(Sum<float>{});
  else is_wide ? with(AnyOperation<u64>{operation}) : with(AnyOperation<u32>{operation});
}

static void apply_to_array(Log& log) {
  u64 low = log.addresses[0], high = low, runs = 1;
  for (u64 i = 1; i < log.count; i++) {
    low = smaller(low, log.addresses[i]), high = larger(high, log.addresses[i]);
    runs += log.addresses[i] != log.addresses[i - 1];
  }
  const bool by_runs = !log.is_plain || runs * LONG_RUN <= log.count;
  if (log.locks && log.count) {
    const RangeLock lock(low, high);
    apply_log(log, by_runs);
  } else {
    apply_log(log, by_runs);
  }
  log.count = 0;
}

template <class T> T neutral(u32 operation) {
  constexpr T sign = T(1) << (8 * sizeof(T) - 1);
  if (operation == Atomic::AND || operation == Atomic::UMIN) return ~T(0);
  return operation == Atomic::MAX ? sign : operation == Atomic::MIN ? sign - 1 : 0;
}

template <class T> void start_copy(Log& log) {
  const T nothing = neutral<T>(log.deferred.operation);
  for (u64 i = 0, count = log.array.size / sizeof(T); i < count; i++) ((T*)log.copy)[i] = nothing;
  log.has_copy = true;
  log.limit = SHORT_LOG;
}

// Each element that has changed becomes one entry of the log.
template <class T> void merge_copy(Log& log) {
  const T nothing = neutral<T>(log.deferred.operation);
  for (u64 i = 0; i < log.array.size / sizeof(T); i++) {
    const T total = ((T*)log.copy)[i];
    log.addresses[log.count] = log.array.base + i * sizeof(T);
    ((T*)log.values)[log.count] = log.deferred.operation == Atomic::SUB ? -total : total;
    log.count += total != nothing;
    if (log.count == LOG_ENTRIES) apply_to_array(log);
  }
  apply_to_array(log);
}

static void flush_log(Context&, Log& log) {
  const u32 bytes = log.deferred.bytes;
  log.flushed += log.count;
  // A copy is made once it costs about as much as the entries so far have.
  if (log.may_copy && !log.has_copy && log.flushed * 8 >= log.array.size / bytes)
    bytes == sizeof(u64) ? start_copy<u64>(log) : start_copy<u32>(log);
  if (!log.has_copy) return apply_to_array(log);
  apply_log(log, false, u64(log.copy) - log.array.base);
  log.count = 0;
}

static bool overlaps_another(const Mailbox& mailbox, u32 region) {
  const Extent own = mailbox.regions[region];
  for (u32 i = mailbox.launch.own_regions; i < mailbox.launch.region_count; i++) {
    const auto [base, size] = mailbox.regions[i];
    if (i != region && (base - own.base < own.size || own.base - base < size)) return true;
  }
  return false;
}

static bool suits_a_copy(const Mailbox& mailbox, Deferred deferred) {
  const bool is_float = deferred.operation == Atomic::FADD || deferred.operation == Atomic::FSUB;
  const auto [base, size] = mailbox.regions[deferred.region];
  // A copy's elements are counted from the array's start.
  return !is_float && size <= COPY_BYTES && base % deferred.bytes == 0 &&
         !overlaps_another(mailbox, deferred.region);
}

// Whether cores may take cache lines from each other all through the launch.
static bool may_contend(const Mailbox& mailbox) {
  for (u32 number = 0; number < mailbox.launch.log_count; number++)
    if (!suits_a_copy(mailbox, mailbox.launch.deferred[number])) return true;
  return mailbox.launch.has_global_atomics;
}

static void begin_logs(Context& context) {
  const Mailbox& mailbox = mailbox_of(context);
  for (u32 number = 0; number < mailbox.launch.log_count; number++) {
    Log& log = ((Log*)context.logs)[number];
    log.deferred = mailbox.launch.deferred[number];
    log.array = mailbox.regions[log.deferred.region];
    log.count = log.flushed = log.has_copy = 0;
    const bool may_wait = !overlaps_another(mailbox, log.deferred.region);
    const bool would_queue = log.array.size > COPY_BYTES && pool.cores > MAX_LOCKING_CORES;
    log.locks = may_wait && !context.is_alone && !would_queue;
    log.is_plain = context.is_alone || (log.locks && mailbox.launch.is_exclusive);
    log.may_copy = !context.is_alone && suits_a_copy(mailbox, log.deferred);
    log.limit = !may_wait ? 0 : log.locks ? LOG_ENTRIES : SHORT_LOG;
  }
}

// Also after a fault, so that the atomics of all blocks that have run are in the array.
static void finish_logs(Context& context) {
  for (u32 number = 0; number < mailbox_of(context).launch.log_count; number++) {
    Log& log = ((Log*)context.logs)[number];
    flush_log(context, log);
    if (!log.has_copy) continue;
    log.deferred.bytes == sizeof(u64) ? merge_copy<u64>(log) : merge_copy<u32>(log);
  }
}
