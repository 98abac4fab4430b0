__global__ void reduce(const int *in, int *sums, unsigned int n) {
    extern __shared__ int part[];
    unsigned int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = (i < n) ? in[i] : 0;
    __syncthreads();
    for (unsigned int gap = 1; gap < blockDim.x; gap *= 2) {
        if (t % (2 * gap) == 0) part[t] += part[t + gap];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}
