// A pool of threads that spin briefly after a job and then sleep.

// In the notebook's process, long enough to bridge the Python between two operations. In a worker,
// short, since the notebook needs a core between launches.
#ifndef HELPER_SPIN_MICROSECONDS
#define HELPER_SPIN_MICROSECONDS 50
#endif
constexpr u64 FRAME_BYTES = 512 << 10;  // The stack that a thread commits for large frames.

struct alignas(64) Helper {
  void* lock;  // Held, except to wake the helper.
  u32 asleep;
};

struct Pool {
  static constexpr u32 MAX_CORES = 1024;
  using Job = void (*)(void* argument, u32 core);

  Helper helpers[MAX_CORES];  // Core 0 is the caller of `run`.
  u32 cores;
  Job job;
  void* argument;
  alignas(64) u64 ticket;  // Odd while a job takes helpers on.
  alignas(64) u32 busy;

  // Runs `job` here and on each helper that turns up before it ends here. So the job must share
  // its work out as it goes, and a helper that is slow to wake delays nobody.
  void run(Job next_job, void* next_argument, u64 max_cores) {
    if (smaller<u64>(cores, max_cores) == 1) return next_job(next_argument, 0);
    job = next_job;
    argument = next_argument;
    fetch_add(ticket, 1);
    for (u32 core = 1; core < smaller<u64>(cores, max_cores); core++)
      if (load(helpers[core].asleep) && exchange(helpers[core].asleep, 0))
        lent.wake(helpers[core].lock);
    job(argument, 0);
    fetch_add(ticket, 1);
    auto finished = [&] { return load(busy) == 0; };
    if (spin(/*microseconds=*/1000, finished)) return;  // After that, naps add little.
    while (!finished()) lent.wait(helpers[0].lock, /*microseconds=*/100, 0);
  }

  [[noreturn]] void help(u32 core) {
    commit_stack(FRAME_BYTES);
    Helper& self = helpers[core];
    for (u64 seen = 0;;) {
      auto posted = [&] { return load(ticket) != seen; };
      if (!spin(HELPER_SPIN_MICROSECONDS, posted)) {
        store(self.asleep, 1);
        // Whoever clears `asleep` decides: if it was not this thread, a wake is on its way.
        if (!posted() || !exchange(self.asleep, 0)) lent.wait(self.lock, -1, 0);
      }
      seen = load(ticket);
      if (seen % 2 == 0) continue;
      fetch_add(busy, 1);
      if (load(ticket) == seen) job(argument, core);
      fetch_add(busy, -1);
    }
  }
};

static Pool pool;

// `locks` holds one held lock for each core.
EXPORT void gn_start(const System& system, void** locks, u32 cores) {
  lent = system;
  pool.cores = cores;
  for (u32 core = 0; core < cores; core++) pool.helpers[core].lock = locks[core];
}

EXPORT void gn_help(u32 core) { pool.help(core); }
