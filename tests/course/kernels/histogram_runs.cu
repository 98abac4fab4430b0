// Each thread takes a contiguous piece and adds a run of equal values at once.
__global__ void histogram(const unsigned char* data, int size, unsigned* bins) {
    int threads = gridDim.x * blockDim.x, piece = (size + threads - 1) / threads;
    int begin = (blockIdx.x * blockDim.x + threadIdx.x) * piece;
    int previous = -1;
    unsigned run = 0;
    for (int i = begin; i < min(begin + piece, size); ++i) {
        if (data[i] != previous) {
            if (run > 0) atomicAdd(&bins[previous], run);
            previous = data[i];
            run = 0;
        }
        ++run;
    }
    if (run > 0) atomicAdd(&bins[previous], run);
}
