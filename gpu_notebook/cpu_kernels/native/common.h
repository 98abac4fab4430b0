// What all tuned kernels use.

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")

INLINE i64 ceil_divide(i64 a, i64 b) { return (a + b - 1) / b; }

// Starts the function that does one unit of a stage, and exports one that does a task's units.
// The first tasks get one more each.
#define STAGE(name)                                                                         \
  static void name(const Job&, u8* const*, i64, u8*);                                       \
  EXPORT void gn_##name(const Partition& all, u64 task, u8* scratch) {                      \
    const i64 each = all.units / all.tasks, more = all.units % all.tasks;                   \
    const i64 first = task * each + smaller<i64>(task, more);                               \
    ROLLED for (i64 unit = first; unit < first + each + (i64(task) < more ? 1 : 0); unit++) \
      name(*(const Job*)all.job, (u8* const*)all.buffers, unit, scratch);                   \
  }                                                                                         \
  static void name
