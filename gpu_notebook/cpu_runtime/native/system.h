// What the runtime needs of the machine. It links no library: whoever loads it lends these.

struct System {
  int (*wait)(void* lock, long long microseconds, int interruptible);  // -1 waits for ever.
  void (*wake)(void* lock);
  int (*format)(char* out, __SIZE_TYPE__ size, const char* format, ...);  // As snprintf.
};
static System lent;

template <class T> T load(const T& place) { return __atomic_load_n(&place, __ATOMIC_SEQ_CST); }
template <class T, class U> void store(T& place, U value) {
  __atomic_store_n(&place, T(value), __ATOMIC_SEQ_CST);
}
template <class T, class U> T exchange(T& place, U value) {
  return __atomic_exchange_n(&place, T(value), __ATOMIC_SEQ_CST);
}
template <class T, class U> T fetch_add(T& place, U value) {
  return __atomic_fetch_add(&place, T(value), __ATOMIC_SEQ_CST);
}
template <class T, class U, class W> bool replace(T& place, U expected, W value) {
  T old = expected;
  return __atomic_compare_exchange_n(&place, &old, T(value), false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
}
template <class T> T smaller(T a, T b) { return a < b ? a : b; }
template <class T> T larger(T a, T b) { return a < b ? b : a; }

// Roughly: x86's counter is taken to run at 3 GHz. It bounds spinning, and feeds clock().
static u64 nanoseconds() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc() / 3;
#else
  u64 ticks, frequency;
  asm volatile("mrs %0, cntvct_el0\n mrs %1, cntfrq_el0" : "=r"(ticks), "=r"(frequency));
  return u64(double(ticks) * (1e9 / double(frequency)));
#endif
}

static void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

// Spins until `ready()`, or gives up after some microseconds.
template <class Ready> bool spin(u64 microseconds, Ready ready) {
  for (u64 start = nanoseconds(); !ready(); relax())
    if (nanoseconds() - start > microseconds * 1000) return false;
  return true;
}

// Windows grows a stack only a page at a time, and our code has no probes for its large frames.
static inline void commit_stack([[maybe_unused]] u64 bytes) {
#ifdef _WIN32
  auto* top = (volatile u8*)__builtin_frame_address(0);
  constexpr u64 PAGE_BYTES = 4096;
  for (u64 below = PAGE_BYTES; below <= bytes; below += PAGE_BYTES) (void)top[-i64(below)];
#endif
}

// The compiler may call these two for copies and initialisers of its own.
extern "C" void* memcpy(void* target, const void* source, __SIZE_TYPE__ count) {
  for (u64 i = 0; i < count; i++) ((u8*)target)[i] = ((const u8*)source)[i];
  return target;
}
extern "C" void* memset(void* target, int byte, __SIZE_TYPE__ count) {
  for (u64 i = 0; i < count; i++) ((u8*)target)[i] = u8(byte);
  return target;
}
