#define ACROSS_BLOCK(v, OP)                                          \
  scratch[t] = v;                                                    \
  barrier(CLK_LOCAL_MEM_FENCE);                                      \
  for (int reach = BLOCK / 2; reach >= 1; reach /= 2) {              \
    if (t < reach) scratch[t] = OP(scratch[t], scratch[t + reach]);  \
    barrier(CLK_LOCAL_MEM_FENCE);                                    \
  }                                                                  \
  v = scratch[0];                                                    \
  barrier(CLK_LOCAL_MEM_FENCE)
#define ADD(a, b) a + b

kernel void softmax(global const float* logits, global float* probs, int rows, int cols,
                    local float* scratch) {
  int t = get_local_id(0);
  global const float* x = logits + get_group_id(0) * cols;
  global float* y = probs + get_group_id(0) * cols;
  float top = -FLT_MAX, sum = 0.0f;
  for (int c = t; c < cols; c += BLOCK) top = fmax(top, x[c]);
  ACROSS_BLOCK(top, fmax);
  for (int c = t; c < cols; c += BLOCK) sum += y[c] = exp(x[c] - top);
  ACROSS_BLOCK(sum, ADD);
  for (int c = t; c < cols; c += BLOCK) y[c] /= sum;
}
