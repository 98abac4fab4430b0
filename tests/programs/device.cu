// What a program may ask of its device. Each row of its output is a name and some values.
#include <cmath>
#include <cstdio>
#include <new>

struct Box {
  int value;
  __device__ Box(int start) : value(start * 2) {}
};

__global__ void plain() {}
__global__ void __launch_bounds__(100) bounded() {}

__global__ void staged(int* out, int count) {
  __shared__ __align__(8) char room[1024];
  extern __shared__ int sized[];
#ifdef __CUDA_ARCH__
  sized[count - 1] = (new (room) Box(__CUDA_ARCH__))->value;
#endif
  *out = sized[count - 1] / 2;
}

__host__ __device__ void compute(float* x) {
  x[0] = powf(x[0], 2), x[1] = std::pow(x[1], 2.0f), x[2] = std::pow(x[2], 2), x[3] *= 2;
}
__global__ void on_device(float* x) { compute(x); }

int attribute(cudaDeviceAttr which) {
  int value = -1;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

void properties() {
  int count = 0;
  if (cudaGetDeviceCount(&count)) goto finish;
  cudaDeviceProp gpu;
  cudaGetDeviceProperties(&gpu, 0);
  printf("name: %s\n", gpu.name);
  printf("gpu: %d %d %d %zu %zu %zu\n", gpu.major, gpu.minor, gpu.multiProcessorCount,
         gpu.sharedMemPerBlock, gpu.sharedMemPerBlockOptin, gpu.totalGlobalMem);
  printf("attributes: %d %d %d\n", attribute(cudaDevAttrMultiProcessorCount),
         attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), attribute(cudaDevAttrMaxGridDimY));
  printf("gigabytes a second: %.0f\n",
         2e-6 * attribute(cudaDevAttrMemoryClockRate) * gpu.memoryBusWidth / 8);
  printf("no such device: %d\n", cudaGetDeviceProperties(&gpu, 1));
finish:
  cudaGetLastError();
}

void memory() {
  size_t before, after, again, total;
  void* block;
  cudaMemGetInfo(&before, &total);
  cudaMalloc(&block, 16 << 20);
  cudaMemGetInfo(&after, &total);
  cudaFree(block);
  cudaMemGetInfo(&again, &total);
  printf("memory: %zu %d %zu %d\n", total, before <= total, (before - after) >> 20, again == before);
  printf("too much: %d", cudaMalloc(&block, total + 1));
  printf(" %d\n", cudaMalloc(&block, size_t(-4)));
  cudaGetLastError();
}

void settings() {
  size_t first, set, reset;
  unsigned flags;
  cudaDeviceGetLimit(&first, cudaLimitStackSize);
  cudaDeviceSetLimit(cudaLimitStackSize, 4096);
  cudaDeviceGetLimit(&set, cudaLimitStackSize);
  cudaSetDeviceFlags(cudaDeviceBlockingSync);
  cudaGetDeviceFlags(&flags);
  cudaDeviceReset();
  cudaDeviceGetLimit(&reset, cudaLimitStackSize);
  printf("settings: %zu %zu %zu %u\n", first, set, reset, flags & cudaDeviceScheduleMask);
}

void occupancy() {
  int blocks[3], grid[2], block[2];
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, plain, 256, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks + 1, staged, 32, 32 << 10);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks + 2, bounded, 128, 0);
  cudaOccupancyMaxPotentialBlockSize(grid, block, plain);
  cudaOccupancyMaxPotentialBlockSize(grid + 1, block + 1, bounded);
  printf("occupancy: %d %d %d\n", blocks[0], blocks[1], blocks[2]);
  printf("best: %d %d %d %d\n", grid[0], block[0], grid[1], block[1]);
}

// A macro, since each line warns only once.
#define LAUNCHED(out, bytes) (staged<<<1, 1, (bytes)>>>(out, (bytes) / 4), cudaGetLastError())

void shared_memory() {
  const auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  const int most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - 1024;
  int *out, architecture;
  cudaMalloc(&out, sizeof(int));
  printf("shared: %d", LAUNCHED(out, 47 << 10));
  printf(" %d", LAUNCHED(out, 48 << 10));
  printf(" %d", LAUNCHED(out, -4));
  printf(" %d", LAUNCHED(out, most + 4));
  printf(" %d", cudaFuncSetAttribute(staged, limit, most + 1));
  printf(" %d", cudaFuncSetAttribute(staged, limit, -8));
  cudaGetLastError();
  printf(" %d", cudaFuncSetAttribute(staged, limit, most));
  printf(" %d\n", LAUNCHED(out, most));
  cudaMemcpy(&architecture, out, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFuncAttributes function;
  cudaFuncGetAttributes(&function, staged);
  printf("function: %d %d %zu %d\n", architecture, function.binaryVersion, function.sharedSizeBytes,
         function.maxDynamicSharedSizeBytes);
}

void arithmetic() {
  float x[] = {-3, -3, -3, 1e-40f}, y[4], *copy;
  cudaMalloc(&copy, sizeof x);
  cudaMemcpy(copy, x, sizeof x, cudaMemcpyHostToDevice);
  on_device<<<1, 1>>>(copy);
  cudaMemcpy(y, copy, sizeof x, cudaMemcpyDeviceToHost);
  compute(x);
  printf("host: %d %d %g %d\n", x[0] != x[0], x[1] != x[1], x[2], x[3] > 0);
  printf("device: %d %d %g %d\n", y[0] != y[0], y[1] != y[1], y[2], y[3] > 0);
}

int main() {
  properties();
  memory();
  settings();
  occupancy();
  shared_memory();
  arithmetic();
}
