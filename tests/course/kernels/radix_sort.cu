// Sorts each block's section by splitting on one bit after another.
__global__ void sort_sections(unsigned* keys, int n) {
  __shared__ unsigned moved[128];
  __shared__ int ones[128];
  const int t = threadIdx.x, i = blockIdx.x * 128 + t;
  unsigned key = i < n ? keys[i] : 0xffffffffu;
  for (int bit = 0; bit < 32; ++bit) {
    const int one = key >> bit & 1;
    ones[t] = one;
    __syncthreads();
    for (int reach = 1; reach < 128; reach *= 2) {
      int sum = ones[t] + (t < reach ? 0 : ones[t - reach]);
      __syncthreads();
      ones[t] = sum;
      __syncthreads();
    }
    moved[one ? 128 - ones[127] + ones[t] - 1 : t - ones[t]] = key;
    __syncthreads();
    key = moved[t];
  }
  if (i < n) keys[i] = key;
}
