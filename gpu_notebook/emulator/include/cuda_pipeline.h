// The primitives for asynchronous copies. A copy is done at once, so nothing is left to wait for.
#pragma once

__GN_FN void __pipeline_memcpy_async(void* __to, const void* __from, size_t __bytes,
                                     size_t __zeros = 0) {
  memcpy(__to, __from, __bytes - __zeros);
  if (__zeros) memset((char*)__to + __bytes - __zeros, 0, __zeros);
}
__GN_FN void __pipeline_commit() {}
__GN_FN void __pipeline_wait_prior(size_t) {}
