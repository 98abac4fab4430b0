// A program's start and end, and its crashes.

#include <unwind.h>

// Where the code of each of the user's lines starts, in no order. See lines.py.
struct Mark {
  word address, line;
};
extern const Mark marks[] asm("gn_marks");

static unsigned line_at(word address) {
  Mark nearest = {};
  for (const Mark* mark = marks; mark->address; mark++)
    if (nearest.address <= mark->address && mark->address <= address) nearest = *mark;
  return nearest.line;
}

// The innermost line of the user's on this thread's stack, or 0.
static unsigned current_line() {
  unsigned line = 0;
  auto visit = [](_Unwind_Context* frame, void* found) {
    int is_exact = 0;
    const word address = _Unwind_GetIPInfo(frame, &is_exact);
    return (*(unsigned*)found = line_at(address - !is_exact)) ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  return _Unwind_Backtrace(visit, &line), line;
}

// It takes no lock, which this thread may hold.
static void report_crash(const void* address, bool is_division) {
  fflush(stdout);
  tell({"crash", {word(address), is_division}, Line(__GN_USER_FILE, current_line())});
}

// The runtime is linked first. So this runs before the program's own constructors, and its exit
// handler after their destructors.
__attribute__((constructor)) static void start() {
  supervise();
  adopt(driver = strtoull(getenv("GPU_NOTEBOOK_LINK"), nullptr, 10));
  catch_crashes();
  static const int self = getpid();
  atexit([] { if (getpid() == self) ask({"finish"}); });  // A fork leaves the socket alone.
}
