// XOR in place of padding, in a flat block of 256 threads.
__global__ void transpose(const float* in, float* out, int rows, int cols) {
  __shared__ float tile[32 * 32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int r0 = blockIdx.y << 5, c0 = blockIdx.x << 5;
#pragma unroll
  for (int pass = 0; pass < 4; pass++) {
    int r = warp + 8 * pass;
    if (r0 + r < rows && c0 + lane < cols)
      tile[r * 32 + (lane ^ r)] = in[(r0 + r) * cols + c0 + lane];
  }
  __syncthreads();
#pragma unroll
  for (int pass = 0; pass < 4; pass++) {
    int c = warp + 8 * pass;
    if (c0 + c < cols && r0 + lane < rows)
      out[(c0 + c) * rows + r0 + lane] = tile[lane * 32 + (c ^ lane)];
  }
}
