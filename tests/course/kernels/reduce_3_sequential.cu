__global__ void reduce(const int *in, int *sums, unsigned int n) {
    extern __shared__ int part[];
    int t = threadIdx.x;
    unsigned int i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? in[i] : 0;
    __syncthreads();
    int half = blockDim.x / 2;
    while (half != 0) {
        if (t < half)
            part[t] += part[t + half];
        __syncthreads();
        half /= 2;
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}
