// The block fills a tile that is larger than itself; edges repeat.
__global__ void heat(const double* __restrict__ u, double* __restrict__ next, int nx, int ny,
                     double alpha) {
  extern __shared__ double patch[];
  const int pitch = blockDim.x + 2, cells = pitch * (blockDim.y + 2);
  const int x0 = blockIdx.x * blockDim.x, y0 = blockIdx.y * blockDim.y;
  for (int k = threadIdx.y * blockDim.x + threadIdx.x; k < cells; k += blockDim.x * blockDim.y) {
    int x = max(0, min(nx - 1, x0 + k % pitch - 1));
    int y = max(0, min(ny - 1, y0 + k / pitch - 1));
    patch[k] = u[y * nx + x];
  }
  __syncthreads();
  const int x = x0 + threadIdx.x, y = y0 + threadIdx.y;
  if (x < nx && y < ny) {
    const double* p = &patch[(threadIdx.y + 1) * pitch + threadIdx.x + 1];
    next[y * nx + x] = *p + alpha * (p[-1] + p[1] + p[-pitch] + p[pitch] - 4 * *p);
  }
}
