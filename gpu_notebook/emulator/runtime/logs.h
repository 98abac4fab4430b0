// Deferred atomics, which each core notes in a log and carries out many at a time.
//
// Integers are soon gathered in a copy of the array that is the core's own, and merged when it has
// no more blocks. Floats never are: each is added to the array itself, in the order of the log, so
// the result is one that a GPU could have given. See `analysis/deferral.py`.

// With more cores than this, they would queue for the lock of an array that is too large to copy.
constexpr u32 MAX_LOCKING_CORES = 4;
constexpr u32 SHORT_LOG = 512;  // It stays in the nearest cache, which is best if no lock is taken.

struct alignas(64) LogLock { u32 is_held; };
static LogLock log_locks[MAX_LOGS];

static bool is_float(u32 operation) { return operation == Atomic::FADD || operation == Atomic::FSUB; }

template <class T> T neutral(u32 operation) {
  constexpr T sign = T(1) << (8 * sizeof(T) - 1);
  if (operation == Atomic::AND || operation == Atomic::UMIN) return ~T(0);
  return operation == Atomic::MAX ? sign : operation == Atomic::MIN ? sign - 1 : 0;
}

// `KNOWN` is the log's operation, or 0 for one of the rare ones.
template <class T, u32 KNOWN> struct Entries {
  Log& log;
  const u64* addresses = log.addresses;
  T* values = (T*)log.values;
  const u32 operation = KNOWN ? KNOWN : log.deferred.operation;

  // To places that are `shift` bytes from those logged, and that no other core touches meanwhile.
  [[gnu::noinline]] void apply_plainly(u64 shift) const {
    const Entries own = *this;  // No store can seem to change a local.
    for (u64 i = 0, count = log.count; i < count; i++) {
      T& place = *(T*)(own.addresses[i] + shift);
      place = combine<T>(own.operation, place, own.values[i], 0);
    }
  }

  // Each run of entries for one place is one indivisible step.
  void apply_by_runs() const {
    for (u32 first = 0, end, count = log.count; first < count; first = end) {
      T &place = *(T*)addresses[first], old, next;
      do {
        next = old = load(place);
        for (end = first; end < count && addresses[end] == addresses[first]; end++)
          next = combine<T>(operation, next, values[end], 0);
      } while (next != old && !replace(place, old, next));
    }
  }

  [[gnu::noinline]] void apply_to_array() const {
    if (!log.count) return;
    if (log.lock)
      while (load(*(u32*)log.lock) || exchange(*(u32*)log.lock, 1)) relax();
    const bool seems_one_run = addresses[0] == addresses[log.count - 1] &&
                               addresses[0] == addresses[log.count / 2];
    if (log.is_plain && !seems_one_run) apply_plainly(0);
    else apply_by_runs();
    if (log.lock) store(*(u32*)log.lock, 0);
  }

  void flush() const {
    const u64 elements = log.array.size / sizeof(T);
    // A copy is made once it costs less than the entries so far have.
    if (log.may_copy && !log.has_copy && (log.flushed += log.count) >= elements) {
      for (u64 i = 0; i < elements; i++) ((T*)log.copy)[i] = neutral<T>(operation);
      log.has_copy = true;
      log.limit = SHORT_LOG;
    }
    if (log.has_copy) apply_plainly(u64(log.copy) - log.array.base);
    else apply_to_array();
    log.count = 0;
  }

  void finish() const {
    flush();
    if (!log.has_copy) return;
    for (u64 i = 0; i < log.array.size / sizeof(T); i++) {
      const T total = ((T*)log.copy)[i];
      log.addresses[log.count] = log.array.base + i * sizeof(T);
      values[log.count] = operation == Atomic::SUB ? -total : total;
      if (total != neutral<T>(operation) && ++log.count == LOG_ENTRIES) apply_to_array(), log.count = 0;
    }
    apply_to_array();
  }
};

template <class Use> void with_entries(Log& log, Use use) {
  auto of_type = [&]<class T>(T) {
    if (log.deferred.operation == Atomic::ADD) use(Entries<T, Atomic::ADD>{log});
    else if (log.deferred.operation == Atomic::FADD) use(Entries<T, Atomic::FADD>{log});
    else use(Entries<T, 0>{log});
  };
  if (log.deferred.bytes == sizeof(u32)) of_type(u32());
  else of_type(u64());
}

static void flush_log(Context&, Log& log) {
  with_entries(log, [](auto entries) { entries.flush(); });
}

static bool overlaps_another(Context& context, u32 region) {
  const Extent *regions = regions_of(context), own = regions[region];
  for (u32 i = 0; i < mailbox_of(context).launch.region_count; i++) {
    const auto [base, size] = regions[i];
    if (i != region && (base - own.base < own.size || own.base - base < size)) return true;
  }
  return false;
}

static void begin_logs(Context& context) {
  const Launch& launch = mailbox_of(context).launch;
  for (u32 number = 0; number < launch.log_count; number++) {
    Log& log = ((Log*)context.logs)[number];
    log.deferred = launch.deferred[number];
    log.array = regions_of(context)[log.deferred.region];
    log.count = log.flushed = log.has_copy = 0;
    const bool may_wait = !overlaps_another(context, log.deferred.region);
    const bool is_small = log.array.size <= COPY_BYTES, is_shared = may_wait && !context.is_alone;
    const bool locks = is_shared && (is_small || pool.cores <= MAX_LOCKING_CORES);
    log.lock = locks ? u64(&log_locks[number].is_held) : 0;
    log.is_plain = context.is_alone || (locks && launch.is_exclusive);
    log.may_copy = is_shared && is_small && !is_float(log.deferred.operation);
    log.limit = !may_wait ? 0 : locks ? LOG_ENTRIES : SHORT_LOG;
  }
}

// Also after a fault, so that the atomics of all blocks that have run are in the array.
static void finish_logs(Context& context) {
  for (u32 number = 0; number < mailbox_of(context).launch.log_count; number++)
    with_entries(((Log*)context.logs)[number], [](auto entries) { entries.finish(); });
}
