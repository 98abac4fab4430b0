#include <stdint.h>

struct XorShift {
  uint32_t state;
  __device__ explicit XorShift(uint32_t seed) : state(seed * 2654435761u | 1u) {}
  __device__ uint32_t next() {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
  }
};

__global__ void throw_darts(unsigned long long* hits, int darts) {
  XorShift rng(blockIdx.x * blockDim.x + threadIdx.x);
  unsigned long long inside = 0;
  while (darts--) {
    uint64_t x = rng.next() >> 16;
    uint64_t y = rng.next() >> 16;
    inside += x * x + y * y < (1ull << 32);
  }
  atomicAdd(hits, inside);
}
