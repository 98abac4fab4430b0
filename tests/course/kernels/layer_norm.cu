__device__ float block_sum(float v) {
  __shared__ float of_warp[32];
  for (int bit = 16; bit > 0; bit >>= 1) v += __shfl_xor_sync(0xffffffff, v, bit);
  __syncthreads();  // The last call's readers must be done.
  if ((threadIdx.x & 31) == 0) of_warp[threadIdx.x >> 5] = v;
  __syncthreads();
  v = 0;
  for (int w = 0; w < blockDim.x / 32; w++) v += of_warp[w];
  return v;
}

// Each thread keeps its part of the row, at most 8 values, in a local array.
__global__ void layer_norm(float* out, const float* inp, const float* gain, const float* shift,
                           int C, float eps) {
  float mine[8];
  int count = 0;
  float sum = 0.f, squares = 0.f;
  for (int c = threadIdx.x; c < C; c += blockDim.x) sum += mine[count++] = inp[blockIdx.x * C + c];
  float mean = block_sum(sum) / C;
  for (int k = 0; k < count; k++) squares += (mine[k] - mean) * (mine[k] - mean);
  float rstd = rsqrtf(block_sum(squares) / C + eps);
  for (int k = 0; k < count; k++) {
    int c = threadIdx.x + k * blockDim.x;
    out[blockIdx.x * C + c] = (mine[k] - mean) * rstd * gain[c] + shift[c];
  }
}
