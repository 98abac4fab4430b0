// The device's side of the C library. A whole program has the real one for its host code.
#pragma once

typedef unsigned short ushort;
typedef unsigned uint;

extern "C" __device__ int printf(const char*, ...);

// What `assert` calls on Linux, macOS and Windows.
extern "C" __device__ void __gn_assert_fail(const char* __test);
__GN_FN void __assert_fail(const char* __test, const char*, unsigned, const char*) {
  __gn_assert_fail(__test);
}
__GN_FN void __assert_rtn(const char*, const char*, int, const char* __test) {
  __gn_assert_fail(__test);
}
__GN_FN void _assert(const char* __test, const char*, unsigned) { __gn_assert_fail(__test); }

__GN_FN void* memcpy(void* __to, const void* __from, size_t __bytes) {
  return __builtin_memcpy(__to, __from, __bytes);
}
__GN_FN void* memset(void* __to, int __byte, size_t __bytes) {
  return __builtin_memset(__to, __byte, __bytes);
}

__GN_FN void* operator new(size_t, void* __place) noexcept { return __place; }
__GN_FN void* operator new[](size_t, void* __place) noexcept { return __place; }
