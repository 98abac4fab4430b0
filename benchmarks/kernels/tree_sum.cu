template <class T>
__device__ void add_up(T* part, int t) {
  for (int reach = blockDim.x / 2; reach > 0; reach >>= 1) {
    if (t < reach) part[t] += part[t + reach];
    __syncthreads();
  }
}

extern "C" __global__ void tree_sum(int n, const float* x, float* sums) {
  extern __shared__ float part[];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  part[t] = i < n ? x[i] : 0.f;
  __syncthreads();
  add_up(part, t);
  if (t == 0) sums[blockIdx.x] = part[0];
}
