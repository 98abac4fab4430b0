__global__ void histogram(const unsigned char *data, long long size, unsigned int *bins) {
    long long i = threadIdx.x + blockIdx.x * blockDim.x;
    while (i < size) {
        atomicAdd(&(bins[data[i]]), 1);
        i += blockDim.x * gridDim.x;
    }
}
