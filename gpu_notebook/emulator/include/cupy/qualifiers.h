// The headers in this folder offer what CuPy's of the same names do, to clang and to NVRTC alike.
#pragma once

#ifdef __CUDACC_RTC__
#define __GN_CUPY __device__ inline
#else
#define __GN_CUPY __GN_FN
#endif
