// How the API reaches Python, which is the device's driver. See programs/link.py.
#pragma once

namespace __gn {

typedef unsigned long long word;

// As a default argument, the user's line that makes the call, or 0 in a header.
struct Line {
  unsigned number;
  constexpr Line(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE())
      : number(__builtin_strcmp(file, __GN_USER_FILE) ? 0 : line) {}
};
constexpr Line NO_LINE("", 0);

struct Request {
  char method[16];  // Of the driver.
  word values[8];
  Line line = NO_LINE;
  unsigned bytes = 0;  // Of the data that follows.
};

struct Reply {
  unsigned kind;
  cudaError_t error;
  word values[4];
  word bytes;
};

// Waits for all that came before, and notes the error. `text` is the request's data.
Reply ask(Request request, const char* text = "");

// Where this process can touch the memory at an address, which may be the device's.
char* window(const void* address);

}  // namespace __gn
