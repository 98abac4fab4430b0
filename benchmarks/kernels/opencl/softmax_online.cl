// A maximum in x, and in y the sum that goes with it.
static float2 absorb(float2 a, float2 b) {
  float both = fmax(a.x, b.x);
  return (float2)(both, a.y * native_exp(a.x - both) + b.y * native_exp(b.x - both));
}

kernel void softmax(global const float* logits, global float* probs, int rows, int cols) {
  local float2 part[BLOCK];
  int t = get_local_id(0), row = get_global_id(0) / 32, lane = t % 32, end = row < rows ? cols : 0;
  float2 mine = {-1e30f, 0.f};
  for (int c = lane; c < end; c += 32) mine = absorb(mine, (float2)(logits[row * cols + c], 1.f));
  part[t] = mine;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int reach = 16; reach > 0; reach /= 2) {
    if (lane < reach) part[t] = absorb(part[t], part[t + reach]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  mine = part[t - lane];
  for (int c = lane; c < end; c += 32)
    probs[row * cols + c] = native_exp(logits[row * cols + c] - mine.x) / mine.y;
}
