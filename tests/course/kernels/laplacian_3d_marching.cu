constexpr int kSide = 8;

// Marches along z: the current plane is in shared memory, its neighbours in registers.
__global__ void laplacian(const float* f, float* out, int nx, int ny, int nz) {
  __shared__ float plane[kSide][kSide];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int x = blockIdx.x * (kSide - 2) + tx, y = blockIdx.y * (kSide - 2) + ty;
  const bool loads = x < nx && y < ny;
  const bool stores = tx > 0 && ty > 0 && tx < kSide - 1 && ty < kSide - 1 &&
                      x < nx - 1 && y < ny - 1;
  const int slice = nx * ny;
  int at = y * nx + x;
  float below = loads ? f[at] : 0, here = loads ? f[at + slice] : 0;
  for (int z = 1; z < nz - 1; ++z) {
    at += slice;
    float above = loads ? f[at + slice] : 0;
    plane[ty][tx] = here;
    __syncthreads();
    if (stores) {
      out[at] = plane[ty][tx - 1] + plane[ty][tx + 1] + plane[ty - 1][tx] + plane[ty + 1][tx] +
                below + above - 6 * here;
    }
    __syncthreads();
    below = here;
    here = above;
  }
}
