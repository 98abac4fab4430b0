// What programs do after a kernel's fault: one way for each first argument.
#include <assert.h>
#include <stdio.h>
#define WHEN(name) if (!strcmp(argv[1], name))
#define CHECK(call) \
  if (const cudaError_t error = (call)) printf("gave up: %s", cudaGetErrorName(error)), exit(3)

__device__ int total = 5;

__global__ void insist(int value) { assert(value > 0); }
__global__ void store(int* x, int byte) { *(int*)((char*)x + byte) = 1; }
__global__ void trap() { __trap(); }
__global__ void add() { total++; }
__global__ void wait_for(volatile int* flag) { while (!*flag) {} }
__global__ void race(int* x) {
  __shared__ int last;
  last = threadIdx.x;
  x[threadIdx.x] = last;
}

static void say(cudaError_t error) { printf("%s ", cudaGetErrorName(error) + strlen("cuda")); }
static cudaError_t finish() { return cudaDeviceSynchronize(); }
static int* fresh() {
  int* x;
  cudaMalloc(&x, 256), cudaMemset(x, 0, 256);
  return x;
}

int main(int argc, char** argv) {
  int value = 0, *x = fresh();
  WHEN("each kind") {
    insist<<<1, 1>>>(0), say(cudaGetLastError()), say(cudaDeviceSynchronize());
    say(cudaGetLastError()), say(cudaGetLastError()), say(cudaMalloc(&x, 4));
    add<<<1, 1>>>(), say(cudaPeekAtLastError());
    say(cudaDeviceReset()), say(cudaGetLastError()), puts("");
    store<<<1, 1>>>(x = fresh(), 4096);
    say(cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost)), cudaDeviceReset();
    store<<<1, 1>>>(fresh(), 2), say(cudaStreamSynchronize(0)), cudaDeviceReset();
    add<<<1, 1>>>(), trap<<<1, 1>>>(), say(finish()), cudaDeviceReset();
    add<<<1, 1>>>(), say(cudaMemcpyFromSymbol(&value, total, sizeof value));
    return printf("%d", value), 0;
  }
  WHEN("asks later") {
    insist<<<1, 1>>>(0), cudaDeviceSynchronize();
    return say(cudaGetLastError()), 0;
  }
  WHEN("beside a waiting kernel") {
    cudaStream_t one, other;
    cudaStreamCreate(&one), cudaStreamCreate(&other);
    wait_for<<<1, 1, 0, one>>>(x), insist<<<1, 1, 0, other>>>(0);
    cudaLaunchHostFunc(other, [](void*) { puts("not called"); }, nullptr);
    cudaStreamAddCallback(other, [](cudaStream_t, cudaError_t e, void*) { say(e); }, nullptr, 0);
    return say(cudaDeviceSynchronize()), 0;
  }
  WHEN("gives up") {
    insist<<<1, 1>>>(0);
    CHECK(finish());
    return 0;
  }
  WHEN("race") return race<<<1, 64>>>(x), say(cudaDeviceSynchronize()), 0;
  WHEN("waits for success") {
    insist<<<1, 1>>>(0);
    while (cudaStreamQuery(0) != cudaSuccess) {}
    return 0;
  }
  WHEN("waits for a flag") {
    cudaMallocHost(&x, sizeof(int)), *x = 0;
    insist<<<1, 1>>>(0);
    while (!*(volatile int*)x) {}
    return 0;
  }
  WHEN("loops") {
    while (!value) insist<<<1, 1>>>(0), cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);
    CHECK(cudaFree(x));
    return 0;
  }

  cudaError_t status = cudaSetDevice(0);
  if (status) return 1;
  insist<<<1, 1>>>(0), printf("launched");
  WHEN("drops it") [] { return cudaDeviceSynchronize(); }();
  WHEN("stores it") status = cudaDeviceSynchronize();
  WHEN("polls") while (cudaStreamQuery(0) == cudaErrorNotReady) {}
  WHEN("resets") cudaDeviceReset();
  WHEN("never waits") return 0;
  puts("a wrong result");
}
