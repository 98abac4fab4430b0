// Each thread walks its own row, so neighbours read far apart.
extern "C" __global__ void row_sums(int n, const float* x, float* sums) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += x[row * n + k];
  sums[row] = sum;
}
