// Right programs, in which work overlaps. Each function checks its result.
#include <pthread.h>

#include <algorithm>
#include <numeric>

constexpr int N = 1024, BYTES = N * sizeof(int), PART = N / 4;
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;

__global__ void increment(int* x) { x[blockIdx.x * blockDim.x + threadIdx.x]++; }
__global__ void twice(const int* x, int* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
__global__ void count(int* bins) { atomicAdd(bins + threadIdx.x % 4, 1); }
__global__ void every_other(int* x) { x[2 * threadIdx.x] = 1; }
__global__ void fill_from(int* x, const int* start) { x[*start + threadIdx.x] = 1; }
__global__ void append(int* list, int* length) { list[atomicAdd(length, 1)] = 1; }
__global__ void publish(int* data, volatile int* flag) {
  *data = 42;
  __threadfence_system();
  *flag = 1;
}
__global__ void await(const int* data, volatile int* flag, int* out) {
  while (!*flag) {}
  __threadfence_system();
  *out = *data;
}

int *d, *d2, *h, *h2, *m, plain[N];
cudaStream_t s[4], apart;
cudaEvent_t events[2];

void chunks() {
  for (int i = 0; i < 4; i++) {
    for (int j = 0; j < PART; j++) h[i * PART + j] = i;
    cudaMemcpyAsync(d + i * PART, h + i * PART, BYTES / 4, UP, s[i]);
    increment<<<PART / 64, 64, 0, s[i]>>>(d + i * PART);
    cudaMemcpyAsync(h + i * PART, d + i * PART, BYTES / 4, DOWN, s[i]);
  }
  for (int i = 0; i < 4; i++) {
    cudaStreamSynchronize(s[i]);
    assert(std::accumulate(h + i * PART, h + (i + 1) * PART, 0) == PART * (i + 1));
  }
}
void double_buffering() {
  int* buffers[] = {h, h2};
  for (int i = 0; i < 8; i++) {
    if (i >= 2) cudaEventSynchronize(events[i % 2]);
    std::fill(buffers[i % 2], buffers[i % 2] + 32, i);
    cudaMemcpyAsync(d + i % 2 * 32, buffers[i % 2], 128, UP, s[i % 2]);
    cudaEventRecord(events[i % 2], s[i % 2]);
    twice<<<1, 32, 0, s[i % 2]>>>(d + i % 2 * 32, m + 32 * i);
  }
  cudaDeviceSynchronize();
  assert(m[32 * 7] == 14);
}
void only_reads() {
  twice<<<1, 32, 0, s[0]>>>(m, d);
  twice<<<1, 32, 0, s[1]>>>(m, d2);
  cudaMemcpyAsync(h, m, BYTES, cudaMemcpyDefault, s[2]);
  assert(m[0] == 0);
}
void only_atomics() {
  count<<<1, 32, 0, s[0]>>>(m);
  count<<<1, 32, 0, s[1]>>>(m);
  cudaDeviceSynchronize();
  assert(m[0] == 16);
}
void other_bytes() {
  every_other<<<1, 32>>>(m);
  for (int i = 0; i < 32; i++) m[2 * i + 1] = 2;
  cudaMemset2DAsync(d, 64, 0, 32, 8, s[0]);
  cudaMemset2DAsync(d + 8, 64, 1, 32, 8, s[1]);
  cudaDeviceSynchronize();
  assert(std::accumulate(m, m + 64, 0) == 96);
}
void a_long_loop_meanwhile() {
  increment<<<1, 32>>>(m);
  int *own = plain, rounds = 0;
  for (*own = 0; rounds < 1 << 20 && *own >= 0; rounds++) ++*own;
  assert(*own == 1 << 20);
}
void data_decides() {
  for (int i = 0; i < 6; i++) {
    m[0] = 32 * (i + 1);
    fill_from<<<1, 32>>>(m, m);
    if (i < 5) m[32 * 6] = 5;  // Where a later launch writes.
    cudaDeviceSynchronize();
  }
  append<<<1, 32, 0, s[0]>>>(d, m + 1);
  append<<<1, 32, 0, s[1]>>>(d, m + 1);
  cudaDeviceSynchronize();
  assert(m[32 * 6] == 1 && m[1] == 64);
}
void pageable() {
  plain[0] = 3;
  cudaMemcpyAsync(d, plain, BYTES, UP, s[0]);
  plain[0] = 4;
  cudaMemcpyAsync(plain + 1, d, 4, DOWN, s[0]);
  assert(plain[1] == 3);
}
void registered() {
  int* own = (int*)calloc(N, sizeof(int));
  cudaHostRegister(own, BYTES, cudaHostRegisterDefault);
  own[0] = 3;
  cudaMemcpyAsync(d, own, 4, UP, s[0]);
  cudaMemcpyAsync(own + 1, d, 4, DOWN, s[0]);
  own[2] = own[0];
  cudaHostUnregister(own);
  assert(own[1] == 3);
  free(own);
}
void queries() {
  increment<<<1, 32, 0, s[0]>>>(m);
  while (cudaStreamQuery(s[0]) == cudaErrorNotReady) {}
  assert(m[0] == 1);
  increment<<<1, 32, 0, apart>>>(m);
  cudaEventRecord(events[0], apart);
  while (cudaEventQuery(events[0]) != cudaSuccess) {}
  assert(m[0] == 2);
}
void implicit_waits() {
  increment<<<1, 32, 0, s[0]>>>(m);
  increment<<<1, 32>>>(m);
  increment<<<1, 32, 0, s[1]>>>(m);
  cudaMemcpy(plain, d, 4, DOWN);
  assert(m[0] == 3);
  int* brief;
  cudaMalloc(&brief, 4);
  increment<<<1, 32, 0, apart>>>(m);
  cudaFree(brief);
  assert(m[0] == 4);
  increment<<<1, 32, 0, s[0]>>>(m);
  cudaMemPrefetchAsync(m, BYTES, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0);
  increment<<<1, 32, 0, s[1]>>>(m);
  cudaMemset(m, 0, 4);
  assert(m[0] == 0);
  cudaMemset(h, 0, 4);
  assert(h[0] == 0);
  cudaMemcpy(m, plain, 4, UP);
  m[0] = 1;
  cudaMemcpy(d, m, 4, cudaMemcpyDefault);
  m[0] = 2;
  cudaMemcpy(d, h, 4, UP);
  h[0] = 2;
}
void a_chain_of_events() {
  increment<<<1, 32, 0, s[0]>>>(m);
  cudaEventRecord(events[0], s[0]);
  cudaStreamWaitEvent(apart, events[0]);
  cudaEventRecord(events[0], apart);
  cudaStreamWaitEvent(s[1], events[0]);
  increment<<<1, 32, 0, s[1]>>>(m);
  cudaStreamSynchronize(s[1]);
  assert(m[0] == 2);
}
void the_kernel_sets_a_flag() {
  publish<<<1, 1, 0, s[0]>>>(m, h);
  while (!*(volatile int*)h) {}
  assert(m[0] == 42);
}
void the_host_sets_a_flag() {
  await<<<1, 1, 0, s[0]>>>(m, h, h2);
  m[0] = 42;
  __atomic_store_n(h, 1, __ATOMIC_RELEASE);
  cudaStreamSynchronize(s[0]);
  assert(h2[0] == 42);
}
void a_copy_sets_a_flag() {
  h[0] = 1;
  await<<<1, 1, 0, s[0]>>>(d2, d, h2);
  cudaMemcpyAsync(d2, h, 4, UP, s[1]);
  cudaMemcpyAsync(d, h, 4, UP, s[1]);
  cudaDeviceSynchronize();
  assert(h2[0] == 1);
}
void host_functions() {
  static int has_run;
  cudaLaunchHostFunc(s[0], [](void*) { h[0] = 4; }, nullptr);
  twice<<<1, 1, 0, s[0]>>>(h, h2);
  cudaLaunchHostFunc(s[0], [](void*) { __atomic_store_n(&has_run, ++h2[0], __ATOMIC_RELEASE); }, 0);
  while (!__atomic_load_n(&has_run, __ATOMIC_ACQUIRE)) {}
  assert(h2[0] == 9);
}
void threads() {
  auto work = [](void* number) -> void* {
    const size_t i = size_t(number);
    for (int round = 0; round < 5; round++) {
      for (int j = 0; j < 32; j++) m[32 * i + j]++;
      increment<<<1, 32, 0, s[i]>>>(m + 32 * i);
      cudaStreamSynchronize(s[i]);
    }
    return nullptr;
  };
  pthread_t all[4];
  for (size_t i = 0; i < 4; i++) pthread_create(all + i, nullptr, work, (void*)i);
  for (pthread_t each : all) pthread_join(each, nullptr);
  assert(std::accumulate(m, m + N, 0) == 1280);
}
void memory_in_stream_order() {
  for (int i = 0; i < 4; i++) {
    int* brief;
    cudaMallocAsync(&brief, 128, s[i]);
    cudaMemsetAsync(brief, 0, 128, s[i]);
    increment<<<1, 32, 0, s[i]>>>(brief);
    cudaMemcpyAsync(h + i, brief, 4, DOWN, s[i]);
    cudaFreeAsync(brief, s[i]);
  }
  cudaDeviceSynchronize();
  assert(h[3] == 1);
}

int main() {
  cudaMalloc(&d, BYTES), cudaMalloc(&d2, BYTES), cudaMallocManaged(&m, BYTES);
  cudaMallocHost(&h, BYTES), cudaMallocHost(&h2, BYTES);
  for (cudaStream_t& each : s) cudaStreamCreate(&each);
  cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
  for (cudaEvent_t& each : events) cudaEventCreate(&each);
  for (auto run : {chunks, double_buffering, only_reads, only_atomics, other_bytes, data_decides,
                   pageable, queries, implicit_waits, a_chain_of_events, the_kernel_sets_a_flag,
                   the_host_sets_a_flag, a_copy_sets_a_flag, host_functions, threads, registered,
                   a_long_loop_meanwhile, memory_in_stream_order}) {
    for (int* each : {d, d2, h, h2, m}) cudaMemset(each, 0, BYTES);
    cudaDeviceSynchronize();
    run();
    cudaDeviceSynchronize();
  }
  puts("all right");
}
