kernel void total(global const int* in, global int* out, int n) {
  local int part[BLOCK];
  int v = 0;
  for (int i = get_global_id(0); i < n; i += (int)get_global_size(0)) v += in[i];
  v = int_total(v, part, 32);
  if (get_local_id(0) == 0) {
    for (int w = 1; w < BLOCK / 32; w++) v += part[w * 32];
    atomic_add(out, v);
  }
}
