// Each function lacks a wait. The two lines of a race end with the same name.
#include <algorithm>
#include <numeric>

constexpr int N = 1024, BYTES = N * sizeof(int), LARGE = 1 << 20;
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;

__managed__ int total;
__device__ int table[N];
__constant__ int factor;
struct Span { int* data; };

__global__ void fill(int* x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 7; }
__global__ void twice(const int* x, int* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
__global__ void count(int* bins) { atomicAdd(bins + threadIdx.x % 4, 1); }
__global__ void add_up() { atomicAdd(&total, 1); }
__global__ void set_table() { table[threadIdx.x] = 1; }
__global__ void scale(int* x) { x[threadIdx.x] = factor; }
__global__ void fill_span(Span span) { span.data[threadIdx.x] = 1; }
__global__ void clear_ones(int* x) { if (x[threadIdx.x] == 1) x[threadIdx.x] = 0; }
__global__ void search(const int* x) {
  if (x[blockIdx.x * blockDim.x + threadIdx.x] < 0) total = 1;
}

int *own, *d, *d2, *h, *h2, *m, *large, sink, plain[N];
cudaStream_t s1, s2, apart;
cudaEvent_t event, advised;

int sum(const int* x, int n) {
  int found = 0;
  for (int i = 0; i < n; i++) found += x[i];  // helper
  return found;
}

void consume(void*) {
  sink = h[5];  // callback
}

void managed_first() {
  fill<<<LARGE / 256, 256>>>(large);  // first
  printf("%d\n", large[0]);  // first
}
void managed_last() {
  fill<<<LARGE / 256, 256>>>(large);  // last
  sink = large[LARGE - 1];  // last
}
void managed_middle() {
  fill<<<LARGE / 256, 256>>>(large);  // middle
  sink = large[LARGE / 3];  // middle
}
void far_into_a_loop() {
  fill<<<1, 32>>>(large + LARGE - 32);  // far
  for (int i = 0; i < LARGE; i++) sink += large[i];  // far
}
void a_search() {
  large[LARGE / 3] = -1;
  search<<<LARGE / 256, 256>>>(large);  // search
  sink = total;  // search
}
void registered() {
  cudaMemcpyAsync(own, d, BYTES, DOWN, s1);  // registered
  sink = own[1];  // registered
}
void registered_variables() {
  static int kept[N];
  int local[N];
  cudaHostRegister(kept, BYTES, 0), cudaHostRegister(local, BYTES, 0);
  cudaMemcpyAsync(kept, d, BYTES, DOWN, s1);  // static_array
  sink = kept[1];  // static_array
  cudaMemcpyAsync(local, d, BYTES, DOWN, s1);  // local_array
  for (int i = 0; i < N; i++) sink += local[i];  // local_array
  cudaHostUnregister(kept), cudaHostUnregister(local);
}
void managed_loop() {
  fill<<<4, 256>>>(m);  // loop
  for (int i = 0; i < N; i++) sink += m[i];  // loop
}
void managed_in_a_helper() {
  fill<<<4, 256>>>(m);  // helper
  sink = sum(m, N);
}
void managed_input() {
  twice<<<1, 32>>>(m, d);  // input
  m[3] = 1;  // input
}
void managed_variable() {
  add_up<<<1, 32>>>();  // variable
  sink = total;  // variable
}
void managed_in_a_struct() {
  fill_span<<<1, 32>>>({m});  // struct
  sink = m[31];  // struct
}
void data_decides() {
  m[9] = 1;
  clear_ones<<<1, 32>>>(m);  // data
  sink = m[9];  // data
}
void only_the_last_round() {
  for (int i = 0; i < 50; i++) {
    cudaDeviceSynchronize();
    fill<<<1, 32>>>(m + i);  // round
  }
  sink = m[60];  // round
}
void early_read() {
  cudaMemcpyAsync(h, d, BYTES, DOWN, s1);  // early
  sink = h[3];  // early
}
void refill() {
  cudaMemcpyAsync(d, h, BYTES, UP, s1);  // refill
  memset(h + 8, 0, 16);  // refill
}
void by_memcpy() {
  cudaMemcpyAsync(h, d, BYTES, DOWN, s1);  // memcpy
  memcpy(plain, h, BYTES);  // memcpy
}
void by_algorithms() {
  struct Guard { ~Guard() { sink = 0; } } guard;  // With it, calls can unwind.
  cudaMemcpyAsync(h, d, BYTES, DOWN, s1);  // accumulate
  sink = std::accumulate(h, h + N, 0);  // accumulate
  cudaMemcpyAsync(d2, h2, BYTES, UP, s2);  // copy
  std::copy(plain, plain + N, h2);  // copy
}
void as_a_string() {
  cudaMemcpyAsync(h, d, BYTES, DOWN, s1);  // string
  printf("%d%% %s\n", 1, (char*)h);  // string
}
void wrong_stream() {
  cudaMemcpyAsync(h, d, BYTES, DOWN, s1);  // stream
  cudaStreamSynchronize(s2);
  sink = h[0];  // stream
}
void early_event() {
  cudaEventRecord(event, s1);
  cudaMemcpyAsync(h, d, BYTES, DOWN, s1);  // event
  cudaEventSynchronize(event);
  sink = h[0];  // event
}
void ignored_query() {
  cudaMemcpyAsync(h, d, BYTES, DOWN, s1);  // query
  cudaStreamQuery(s1);
  sink = h[0];  // query
}
void two_kernels() {
  fill<<<1, 32, 0, s1>>>(d);  // kernels
  twice<<<1, 32, 0, s2>>>(d, d2);  // kernels
}
void kernel_and_copy() {
  cudaMemcpyAsync(d, h, BYTES, UP, s1);  // upload
  twice<<<1, 32, 0, s2>>>(d, d2);  // upload
}
void two_copies() {
  cudaMemcpyAsync(d, h, BYTES, UP, s1);  // copies
  cudaMemcpyAsync(h2, d + N - 1, 4, DOWN, s2);  // copies
}
void clearing() {
  cudaMemsetAsync(d, 0, 16, s1);  // memset
  count<<<1, 32, 0, s2>>>(d);  // memset
}
void rows() {
  cudaMemcpy2DAsync(d, 64, h, 64, 36, 8, UP, s1);  // rows
  cudaMemset2DAsync(d + 8, 64, 0, 32, 8, s2);  // rows
}
void symbols() {
  set_table<<<1, 32, 0, s1>>>();  // symbol
  cudaMemcpyFromSymbolAsync(h, table, BYTES, 0, DOWN, s2);  // symbol
  scale<<<1, 32, 0, s1>>>(d);  // constant
  cudaMemcpyToSymbolAsync(factor, h2, 4, 0, UP, s2);  // constant
}
void non_blocking() {
  fill<<<1, 32, 0, apart>>>(d);  // apart
  cudaMemcpy(plain, d, BYTES, DOWN);  // apart
}
void stream_waits_too_early() {
  cudaEventRecord(event, s1);
  fill<<<1, 32, 0, s1>>>(d);  // wait
  cudaStreamWaitEvent(s2, event);
  twice<<<1, 32, 0, s2>>>(d, d2);  // wait
}
void host_function() {
  cudaMemcpyAsync(h, d, BYTES, DOWN, s1);  // callback
  cudaLaunchHostFunc(s2, consume, nullptr);
}
void copy_of_the_middle() {
  fill<<<LARGE / 256, 256, 0, s1>>>(large);  // one_copied
  cudaMemcpyAsync(d, large + LARGE / 3, 4, cudaMemcpyDefault, s2);  // one_copied
}

void early_free() {
  int* brief;
  cudaMallocAsync(&brief, BYTES, s1);
  cudaStreamSynchronize(s1);
  cudaMemsetAsync(brief, 0, BYTES, s1);  // free
  cudaFreeAsync(brief, s2);  // free
}

int main() {
  cudaMalloc(&d, BYTES), cudaMalloc(&d2, BYTES);
  cudaMallocHost(&h, BYTES);
  cudaMallocHost(&h2, BYTES);
  cudaMallocManaged(&m, BYTES);
  cudaMallocManaged(&large, LARGE * sizeof(int));
  cudaHostRegister(own = (int*)malloc(BYTES), BYTES, cudaHostRegisterDefault);
  cudaStreamCreate(&s1);
  cudaStreamCreate(&s2);
  cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
  cudaEventCreate(&event), cudaEventCreate(&advised);
  cudaMemset(d, 0, BYTES), cudaMemset(d2, 0, BYTES);
  for (auto run : {managed_first, managed_last, managed_loop, managed_in_a_helper, managed_input,
                   managed_variable, managed_in_a_struct, data_decides, only_the_last_round,
                   managed_middle, far_into_a_loop, a_search, registered, early_read, refill,
                   by_memcpy, by_algorithms, as_a_string, wrong_stream, early_event, ignored_query,
                   two_kernels, kernel_and_copy, two_copies, clearing, rows, symbols, non_blocking,
                   stream_waits_too_early, host_function, copy_of_the_middle, early_free,
                   registered_variables}) {
    cudaDeviceSynchronize();
    run();
  }
  cudaDeviceSynchronize();
}
