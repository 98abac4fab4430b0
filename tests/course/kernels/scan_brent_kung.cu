#define SECTION 128

// Half as many threads as elements.
__global__ void scan(const int *x, int *y, int n) {
    __shared__ int run[SECTION];
    int base = SECTION * blockIdx.x;
    for (int k = threadIdx.x; k < SECTION; k += blockDim.x) run[k] = base + k < n ? x[base + k] : 0;
    for (int reach = 1; reach <= blockDim.x; reach *= 2) {
        __syncthreads();
        int k = (threadIdx.x + 1) * 2 * reach - 1;
        if (k < SECTION) run[k] += run[k - reach];
    }
    for (int reach = SECTION / 4; reach > 0; reach /= 2) {
        __syncthreads();
        int k = (threadIdx.x + 1) * 2 * reach - 1;
        if (k + reach < SECTION) run[k + reach] += run[k];
    }
    __syncthreads();
    for (int k = threadIdx.x; k < SECTION && base + k < n; k += blockDim.x) y[base + k] = run[k];
}
