kernel void keep_positive(global const int* in, global int* out, global int* count, int n) {
  local int part[BLOCK];
  int t = get_local_id(0), written = 0;
  for (int base = 0; base < n; base += BLOCK) {
    int v = base + t < n ? in[base + t] : 0;
    int slot = written + warp_scan(v > 0, part) - 1;
    for (int w = 0; w < BLOCK / 32; w++) {
      if (w < t / 32) slot += part[w * 32 + 31];
      written += part[w * 32 + 31];
    }
    if (v > 0) out[slot] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) *count = written;
}
