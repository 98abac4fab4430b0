#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void total(const int* in, int* out, int n) {
  cg::thread_block block = cg::this_thread_block();
  auto tile = cg::tiled_partition<16>(block);
  int i = block.group_index().x * block.size() + block.thread_rank();
  int v = i < n ? in[i] : 0;
  for (int delta = tile.size() / 2; delta > 0; delta /= 2) v += tile.shfl_down(v, delta);
  if (tile.thread_rank() == 0) atomicAdd(out, v);
}
