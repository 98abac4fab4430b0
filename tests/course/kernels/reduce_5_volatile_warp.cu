// The last warp has no barriers: it relies on `volatile` and on running in step.
__device__ void finish(volatile int *v, unsigned int t) {
    v[t] += v[t + 32];
    v[t] += v[t + 16];
    v[t] += v[t + 8];
    v[t] += v[t + 4];
    v[t] += v[t + 2];
    v[t] += v[t + 1];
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
