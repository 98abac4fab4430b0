// A log of what host code touches in pinned and managed memory. See hazards/host_pass.py.

// Successive bytes that one line has touched in one way. hazards/host_log.py has the same.
struct Run {
  word start, end, host_function;
  unsigned line, how;
};

constexpr unsigned MAX_RUNS = 2048, SITES = 256;

static struct {
  Request request;
  Run runs[MAX_RUNS];
} touched;
static unsigned run_count;
static unsigned latest_run[SITES];  // By a hash of the address of the code that made it.
static bool is_log_held;

static word visible_start, visible_end;  // All pinned and managed memory is between these.
// Other requests are counted. These are the counts at which the driver last said that the device has no
// work outstanding on such memory, and that it has some.
static word requests_sent, clear_at, outstanding_at;
static thread_local unsigned calling_line;  // The user's, while code of a header runs.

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
  fetch_add(requests_sent, 1ull);
  Lock held(mapping);
  for (const Segment& segment : segments) {
    if (word(segment.window) != segment.place) continue;
    if (!visible_start) visible_start = segment.place;
    visible_end = segment.place + segment.bytes;
  }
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
  return touched.runs[latest = run_count++] = run, true;
}

static const int own_process = getpid();  // A fork leaves the socket alone.

extern "C" void __gn_touch(word start, word size, word count, unsigned how, unsigned line) {
  if (start < load(visible_start) || start >= load(visible_end)) return;
  if (load(clear_at) == load(requests_sent) || !size || !count) return;
  const Run run = {start, start + size * count, host_function, line ? line : calling_line, how};
  unsigned& latest = latest_run[word(__builtin_return_address(0)) / 8 % SITES];
  while (!add_to_log(run, latest) && getpid() == own_process) {
    Lock held(sending);
    send_touches();
  }
}

extern "C" bool __gn_is_watching() {
  const word sent = load(requests_sent);
  if (!load(visible_end) || load(clear_at) == sent) return false;
  if (load(outstanding_at) == sent) return true;
  if (getpid() != own_process) return false;
  const bool is_outstanding = converse(signed_by_thread({"outstanding"}), "", 0, nullptr).values[0];
  exchange(is_outstanding ? outstanding_at : clear_at, sent);
  return is_outstanding;
}

extern "C" void __gn_set_line(unsigned line) { calling_line = line; }

extern "C" void __gn_may_signal() {
  static bool is_told;
  if (!exchange(is_told, true)) tell({"may_signal"});
}
