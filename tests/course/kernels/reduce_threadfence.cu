__device__ unsigned int finished = 0;

__device__ int block_total(int v) {
    __shared__ int part[128];
    part[threadIdx.x] = v;
    for (int half = 64; half > 0; half >>= 1) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    return threadIdx.x == 0 ? part[0] : 0;
}

// One launch: the block that finishes last adds up the others' sums. The counter wraps to zero.
__global__ void total(const int* in, volatile int* sums, int* out, int n) {
    __shared__ bool last;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = block_total(i < n ? in[i] : 0);
    if (threadIdx.x == 0) {
        sums[blockIdx.x] = sum;
        __threadfence();
        last = atomicInc(&finished, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (last) {
        sum = 0;
        for (int b = threadIdx.x; b < gridDim.x; b += blockDim.x) sum += sums[b];
        sum = block_total(sum);
        if (threadIdx.x == 0) *out = sum;
    }
}
