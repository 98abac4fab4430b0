// A flat block; each thread keeps a column of TM results. The pointers advance along K.
template <const int BM, const int BN, const int BK, const int TM>
__global__ void matmul(const float *A, const float *B, float *C, int M, int N, int K) {
  static_assert(BM == BN && BM * BK == BM * BN / TM, "each thread loads one element of each tile");
  __shared__ float As[BM * BK];
  __shared__ float Bs[BK * BN];
  const uint col = threadIdx.x % BN, group = threadIdx.x / BN;
  const uint aCol = threadIdx.x % BK, aRow = threadIdx.x / BK;
  const int rowsLeft = M - blockIdx.y * BM, colsLeft = N - blockIdx.x * BN;
  A += blockIdx.y * BM * K;
  B += blockIdx.x * BN;
  C += blockIdx.y * BM * N + blockIdx.x * BN;

  float results[TM] = {0.0};
  for (int left = K; left > 0; left -= BK, A += BK, B += BK * N) {
    As[aRow * BK + aCol] = aRow < rowsLeft && aCol < left ? A[aRow * K + aCol] : 0;
    Bs[group * BN + col] = group < left && col < colsLeft ? B[group * N + col] : 0;
    __syncthreads();
    for (uint k = 0; k < BK; ++k) {
      float b = Bs[k * BN + col];
      for (uint m = 0; m < TM; ++m) results[m] += As[(group * TM + m) * BK + k] * b;
    }
    __syncthreads();
  }
  for (uint m = 0; m < TM; ++m)
    if (group * TM + m < rowsLeft && col < colsLeft) C[(group * TM + m) * N + col] = results[m];
}
