kernel void keep_positive(global const int* in, global int* out, global int* count, int n) {
  local int part[BLOCK], starts[32];
  int i = get_global_id(0), t = get_local_id(0), keep = i < n && in[i] > 0;
  int rank = warp_scan(keep, part);
  if (t % 32 == 31) starts[t / 32] = atomic_add(count, rank);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (keep) out[starts[t / 32] + rank - 1] = in[i];
}
