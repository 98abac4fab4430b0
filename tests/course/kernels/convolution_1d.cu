__constant__ float taps[15];

// The tile holds only the block's own elements; the halo comes from global memory.
__global__ void convolve(const float* signal, float* result, int n, int count) {
  extern __shared__ float tile[];
  int begin = blockIdx.x * blockDim.x, end = begin + blockDim.x, i = begin + threadIdx.x;
  if (i < n) tile[threadIdx.x] = signal[i];
  __syncthreads();
  if (i >= n) return;
  float acc = 0.0f;
  for (int k = 0; k < count; ++k) {
    int j = i + k - count / 2;
    if (j >= 0 && j < n) acc += taps[k] * (j >= begin && j < end ? tile[j - begin] : signal[j]);
  }
  result[i] = acc;
}
