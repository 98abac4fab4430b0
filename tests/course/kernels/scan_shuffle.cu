__device__ int warp_scan(int v, int lane) {
#pragma unroll
  for (int reach = 1; reach < 32; reach *= 2) {
    int before = __shfl_up_sync(0xffffffff, v, reach);
    if (lane >= reach) v += before;
  }
  return v;
}

__global__ void scan(const int* x, int* y, int n) {
  __shared__ int totals[32];
  const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5, warps = blockDim.x >> 5;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int v = warp_scan(i < n ? x[i] : 0, lane);
  if (lane == 31) totals[warp] = v;
  __syncthreads();
  if (warp == 0) totals[lane] = warp_scan(lane < warps ? totals[lane] : 0, lane);
  __syncthreads();
  if (warp > 0) v += totals[warp - 1];
  if (i < n) y[i] = v;
}
