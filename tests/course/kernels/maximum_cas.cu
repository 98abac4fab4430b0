__device__ void atomic_max(float* address, float value) {
    int* word = (int*)address;
    int seen = atomicOr(word, 0), expected;
    do {
        expected = seen;
        if (__int_as_float(expected) >= value) break;
        seen = atomicCAS(word, expected, __float_as_int(value));
    } while (seen != expected);
}

__global__ void maximum(const float* x, float* result, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomic_max(result, x[i]);
}
