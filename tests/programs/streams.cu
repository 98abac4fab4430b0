// Streams and events, used rightly and wrongly: one case for each first argument.
#include <stdio.h>

#include <thread>
#define WHEN(name) if (!strcmp(argv[1], name))

__managed__ volatile int managed_flag;
__managed__ int counts[3] = {1, 2, 3};

__global__ void wait_for(volatile int* flag) { while (!*flag) {} }
__global__ void wait_for_variable() { while (!managed_flag) {} }
__global__ void linger() { while (clock64()) {} }
__global__ void set(volatile int* x, int value) { *x = value; }
__global__ void add(int* x, int value) { atomicAdd(x, value); }
__global__ void append(int* x, int digit) { *x = *x * 10 + digit; }
__global__ void greet(int number) { printf("%d ", number); }

static void say(cudaError_t error) { printf("%s ", cudaGetErrorName(error) + strlen("cuda")); }

static int *flag, *pinned, *device;
static cudaStream_t first, second, apart;
static cudaEvent_t start, stop;

static void release() { *(volatile int*)flag = 1; }
static void block(cudaStream_t stream) {
  cudaDeviceSynchronize();
  *flag = 0;
  wait_for<<<1, 1, 0, stream>>>(flag);
}

// Whether work in one stream waits for a kernel in another.
static void held_up(cudaStream_t blocked, cudaStream_t other, bool is_expected) {
  block(blocked);
  add<<<1, 1, 0, other>>>(device, 1);
  if (!is_expected) cudaStreamSynchronize(other);
  say(cudaStreamQuery(other)), release();
}

static void CUDART_CB append_on_host(void* x) { *(int*)x = *(int*)x * 10 + 2; }

