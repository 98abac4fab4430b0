#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

__global__ void keep_odd(const int* x, int* kept, int* count) {
  int value = x[threadIdx.x];
  if (value % 2) {
    cg::coalesced_group active = cg::coalesced_threads();
    int start;
    if (active.thread_rank() == 0) start = atomicAdd(count, active.size());
    kept[active.shfl(start, 0) + active.thread_rank()] = value;
  }
}

__device__ int sum(cg::thread_group g, int* scratch, int value) {
  int rank = g.thread_rank();
  for (int half = g.size() / 2; half > 0; half /= 2) {
    scratch[rank] = value;
    g.sync();
    if (rank < half) value += scratch[rank + half];
    cg::sync(g);
  }
  return value;
}

__global__ void sums(const int* x, int size, int* of_tiles, int* of_block) {
  __shared__ int scratch[64];
  cg::thread_block block = cg::this_thread_block();
  cg::thread_group tile = cg::tiled_partition(block, size);
  int i = block.thread_rank();
  int total = sum(tile, scratch + i / size * size, x[i]);
  if (tile.thread_rank() == 0) of_tiles[i / size] = total;
  block.sync();
  total = sum(block, scratch, x[i]);
  if (i == 0) *of_block = total;
}

__global__ void ranks(unsigned* out) {
  cg::grid_group grid = cg::this_grid();
  cg::thread_block block = cg::this_thread_block();
  unsigned* row = out + 6 * grid.thread_rank();
  row[0] = grid.size();
  row[1] = grid.block_rank();
  row[2] = block.thread_rank();
  row[3] = block.group_index().y;
  row[4] = block.thread_index().z;
  row[5] = block.num_threads() + block.group_dim().y;
}

__global__ void reverse(const int* x, int* out) {
  __shared__ int first[64], second[32];
  auto block = cg::this_thread_block();
  __pipeline_memcpy_async(&second[threadIdx.x], &x[threadIdx.x], sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  cg::memcpy_async(block, first, x, sizeof first);
  cg::wait(block);
  out[threadIdx.x] = 100 * first[63 - threadIdx.x] + second[31 - threadIdx.x];
}
