#define FLOAT4(x) (reinterpret_cast<float4*>(&(x))[0])

constexpr int BM = 64, BN = 64, BK = 8, TM = 8, TN = 4;
constexpr int THREADS = BM * BN / (TM * TN);

// Each thread keeps TM x TN results. N and K are multiples of four.
__global__ void __launch_bounds__(THREADS)
matmul(float* A, float* B, float* C, int M, int N, int K) {
  __shared__ __align__(16) float At[BK][BM];
  __shared__ __align__(16) float Bs[BK][BN];
  const int tid = threadIdx.x, top = blockIdx.y * BM, left = blockIdx.x * BN;
  const int tr = tid / (BN / TN) * TM, tc = tid % (BN / TN) * TN;
  const int ar = tid / (BK / 4), ac = tid % (BK / 4) * 4;
  const int br = tid / (BN / 4), bc = tid % (BN / 4) * 4;
  const float4 zero = make_float4(0, 0, 0, 0);

  __align__(16) float acc[TM][TN] = {};
  __align__(16) float a[TM];
  __align__(16) float b[TN];
  for (int k0 = 0; k0 < K; k0 += BK) {
    float4 v = top + ar < M && k0 + ac < K ? FLOAT4(A[(top + ar) * K + k0 + ac]) : zero;
    At[ac + 0][ar] = v.x;
    At[ac + 1][ar] = v.y;
    At[ac + 2][ar] = v.z;
    At[ac + 3][ar] = v.w;
    FLOAT4(Bs[br][bc]) = k0 + br < K && left + bc < N ? FLOAT4(B[(k0 + br) * N + left + bc]) : zero;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < BK; k++) {
      FLOAT4(a[0]) = FLOAT4(At[k][tr]);
      FLOAT4(a[4]) = FLOAT4(At[k][tr + 4]);
      FLOAT4(b[0]) = FLOAT4(Bs[k][tc]);
#pragma unroll
      for (int m = 0; m < TM; m++)
#pragma unroll
        for (int n = 0; n < TN; n++) acc[m][n] += a[m] * b[n];
    }
    __syncthreads();
  }
  for (int m = 0; m < TM; m++)
    if (top + tr + m < M && left + tc < N)
      FLOAT4(C[(top + tr + m) * N + left + tc]) = FLOAT4(acc[m][0]);
}
