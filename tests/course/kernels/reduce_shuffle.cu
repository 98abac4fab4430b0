#define FULL_MASK 0xffffffffu

__inline__ __device__ int warp_total(int v) {
  for (int delta = warpSize / 2; delta > 0; delta /= 2) v += __shfl_down_sync(FULL_MASK, v, delta);
  return v;
}

__inline__ __device__ int block_total(int v) {
  static __shared__ int of_warp[32];
  int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  v = warp_total(v);
  if (lane == 0) of_warp[warp] = v;
  __syncthreads();
  v = threadIdx.x < blockDim.x / warpSize ? of_warp[lane] : 0;
  if (warp == 0) v = warp_total(v);
  return v;
}

__global__ void total(const int* in, int* out, int n) {
  int v = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    v += in[i];
  v = block_total(v);
  if (threadIdx.x == 0) atomicAdd(out, v);
}
