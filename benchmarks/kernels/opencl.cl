// The CUDA kernels beside this file, line for line.
#define TILE 16

kernel void nothing(global float* unused) {}

kernel void saxpy(int n, float a, global const float* x, global float* y) {
  int i = get_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}

kernel void naive_matmul(int n, global const float* a, global const float* b, global float* c) {
  int row = get_global_id(1);
  int col = get_global_id(0);
  if (row >= n || col >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}

kernel void tiled_matmul(int n, global const float* a, global const float* b, global float* c) {
  local float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int x = get_local_id(0), y = get_local_id(1);
  int row = get_group_id(1) * TILE + y, col = get_group_id(0) * TILE + x;
  float sum = 0;
  for (int tile = 0; tile < n / TILE; tile++) {
    a_tile[y][x] = a[row * n + tile * TILE + x];
    b_tile[y][x] = b[(tile * TILE + y) * n + col];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + col] = sum;
}

void fold(local float* part, int t) {
  for (int reach = get_local_size(0) / 2; reach > 0; reach >>= 1) {
    if (t < reach) part[t] += part[t + reach];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

kernel void tree_sum(int n, global const float* x, global float* sums, local float* part) {
  int t = get_local_id(0), i = get_global_id(0);
  part[t] = i < n ? x[i] : 0.f;
  barrier(CLK_LOCAL_MEM_FENCE);
  fold(part, t);
  if (t == 0) sums[get_group_id(0)] = part[0];
}
