extern "C" __global__ void tiled_transpose(int n, const float* x, float* y) {
  __shared__ float tile[16][17];
  int i = threadIdx.x, j = threadIdx.y;
  tile[j][i] = x[(blockIdx.y * 16 + j) * n + blockIdx.x * 16 + i];
  __syncthreads();
  y[(blockIdx.x * 16 + j) * n + blockIdx.y * 16 + i] = tile[i][j];
}
