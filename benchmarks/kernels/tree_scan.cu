// Prefix sums within each block of 256. Most threads idle between the barriers.
extern "C" __global__ void tree_scan(const float* x, float* y) {
  __shared__ float part[256];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  part[t] = x[i];
  for (int reach = 1; reach < 256; reach *= 2) {
    __syncthreads();
    int at = (t + 1) * 2 * reach - 1;
    if (at < 256) part[at] += part[at - reach];
  }
  for (int reach = 64; reach > 0; reach /= 2) {
    __syncthreads();
    int at = (t + 1) * 2 * reach - 1;
    if (at + reach < 256) part[at + reach] += part[at];
  }
  __syncthreads();
  y[i] = part[t];
}
