kernel void total(global const int* in, global int* out, int n) {
  local int part[BLOCK];
  int i = get_global_id(0), v = int_total(i < n ? in[i] : 0, part, 16);
  if (get_local_id(0) % 16 == 0) atomic_add(out, v);
}
