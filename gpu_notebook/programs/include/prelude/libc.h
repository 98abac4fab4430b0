// The device's side of the C library. A whole program has the real one for its host code.
#pragma once

typedef unsigned short ushort;
typedef unsigned uint;

// What `assert` calls on Linux, macOS and Windows.
extern "C" __device__ void __gn_assert_fail(const char* __test);
__GN_FN void __assert_fail(const char* __test, const char*, unsigned, const char*) {
  __gn_assert_fail(__test);
}
__GN_FN void __assert_rtn(const char*, const char*, int, const char* __test) {
  __gn_assert_fail(__test);
}
__GN_FN void _assert(const char* __test, const char*, unsigned) { __gn_assert_fail(__test); }

#include <prelude/bytes.h>
#include <prelude/print.h>
