// The last warp waits only for its own lanes.
__device__ void finish(int *v, unsigned int t) {
    int sum = v[t];
    for (int half = 32; half > 0; half /= 2) {
        sum += v[t + half];
        __syncwarp();
        v[t] = sum;
        __syncwarp();
    }
}

__global__ void reduce(const int *in, int *sums, unsigned int n) {
    extern __shared__ int part[];
    unsigned int t = threadIdx.x, i = 2 * blockIdx.x * blockDim.x + t;
    part[t] = (i < n ? in[i] : 0) + (i + blockDim.x < n ? in[i + blockDim.x] : 0);
    __syncthreads();
    for (unsigned int half = blockDim.x / 2; half > 32; half >>= 1) {
        if (t < half) part[t] += part[t + half];
        __syncthreads();
    }
    if (t < 32) finish(part, t);
    if (t == 0) sums[blockIdx.x] = part[0];
}
