// tree_sum.cu line for line. Its template and its dynamic shared memory need more than macros.
void add_up(local float* part, int t) {
  for (int reach = get_local_size(0) / 2; reach > 0; reach >>= 1) {
    if (t < reach) part[t] += part[t + reach];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

kernel void tree_sum(int n, global const float* x, global float* sums, local float* part) {
  int t = get_local_id(0), i = get_global_id(0);
  part[t] = i < n ? x[i] : 0.f;
  barrier(CLK_LOCAL_MEM_FENCE);
  add_up(part, t);
  if (t == 0) sums[get_group_id(0)] = part[0];
}
