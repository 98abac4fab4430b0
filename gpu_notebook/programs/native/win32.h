// What the runtime needs of Windows.

#include <process.h>
#include <winsock2.h>

typedef SOCKET Socket;

static long receive_some(Socket link, char* data, size_t bytes) {
  return errno = 0, recv(link, data, bytes, 0);
}

// At `place` unless that is null. Null on failure.
static void* map_segment(const char* name, void* place, size_t bytes) {
  const DWORD access = FILE_MAP_READ | FILE_MAP_WRITE;
  return MapViewOfFileEx(OpenFileMappingA(access, false, name), access, 0, 0, bytes, place);
}

static unsigned line_at(word address);
static void report_crash(const void* address, bool is_division, unsigned line);

#ifdef __aarch64__
static word& address_in(CONTEXT& frame) { return frame.Pc; }
static void leave_leaf(CONTEXT& frame) { frame.Pc = frame.Lr; }
#else
static word& address_in(CONTEXT& frame) { return frame.Rip; }
static void leave_leaf(CONTEXT& frame) { frame.Rip = *(word*)frame.Rsp, frame.Rsp += 8; }
#endif

// The innermost line of the user's on a stack, or 0. A caller's address is the one after its call.
// The C library has functions with no unwind data, so the words after theirs are tried in turn.
static unsigned line_in(CONTEXT frame) {
  constexpr int MAX_GUESSES = 16;
  int guesses = 0;
  for (bool is_caller = false; guesses < MAX_GUESSES; is_caller = true) {
    const word address = address_in(frame);
    if (const unsigned line = line_at(is_caller ? address - 1 : address)) return line;
    word image, base;
    void* data;
    if (const auto function = RtlLookupFunctionEntry(address, &image, nullptr))
      RtlVirtualUnwind(UNW_FLAG_NHANDLER, image, address, function, &frame, &data, &base, nullptr);
    else if (address || guesses) leave_leaf(frame), guesses++;
    else break;
  }
  return 0;
}

static unsigned current_line() {
  CONTEXT here;
  return RtlCaptureContext(&here), line_in(here);
}

static void catch_crashes() {
  ULONG spare = 64 << 10;  // For the handler, when the stack overflows.
  SetThreadStackGuarantee(&spare);
  AddVectoredExceptionHandler(0, [](EXCEPTION_POINTERS* exception) -> LONG {
    const EXCEPTION_RECORD& record = *exception->ExceptionRecord;
    const DWORD code = record.ExceptionCode;
    const bool is_division = code == EXCEPTION_INT_DIVIDE_BY_ZERO;
    if (is_division || code == EXCEPTION_ACCESS_VIOLATION || code == EXCEPTION_STACK_OVERFLOW) {
      // Only an access has an address. For the others, one on the stack will do.
      const word address = code == EXCEPTION_ACCESS_VIOLATION ? record.ExceptionInformation[1]
                                                              : word(&code);
      report_crash((void*)address, is_division, line_in(*exception->ContextRecord));
    }
    return EXCEPTION_CONTINUE_SEARCH;
  });
}

static void adopt(Socket link) {
  WSADATA data;
  WSAStartup(MAKEWORD(2, 2), &data);
  SetHandleInformation((HANDLE)link, HANDLE_FLAG_INHERIT, 0);
}
