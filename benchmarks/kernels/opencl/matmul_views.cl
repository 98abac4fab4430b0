#define T 8

kernel void matmul(global float* A, global float* B, global float* C, int M, int N, int K) {
  local float a[2][T][T], b[2][T][T];
  const int r = get_local_id(1), c = get_local_id(0);
  const int row = get_global_id(1), col = get_global_id(0);
  float sum = 0.f;
  for (int k0 = 0, turn = 0; k0 < K; k0 += T, turn ^= 1) {
    a[turn][r][c] = row < M && k0 + c < K ? A[row * K + k0 + c] : 0.f;
    b[turn][r][c] = k0 + r < K && col < N ? B[(k0 + r) * N + col] : 0.f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < T; k++) sum += a[turn][r][k] * b[turn][k][c];
  }
  if (row < M && col < N) C[row * N + col] = sum;
}
