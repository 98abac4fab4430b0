__global__ void reduce(const int *in, int *sums, unsigned int n) {
    extern __shared__ int part[];
    unsigned int t = threadIdx.x, i = 2 * blockIdx.x * blockDim.x + t;
    int mine = i < n ? in[i] : 0;
    if (i + blockDim.x < n) mine += in[i + blockDim.x];
    part[t] = mine;
    __syncthreads();
    for (unsigned int half = blockDim.x >> 1; half > 0; half >>= 1) {
        if (t < half) part[t] = mine = mine + part[t + half];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = mine;
}
