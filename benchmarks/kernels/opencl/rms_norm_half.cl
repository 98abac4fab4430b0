kernel void rms_norm(global half* out, global const half* x, global const half* weight, int size,
                     float eps) {
  local float part[BLOCK];
  int t = get_local_id(0), first = get_group_id(0) * size;
  float squares = 0.0f;
  for (int i = t; i < size; i += 32) {
    float v = vload_half(first + i, x);
    squares += v * v;
  }
  float scale = rsqrt(float_total(squares, part, 32) / size + eps);
  for (int i = t; i < size; i += 32)
    vstore_half(vload_half(first + i, x) * scale * vload_half(i, weight), first + i, out);
}
