// What the runtime needs of Linux and macOS.

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <unwind.h>

typedef int Socket;

static int received_descriptor = -1;

static long receive_some(Socket link, char* data, size_t bytes) {
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
  iovec part = {data, bytes};
  msghdr message = {};
  message.msg_iov = &part, message.msg_iovlen = 1;
  message.msg_control = control, message.msg_controllen = sizeof control;
  const long count = recvmsg(link, &message, 0);
  if (count > 0 && CMSG_FIRSTHDR(&message))
    memcpy(&received_descriptor, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(int));
  return count;
}

// The segment whose descriptor has just arrived, at `place` unless that is null. Null on failure.
static void* map_segment(const char*, void* place, size_t bytes) {
  void* start = mmap(place, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, received_descriptor, 0);
  close(received_descriptor);
  return start == MAP_FAILED ? nullptr : start;
}

static unsigned line_at(word address);
static void report_crash(const void* address, bool is_division, unsigned line);

// The innermost line of the user's on this thread's stack, or 0.
static unsigned current_line() {
  unsigned line = 0;
  auto visit = [](_Unwind_Context* frame, void* found) {
    int is_exact = 0;
    const word address = _Unwind_GetIPInfo(frame, &is_exact);
    unsigned& line = *(unsigned*)found;
    line = line_at(is_exact ? address : address - 1);  // A caller's is the one after its call.
    return line ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  return _Unwind_Backtrace(visit, &line), line;
}

#if defined(__linux__) && defined(__aarch64__)
#include <libunwind.h>

// It starts from the saved registers, since the unwinder may itself crash at a signal's frame here.
static unsigned line_of_crash(const ucontext_t& saved) {
  const mcontext_t& registers = saved.uc_mcontext;
  unw_context_t context;
  unw_cursor_t frame;
  unw_getcontext(&context);
  unw_init_local(&frame, &context);
  for (int i = UNW_AARCH64_X0; i <= UNW_AARCH64_X30; i++) unw_set_reg(&frame, i, registers.regs[i]);
  unw_set_reg(&frame, UNW_REG_SP, registers.sp);
  unw_set_reg(&frame, UNW_REG_IP, registers.pc);
  unsigned line = line_at(registers.pc);
  for (unw_word_t address; !line && unw_step(&frame) > 0; line = line_at(address - 1))
    unw_get_reg(&frame, UNW_REG_IP, &address);
  return line;
}
#else
static unsigned line_of_crash(const ucontext_t&) { return current_line(); }
#endif

// The handler is used once, so that the signal then ends the program.
static void catch_crashes() {
  static char stack[256 << 10];
  stack_t spare = {};
  spare.ss_sp = stack, spare.ss_size = sizeof stack;
  sigaltstack(&spare, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = [](int signal, siginfo_t* info, void* saved) {
    report_crash(info->si_addr, signal == SIGFPE, line_of_crash(*(ucontext_t*)saved));
    raise(signal);
  };
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE}) sigaction(signal, &action, nullptr);
}

static void adopt(Socket link) { fcntl(link, F_SETFD, FD_CLOEXEC); }
