// The host's clocks, as they would read beside a GPU. See clocks.py.

constexpr word SECOND = 1000000000, MICROSECOND = 1000;  // In nanoseconds.

// A reading of elapsed time, less the waits for compiling and checking. One thread may read a
// clock while another is in such a wait, so `latest` keeps that clock from going back.
static word measured(word reading, word& latest) {
  const word time = reading - unmeasured();
  const word before = __atomic_fetch_max(&latest, time, __ATOMIC_RELAXED);
  return time > before ? time : before;
}

// These take what `now()` of std::chrono gave.
extern "C" word gn_steady_clock(word nanoseconds) {
  static word latest;
  return measured(nanoseconds, latest);
}
extern "C" word gn_system_clock(word microseconds) {
  return microseconds - unmeasured() / MICROSECOND;
}

#ifdef _WIN32
// Here it gives the elapsed time.
extern "C" clock_t gn_clock() { return clock() - unmeasured() / (SECOND / CLOCKS_PER_SEC); }
#else
#include <sys/resource.h>
#include <sys/time.h>

// CUDA spins while it waits for the device, unless it is asked to sleep.
static word spun() {
  static word time;
  if (!(device_flags() & cudaDeviceScheduleBlockingSync)) exchange(time, waited());
  return load(time);
}

static void shift(timeval& time, long long nanoseconds) {
  const word sum = time.tv_sec * SECOND + time.tv_usec * MICROSECOND + nanoseconds;
  time.tv_sec = sum / SECOND, time.tv_usec = sum % SECOND / MICROSECOND;
}

extern "C" clock_t gn_clock() { return clock() + spun() / (SECOND / CLOCKS_PER_SEC); }

extern "C" int gn_getrusage(int who, rusage* usage) {
  if (const int failure = getrusage(who, usage)) return failure;
  if (who == RUSAGE_SELF) shift(usage->ru_utime, spun());
  return 0;
}

extern "C" int gn_gettimeofday(timeval* time, struct timezone* zone) {
  if (const int failure = gettimeofday(time, zone)) return failure;
  if (time) shift(*time, -unmeasured());
  return 0;
}

extern "C" int gn_clock_gettime(clockid_t which, timespec* time) {
  static word latest, latest_raw;
  if (const int failure = clock_gettime(which, time)) return failure;
  word reading = time->tv_sec * SECOND + time->tv_nsec;
  if (which == CLOCK_PROCESS_CPUTIME_ID) reading += spun();
  if (which == CLOCK_REALTIME) reading -= unmeasured();
  if (which == CLOCK_MONOTONIC) reading = measured(reading, latest);
  if (which == CLOCK_MONOTONIC_RAW) reading = measured(reading, latest_raw);
  time->tv_sec = reading / SECOND, time->tv_nsec = reading % SECOND;
  return 0;
}
#endif
