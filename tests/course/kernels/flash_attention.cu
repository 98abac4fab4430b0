// One thread for each query. Keys and values pass through shared memory a tile at a time, and the
// softmax is rescaled as it goes, so the scores are never stored whole.
template <int D, int TILE, bool CAUSAL>
__global__ void attention(const float* Q, const float* K, const float* V, float* O, int n) {
  extern __shared__ float sram[];
  float* keys = sram;
  float* values = &sram[TILE * D];
  const int head = blockIdx.y * n * D, query = blockIdx.x * blockDim.x + threadIdx.x;
  const int seen = CAUSAL ? min(n, (int)((blockIdx.x + 1) * blockDim.x)) : n;

  float q[D], o[D], top = -INFINITY, total = 0.f;
  for (int d = 0; d < D; d++) {
    q[d] = query < n ? Q[head + query * D + d] * rsqrtf((float)D) : 0.f;
    o[d] = 0.f;
  }
  for (int base = 0; base < seen; base += TILE) {
    int count = min(TILE, n - base);
    __syncthreads();
    for (int k = threadIdx.x; k < count * D; k += blockDim.x) {
      keys[k] = K[head + base * D + k];
      values[k] = V[head + base * D + k];
    }
    __syncthreads();
    if constexpr (CAUSAL) count = min(count, query - base + 1);
    if (query >= n || count <= 0) continue;

    float score[TILE], new_top = top;
    for (int j = 0; j < count; j++) {
      score[j] = 0.f;
      for (int d = 0; d < D; d++) score[j] += q[d] * keys[j * D + d];
      new_top = fmaxf(new_top, score[j]);
    }
    const float shrink = expf(top - new_top);
    total *= shrink;
    for (float& v : o) v *= shrink;
    for (int j = 0; j < count; j++) {
      const float p = expf(score[j] - new_top);
      total += p;
      for (int d = 0; d < D; d++) o[d] += p * values[j * D + d];
    }
    top = new_top;
  }
  if (query < n)
    for (int d = 0; d < D; d++) O[head + query * D + d] = o[d] / total;
}
