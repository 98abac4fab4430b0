// Locks, threads and a clock. None needs a constructor, a destructor or the C++ library.

#ifdef _WIN32
struct Mutex {
  SRWLOCK state = SRWLOCK_INIT;
  CONDITION_VARIABLE change = CONDITION_VARIABLE_INIT;

  void lock() { AcquireSRWLockExclusive(&state); }
  void unlock() { ReleaseSRWLockExclusive(&state); }
  void wait() { SleepConditionVariableSRW(&change, &state, INFINITE, 0); }
  void notify() { WakeAllConditionVariable(&change); }
};

template <void (*body)()> static void start_thread() {
  CreateThread(nullptr, 0, [](void*) -> DWORD { return body(), 0; }, nullptr, 0, nullptr);
}

static word nanoseconds() {
  LARGE_INTEGER ticks, frequency;
  QueryPerformanceCounter(&ticks), QueryPerformanceFrequency(&frequency);
  return word(ticks.QuadPart * (1e9 / frequency.QuadPart));
}
#else
struct Mutex {
  pthread_mutex_t state = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t change = PTHREAD_COND_INITIALIZER;

  void lock() { pthread_mutex_lock(&state); }
  void unlock() { pthread_mutex_unlock(&state); }
  void wait() { pthread_cond_wait(&change, &state); }
  void notify() { pthread_cond_broadcast(&change); }
};

template <void (*body)()> static void start_thread() {
  pthread_t thread;
  pthread_create(&thread, nullptr, [](void*) -> void* { return body(), nullptr; }, nullptr);
}

static word nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}
#endif

struct Lock {
  Mutex& mutex;
  Lock(Mutex& mutex) : mutex(mutex) { mutex.lock(); }
  ~Lock() { mutex.unlock(); }
};

template <class T> static T load(const T& place) { return __atomic_load_n(&place, __ATOMIC_SEQ_CST); }
template <class T> static T exchange(T& place, T value) {
  return __atomic_exchange_n(&place, value, __ATOMIC_SEQ_CST);
}
template <class T> static T fetch_add(T& place, T value) {
  return __atomic_fetch_add(&place, value, __ATOMIC_SEQ_CST);
}
