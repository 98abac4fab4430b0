// `out` counts the finished blocks, until the last one puts the sum there.
kernel void total(global const int* in, global volatile int* sums, global int* out, int n) {
  local int part[BLOCK], last;
  int t = get_local_id(0), i = get_global_id(0), blocks = get_num_groups(0);
  int sum = int_total(i < n ? in[i] : 0, part, BLOCK);
  if (t == 0) {
    sums[get_group_id(0)] = sum;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    last = atomic_inc(out) == blocks - 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (last) {
    sum = 0;
    for (int b = t; b < blocks; b += BLOCK) sum += sums[b];
    sum = int_total(sum, part, BLOCK);
    if (t == 0) *out = sum;
  }
}
