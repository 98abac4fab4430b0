%%gpukernel --check
__global__ void tiled_gravity(const float2* position, float2* pull, int n) {
  __shared__ float2 tile[128];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float2 me = position[min(i, n - 1)], sum = {0, 0};
  for (int first = 0; first < n; first += 128) {
    if (first + threadIdx.x < n) tile[threadIdx.x] = position[first + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < min(128, n - first); j++) {
      float dx = tile[j].x - me.x, dy = tile[j].y - me.y;
      float inverse = rsqrtf(dx * dx + dy * dy + 0.01f);
      sum.x += dx * inverse * inverse * inverse;
      sum.y += dy * inverse * inverse * inverse;
    }
    __syncthreads();
  }
  if (i < n) pull[i] = make_float2(sum.x / n, sum.y / n);
}
