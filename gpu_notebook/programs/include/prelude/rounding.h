// The conversions of 16-bit floats need these in host code too.
#pragma clang force_cuda_host_device begin
#include_next <prelude/rounding.h>
#pragma clang force_cuda_host_device end
