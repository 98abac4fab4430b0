kernel void scan(global const int* x, global int* y, int n) {
  local int part[BLOCK], totals[32];
  int t = get_local_id(0), i = get_global_id(0);
  int v = warp_scan(i < n ? x[i] : 0, part);
  if (t == 0)
    for (int w = 0, sum = 0; w < BLOCK / 32; sum += part[w++ * 32 + 31]) totals[w] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i < n) y[i] = v + totals[t >> 5];
}
