// What the runtime needs of Windows.

#include <process.h>
#include <winsock2.h>

typedef SOCKET Socket;

static SRWLOCK mutex = SRWLOCK_INIT;
static void lock() { AcquireSRWLockExclusive(&mutex); }
static void unlock() { ReleaseSRWLockExclusive(&mutex); }

static long receive_some(Socket link, char* data, size_t bytes) {
  return errno = 0, recv(link, data, bytes, 0);
}

// At `place` unless that is null. Null on failure.
static void* map_segment(const char* name, void* place, size_t bytes) {
  const DWORD access = FILE_MAP_READ | FILE_MAP_WRITE;
  return MapViewOfFileEx(OpenFileMappingA(access, false, name), access, 0, 0, bytes, place);
}

static void report_crash(const void* address, bool is_division);

static void catch_crashes() {
  AddVectoredExceptionHandler(0, [](EXCEPTION_POINTERS* exception) -> LONG {
    const EXCEPTION_RECORD& record = *exception->ExceptionRecord;
    if (record.ExceptionCode == EXCEPTION_ACCESS_VIOLATION)
      report_crash((void*)record.ExceptionInformation[1], false);
    return EXCEPTION_CONTINUE_SEARCH;
  });
}

static void adopt(Socket link) {
  WSADATA data;
  WSAStartup(MAKEWORD(2, 2), &data);
  SetHandleInformation((HANDLE)link, HANDLE_FLAG_INHERIT, 0);
}
