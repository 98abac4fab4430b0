// Keeps the positive values in order. One block walks the array.
__global__ void keep_positive(const int* in, int* out, int* count, int n) {
    __shared__ int kept_by_warp[32];
    int written = 0;
    for (int base = 0; base < n; base += blockDim.x) {
        int i = base + threadIdx.x;
        int v = i < n ? in[i] : 0;
        unsigned votes = __ballot_sync(0xffffffff, v > 0);
        if (threadIdx.x % 32 == 0) kept_by_warp[threadIdx.x / 32] = __popc(votes);
        int kept = __syncthreads_count(v > 0);
        int slot = written + __popc(votes & ~(~0u << threadIdx.x % 32));
        for (int w = 0; w < threadIdx.x / 32; w++) slot += kept_by_warp[w];
        if (v > 0) out[slot] = v;
        written += kept;
        __syncthreads();
    }
    if (threadIdx.x == 0) *count = written;
}
