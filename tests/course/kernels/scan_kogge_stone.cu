#define SECTION 128

// An inclusive scan of each block's section.
__global__ void scan(const int *x, int *y, unsigned int n) {
    __shared__ int run[SECTION];
    unsigned int i = blockIdx.x*blockDim.x + threadIdx.x;
    run[threadIdx.x] = i < n ? x[i] : 0;
    for (unsigned int reach = 1; reach < blockDim.x; reach *= 2) {
        __syncthreads();
        int sum;
        if (threadIdx.x >= reach) sum = run[threadIdx.x] + run[threadIdx.x - reach];
        __syncthreads();
        if (threadIdx.x >= reach) run[threadIdx.x] = sum;
    }
    if (i < n) y[i] = run[threadIdx.x];
}
