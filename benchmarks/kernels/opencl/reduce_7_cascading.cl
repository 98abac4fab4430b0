kernel void reduce(global const T* in, global T* sums, uint n, local T* part) {
  T mine = 0;
  uint i = 2 * THREADS * get_group_id(0) + get_local_id(0);
  for (; i < n; i += 2 * THREADS * get_num_groups(0)) {
    mine += in[i];
    if (i + THREADS < n) mine += in[i + THREADS];
  }
  mine = int_total(mine, part, THREADS);
  if (get_local_id(0) == 0) sums[get_group_id(0)] = mine;
}
