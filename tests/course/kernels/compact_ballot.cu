// Keeps the positive values, in any order, with one atomic for each warp.
__global__ void keep_positive(const int* in, int* out, int* count, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
  bool keep = i < n && in[i] > 0;
  unsigned keepers = __ballot_sync(0xffffffff, keep);
  if (!keep) return;
  int leader = __ffs(keepers) - 1, start = 0;
  if (lane == leader) start = atomicAdd(count, __popc(keepers));
  start = __shfl_sync(keepers, start, leader);
  out[start + __popc(keepers & ((1u << lane) - 1))] = in[i];
}
