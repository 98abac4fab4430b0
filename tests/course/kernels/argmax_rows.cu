#include <float.h>

struct Best { float value; int index; };

__device__ Best better(Best a, Best b) {
  return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
}

// One warp for each row.
__global__ void argmax(const float* x, long long* where, int rows, int cols) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  Best best = {-FLT_MAX, cols};
  for (int c = threadIdx.x; c < cols; c += 32) best = better(best, {x[row * cols + c], c});
  for (int bit = 16; bit; bit >>= 1)
    best = better(best, {__shfl_xor_sync(~0u, best.value, bit),
                         __shfl_xor_sync(~0u, best.index, bit)});
  if (threadIdx.x == 31) where[row] = best.index;
}