int main(int argc, char** argv) {
  int value = 7, one = 1;
  float milliseconds = -1;
  cudaHostAlloc(&flag, sizeof(int), cudaHostAllocMapped);
  cudaMallocHost(&pinned, 2 * sizeof(int));
  cudaMalloc(&device, 2 * sizeof(int));
  cudaMemset(device, 0, 2 * sizeof(int));
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
  cudaEventCreate(&start), cudaEventCreate(&stop);
  cudaDeviceSynchronize();
  *pinned = 0;

  WHEN("queries") {
    say(cudaEventQuery(stop));
    block(0), cudaEventRecord(stop);
    say(cudaStreamQuery(0)), say(cudaEventQuery(stop)), say(cudaGetLastError());
    say(cudaStreamQuery(apart)), release();
    while (cudaEventQuery(stop) == cudaErrorNotReady) {}
    say(cudaStreamQuery(0));
  }
  WHEN("rules") {
    held_up(0, first, true), held_up(first, 0, true), held_up(cudaStreamPerThread, 0, true);
    held_up(0, apart, false), held_up(apart, 0, false), held_up(first, second, false);
    held_up(first, cudaStreamPerThread, false);
    block(first), cudaEventRecord(stop, first), cudaStreamWaitEvent(apart, stop);
    cudaEventRecord(stop, second), say(cudaEventSynchronize(stop)), say(cudaStreamQuery(apart));
    release();
  }
  WHEN("per thread") held_up(0, first, false), held_up(0, cudaStreamLegacy, true);
  WHEN("calls that do not wait") {
    int* more;
    block(0);
    cudaMallocAsync(&more, sizeof(int), 0);
    cudaMemset(device, 1, sizeof(int));
    cudaMemcpy(device + 1, device, sizeof(int), cudaMemcpyDeviceToDevice);
    cudaMemcpyAsync(more, &value, sizeof(int), cudaMemcpyHostToDevice), value = 0;
    cudaMemcpyAsync(pinned, more, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFreeAsync(more, 0), cudaMalloc(&more, sizeof(int)), greet<<<1, 1>>>(1);
    say(cudaStreamQuery(0)), release();
    cudaMemcpyAsync(&value, device + 1, sizeof(int), cudaMemcpyDeviceToHost);
    printf("%d %x ", *pinned, value);
  }
  WHEN("flags") {
    wait_for<<<1, 1, 0, first>>>(device);
    cudaMemcpyAsync(device, &one, sizeof(int), cudaMemcpyHostToDevice, second);
    wait_for<<<1, 1, 0, first>>>(device + 1), set<<<1, 1, 0, second>>>(device + 1, 1);
    wait_for_variable<<<1, 1, 0, first>>>(), managed_flag = 1;
    say(cudaDeviceSynchronize());
  }
  WHEN("a long kernel") {
    linger<<<1, 1, 0, first>>>(), set<<<1, 1, 0, second>>>(pinned, 1);
    say(cudaStreamSynchronize(second)), say(cudaStreamQuery(first));
    _Exit(0);
  }
  WHEN("variables") {
    int* both[] = {&counts[0], counts + 2};
    add<<<1, 1>>>(both[1], counts[1]), cudaDeviceSynchronize();
    *both[0] += argc > 1 ? counts[2] : counts[1];
    cudaMemcpyFromSymbol(&value, counts, sizeof value);
    printf("%d %d ", value, int((char*)&counts[2] - (char*)both[0]));
  }
  WHEN("host functions") {
    block(first);
    append<<<1, 1, 0, first>>>(pinned, 1), cudaLaunchHostFunc(first, append_on_host, pinned);
    append<<<1, 1, 0, first>>>(pinned, 3);
    cudaStreamAddCallback(first, [](cudaStream_t, cudaError_t e, void*) { say(e); }, nullptr, 0);
    printf("queued "), cudaStreamDestroy(first), release(), cudaDeviceSynchronize();
    printf("%d ", *pinned);
  }
  WHEN("threads") {
    block(apart);
    std::thread waiting([] { say(cudaStreamSynchronize(apart)); });
    auto count = [] {
      for (int i = 0; i < 300; i++) {
        add<<<1, 1, 0, cudaStreamPerThread>>>(device, 1);
        if (i % 3 == 0) cudaStreamSynchronize(cudaStreamPerThread);
      }
    };
    std::thread other(count);
    count(), other.join();
    cudaMemcpy(&value, device, sizeof(int), cudaMemcpyDeviceToHost);
    printf("%d ", value), release(), waiting.join();
  }
  WHEN("output") {
    for (int i = 0; i < 4; i++) greet<<<1, 1, 0, i % 2 ? first : apart>>>(i);
    printf("host ");
  }
  WHEN("polled time") {
    block(0), cudaEventRecord(start), cudaEventRecord(stop), release();
    while (cudaEventElapsedTime(&milliseconds, start, stop) == cudaErrorNotReady) {}
    printf("%d ", milliseconds >= 0);
  }
  WHEN("early time") {
    cudaEventRecord(start), block(0);
    cudaEventRecord(stop);  // The end.
    say(cudaEventElapsedTime(&milliseconds, start, stop)), release();  // Too early.
  }
  WHEN("call in a host function") {
    cudaLaunchHostFunc(0, [](void*) { say(cudaStreamSynchronize(0)); }, nullptr);
  }
  WHEN("dead handles") {
    add<<<1, 1, 0, first>>>(device, 1);
    cudaStreamDestroy(first), cudaEventDestroy(stop);  // Destroyed.
    add<<<1, 1, 0, first>>>(device, 1), say(cudaGetLastError());  // Used.
    say(cudaMemsetAsync(device, 0, 4, first));
    say(cudaStreamSynchronize(first));
    say(cudaStreamWaitEvent(second, stop));
    auto destroy = cudaStreamDestroy;
    say(destroy(first));
    say(cudaEventRecord(start, (cudaStream_t)argv));
    say(cudaStreamDestroy(0));
    say(cudaStreamAttachMemAsync(first, counts));
  }
  WHEN("other memory") {
    int own[4];
    say(cudaMemPrefetchAsync(device, 4, {cudaMemLocationTypeHost}, 0));
    say(cudaMemAdvise(own, 4, cudaMemAdviseSetReadMostly, {cudaMemLocationTypeHost}));
    say(cudaStreamAttachMemAsync(first, pinned));
    say(cudaMemPrefetchAsync(counts, 4, {cudaMemLocationTypeDevice, 1}, 0));
    say(cudaMemPrefetchAsync(counts, 4, {cudaMemLocationTypeDevice, 0}, 0));
    cudaHostRegister(own, sizeof own, 0), say(cudaHostRegister(own + 1, 4, 0));
    cudaHostUnregister(own), say(cudaHostUnregister(own));
  }
  WHEN("never waits") return block(first), 0;
  cudaDeviceSynchronize();
}
