// One pass. A tile publishes its own sum at once, and its prefix when it knows it.
typedef unsigned long long u64;
enum Status : unsigned { EMPTY, SUM, PREFIX };
constexpr int THREADS = 64, ITEMS = 4;

__device__ void publish(u64* slot, Status status, int value) {
  atomicExch(slot, (u64)status << 32 | (unsigned)value);
}

__device__ int look_back(u64* tiles, int tile) {
  int prefix = 0;
  while (--tile >= 0) {
    u64 word;
    do word = atomicAdd(&tiles[tile], 0ull); while (word >> 32 == EMPTY);
    prefix += (int)word;
    if (word >> 32 == PREFIX) break;
  }
  return prefix;
}

__global__ void scan(const int* x, int* y, u64* tiles, int* ticket, int n) {
  __shared__ int sums[THREADS], tile, prefix;
  const int t = threadIdx.x;
  if (t == 0) tile = atomicAdd(ticket, 1);
  __syncthreads();

  const int first = (tile * THREADS + t) * ITEMS;
  int items[ITEMS], sum = 0;
  for (int k = 0; k < ITEMS; k++) items[k] = sum += first + k < n ? x[first + k] : 0;
  sums[t] = sum;
  for (int reach = 1; reach < THREADS; reach *= 2) {
    __syncthreads();
    int before = t >= reach ? sums[t - reach] : 0;
    __syncthreads();
    sums[t] += before;
  }
  if (t == THREADS - 1) {
    publish(&tiles[tile], SUM, sums[t]);
    prefix = look_back(tiles, tile);
    publish(&tiles[tile], PREFIX, prefix + sums[t]);
  }
  __syncthreads();
  for (int k = 0; k < ITEMS; k++)
    if (first + k < n) y[first + k] = prefix + sums[t] - sum + items[k];
}
