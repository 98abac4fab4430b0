// A log of what host code touches in pinned and managed memory. See hazards/host_pass.py.

#include <signal.h>

// Successive bytes that one line has touched in one way. hazards/host_log.py has the same.
struct Run {
  word start, end, host_function;
  unsigned line, how;
};

constexpr unsigned MAX_RUNS = 2048, SITES = 256;
constexpr unsigned WRITES = 1;  // In `how`.
constexpr word SAFE_COST = 32;  // Of an access that cannot race, where one that can costs 1.

static struct {
  Request request;
  Run runs[MAX_RUNS];
} touched;
static unsigned run_count;
static unsigned latest_run[SITES];  // By a hash of the address of the code that made it.
static bool is_log_held;

// The least that covers some arrays.
struct Hull {
  word start, end;

  bool has(word address) const { return address < load(end) && address >= load(start); }
  void set(word first, word last) { exchange(start, first), exchange(end, last); }
  // The caller holds `sending`.
  void add(word first, word bytes) {
    if (!end || first < start) exchange(start, first);
    if (first + bytes > end) exchange(end, first + bytes);
  }
};

static Hull allocated, registered;  // Pinned and managed memory.
// Other requests are counted. These are the counts at which the driver last said that the device has no
// work outstanding on such memory, and that it has some.
static word requests_sent, clear_at, outstanding_at;
// As of that answer, the arrays of that work. They only decide how long a loop is watched.
static Hull in_use, being_written;
static word touch_cost;
static thread_local unsigned calling_line;  // The user's, while code of a header runs.

static const int own_process = getpid();  // A fork leaves the socket alone.

struct LogLock {
  LogLock() { while (exchange(is_log_held, true)) {} }
  ~LogLock() { __atomic_clear(&is_log_held, __ATOMIC_RELEASE); }
};

// The caller holds `sending`.
static void send_touches() {
  if (!load(run_count)) return;
  LogLock held;
  touched.request = {"touches"};
  touched.request.bytes = run_count * sizeof(Run);
  send_all(&touched, sizeof(Request) + touched.request.bytes);
  run_count = 0;
}

// So that the driver judges each access by what had been issued and waited for at the time.
static void before_request(const Request& request) {
  send_touches();
  if (!strcmp(request.method, "outstanding")) return;
  const word sent = fetch_add(requests_sent, 1ull) + 1;
  if (!strcmp(request.method, "synchronize")) exchange(clear_at, sent);  // That saves asking.
  Lock held(mapping);
  for (const Segment& segment : segments)
    if (word(segment.window) == segment.place) allocated.add(segment.place, segment.bytes);
}

void __gn::watch_registered(word start, size_t bytes) {
  Lock held(sending);
  registered.add(start, bytes);
}

// A program often dies of what it has read too early. This thread may hold either lock.
static void send_last_touches() {
  if (!load(is_log_held) && getpid() == own_process) send_touches();
}

static void catch_aborts() {
  const auto old = signal(SIGABRT, [](int) {
    send_last_touches(), signal(SIGABRT, SIG_DFL), raise(SIGABRT);
  });
  if (old != SIG_DFL) signal(SIGABRT, old);
}

static bool add_to_log(const Run& run, unsigned& latest) {
  LogLock held;
  if (latest < run_count) {
    Run& old = touched.runs[latest];
    if (old.line == run.line && old.how == run.how && old.host_function == run.host_function &&
        run.start <= old.end && old.start <= run.end) {
      if (run.start < old.start) old.start = run.start;
      if (run.end > old.end) old.end = run.end;
      return true;
    }
  }
  if (run_count == MAX_RUNS) return false;
  static bool has_begun;
  if (!has_begun) has_begun = true, catch_aborts();
  return touched.runs[latest = run_count++] = run, true;
}

extern "C" void __gn_touch(word start, word size, word count, unsigned how, unsigned line) {
  const word cost = (how & WRITES ? in_use : being_written).has(start) ? 1 : SAFE_COST;
  __atomic_store_n(&touch_cost, load(touch_cost) + cost, __ATOMIC_RELAXED);  // It may lose some.
  if (!allocated.has(start) && !registered.has(start)) return;
  if ((load(clear_at) == load(requests_sent) && !host_function) || !size || !count) return;
  const Run run = {start, start + size * count, host_function, line ? line : calling_line, how};
  unsigned& latest = latest_run[word(__builtin_return_address(0)) / 8 % SITES];
  while (!add_to_log(run, latest) && getpid() == own_process) {
    Lock held(sending);
    send_touches();
  }
}

extern "C" bool __gn_is_watching() {
  const word sent = load(requests_sent);
  if (!load(allocated.end) && !load(registered.end)) return false;
  if (host_function || load(outstanding_at) == sent) return true;
  if (load(clear_at) == sent || getpid() != own_process) return false;
  const Reply reply = converse(signed_by_thread({"outstanding"}), "", 0, nullptr);
  const auto [start, end, written_start, written_end] = reply.values;
  const bool is_outstanding = end;
  in_use.set(start, end), being_written.set(written_start, written_end);
  exchange(is_outstanding ? outstanding_at : clear_at, sent);
  return is_outstanding;
}

extern "C" word __gn_touch_cost() { return load(touch_cost); }

extern "C" void __gn_set_line(unsigned line) { calling_line = line; }

extern "C" void __gn_may_signal() {
  static bool is_told;
  if (!exchange(is_told, true)) tell({"may_signal"});
}
