__global__ void spmv(int rows, const int* __restrict__ start, const int* __restrict__ column,
                     const float* __restrict__ value, const float* __restrict__ x, float* y) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = thread / 32, lane = thread & 31;
  if (row < rows) {
    float dot = 0.f;
    for (int k = start[row] + lane; k < start[row + 1]; k += 32)
      dot = fmaf(value[k], __ldg(&x[column[k]]), dot);
    for (int delta = 16; delta > 0; delta >>= 1) dot += __shfl_down_sync(0xffffffff, dot, delta);
    if (lane == 0) y[row] = dot;
  }
}
