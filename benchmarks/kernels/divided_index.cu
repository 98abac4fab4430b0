// A stencil that wraps around, with its row and column from one flat index.
extern "C" __global__ void divided_index(int n, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int row = i / n, col = i % n;
  y[i] = x[i] + x[row * n + (col + 1) % n] + x[(row + 1) % n * n + col];
}
