float block_sum(float v, local float* part) {
  barrier(CLK_LOCAL_MEM_FENCE);
  float_total(v, part, 32);
  v = 0;
  for (int w = 0; w < BLOCK / 32; w++) v += part[w * 32];
  return v;
}

kernel void layer_norm(global float* out, global const float* inp, global const float* gain,
                       global const float* shift, int C, float eps) {
  local float part[BLOCK];
  int t = get_local_id(0), row = get_group_id(0), count = 0;
  float mine[8], sum = 0.f, squares = 0.f;
  for (int c = t; c < C; c += BLOCK) sum += mine[count++] = inp[row * C + c];
  float mean = block_sum(sum, part) / C;
  for (int k = 0; k < count; k++) squares += (mine[k] - mean) * (mine[k] - mean);
  float rstd = rsqrt(block_sum(squares, part) / C + eps);
  for (int k = 0; k < count; k++) {
    int c = t + k * BLOCK;
    out[row * C + c] = (mine[k] - mean) * rstd * gain[c] + shift[c];
  }
}
