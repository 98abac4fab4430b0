extern "C" __global__ void stencil(int n, const float* x, float* y) {
  int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (0 < i && i < n - 1 && 0 < j && j < n - 1) {
    int at = i * n + j;
    y[at] = 0.25f * (x[at - n] + x[at + n] + x[at - 1] + x[at + 1]);
  }
}
