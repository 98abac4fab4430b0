__global__ void reduce(const int *in, int *sums, unsigned int n) {
    extern __shared__ int part[];
    unsigned int i = blockIdx.x * blockDim.x + threadIdx.x;
    part[threadIdx.x] = 0;
    if (i < n) part[threadIdx.x] = in[i];
    for (int gap = 1; gap < blockDim.x; gap <<= 1) {
        __syncthreads();
        int slot = 2 * gap * threadIdx.x;
        if (slot < blockDim.x) part[slot] += part[slot + gap];
    }
    if (!threadIdx.x) sums[blockIdx.x] = *part;
}
