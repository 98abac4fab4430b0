__global__ void scan(const int* x, int* y, int n) {
  __shared__ int ping[128], pong[128];
  int *from = ping, *to = pong;
  int t = threadIdx.x, i = blockIdx.x * 128 + t;
  from[t] = i < n ? x[i] : 0;
  __syncthreads();
  for (int reach = 1; reach < 128; reach <<= 1) {
    to[t] = t >= reach ? from[t] + from[t - reach] : from[t];
    __syncthreads();
    int* was = from; from = to; to = was;
  }
  if (i < n) y[i] = from[t];
}
