struct View {
  float* data;
  int rows, cols, pitch;
  __device__ bool has(int r, int c) const { return r < rows && c < cols; }
  __device__ float get(int r, int c) const { return has(r, c) ? data[r * pitch + c] : 0.f; }
  __device__ View from(int r, int c) const {
    return View{data + r * pitch + c, rows - r, cols - c, pitch};
  }
};

// Two pairs of tiles take turns, so each step needs one barrier.
__global__ void matmul(float* A, float* B, float* C, int M, int N, int K) {
  constexpr int T = 8;
  __shared__ float a[2][T][T], b[2][T][T];
  const int r = threadIdx.y, c = threadIdx.x, top = blockIdx.y * T, left = blockIdx.x * T;
  const View whole_a{A, M, K, K}, whole_b{B, K, N, N};
  float sum = 0.f;
  for (int k0 = 0, turn = 0; k0 < K; k0 += T, turn ^= 1) {
    a[turn][r][c] = whole_a.from(top, k0).get(r, c);
    b[turn][r][c] = whole_b.from(k0, left).get(r, c);
    __syncthreads();
    for (int k = 0; k < T; k++) sum += a[turn][r][k] * b[turn][k][c];
  }
  View out = View{C, M, N, N}.from(top, left);
  if (out.has(r, c)) out.data[r * out.pitch + c] = sum;
}
