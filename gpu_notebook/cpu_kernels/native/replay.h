// Replays a tape: a table of calls, each shared out over the pool.

static u32 pool_is_taken;
static u64 generation = 1;  // A replay's `is_running` holds this, so that a fork can void it.

// The child has none of the threads that were helping, or running a replay.
EXPORT void gn_after_fork() { pool.cores = 1, generation++; }

// Each core starts on a share of its own, whose data is in its cache from the last step. It then
// helps with the others.
struct Tasks {
  static constexpr u64 MAX_SHARES = 64;
  const Replay& replay;
  const Call& call;
  const u64 count = smaller(smaller<u64>(pool.cores, call.tasks), MAX_SHARES);
  struct alignas(64) { u64 next, end; } shares[MAX_SHARES];

  Tasks(const Replay& replay, const Call& call) : replay(replay), call(call) {
    for (u64 n = 0; n < count; n++) shares[n] = {n * call.tasks / count, (n + 1) * call.tasks / count};
  }

  void work(u32 core) {
    using Run = void (*)(u64 argument, u64 task, u64 scratch);
    const u64 scratch = replay.scratch + core * replay.scratch_stride;
    for (u64 n = core; n < core + count; n++) {
      auto& share = shares[n % count];
      for (u64 task; load(share.next) < share.end && (task = fetch_add(share.next, 1)) < share.end;)
        ((Run)call.function)(call.argument, task, scratch);
    }
  }
};

static void run_shared(const Replay& replay, const Call& call) {
  Tasks tasks{replay, call};
  if (exchange(pool_is_taken, 1)) return tasks.work(0);  // By another tape, on another thread.
  pool.run([](void* tasks, u32 core) { ((Tasks*)tasks)->work(core); }, &tasks, call.tasks);
  store(pool_is_taken, 0);
}

// Whether it reached the end. It stops as soon as an index is found to be out of range.
static bool run_calls(const Replay& replay, u64 start, u64 end) {
  for (const Call* call = (Call*)replay.calls + start; call < (Call*)replay.calls + end; call++) {
    if (call->tasks > 1) run_shared(replay, *call);
    else ((void (*)(u64, u64, u64))call->function)(call->argument, 0, replay.scratch);
    if (call->fault && *(u64*)call->fault) return false;
  }
  return true;
}

// Runs calls [start, end) so many times. After each time it appends to each log.
EXPORT void gn_replay(Replay& replay, u64 start, u64 end, u64 steps, const Log* logs, u64 count) {
  commit_stack(FRAME_BYTES);
  while (exchange(replay.is_running, generation) == generation)
    lent.wait(pool.helpers[0].lock, 100, 0);
  for (u64 step = 0; step < steps && run_calls(replay, start, end); step++)
    for (const Log* log = logs; log < logs + count; log++)
      memcpy((u8*)log->target + step * log->bytes, (u8*)log->source, log->bytes);
  __atomic_store_n(&replay.is_running, 0, __ATOMIC_RELEASE);
}

EXPORT void gn_step(Replay& replay) { gn_replay(replay, 0, replay.count, 1, nullptr, 0); }

// Applies a function of the C library that NumPy lacks.
EXPORT void gn_map(double (*function)(double), double* values, u64 count) {
  for (u64 i = 0; i < count; i++) values[i] = function(values[i]);
}
