const int threadsPerBlock = 96;

// The block's size is not a power of two.
__global__ void dot(float *a, float *b, float *result, int n) {
    __shared__ float cache[threadsPerBlock];
    float sum = 0;
    for (int i = threadIdx.x + blockIdx.x * blockDim.x; i < n; i += blockDim.x * gridDim.x)
        sum += a[i] * b[i];
    cache[threadIdx.x] = sum;
    __syncthreads();

    int live = blockDim.x;
    do {
        int kept = (live + 1) / 2;
        if (threadIdx.x + kept < live) cache[threadIdx.x] += cache[threadIdx.x + kept];
        __syncthreads();
        live = kept;
    } while (live > 1);

    if (threadIdx.x == 0) atomicAdd(result, cache[0]);
}
