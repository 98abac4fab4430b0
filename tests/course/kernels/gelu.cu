#include <math.h>

#define PER_THREAD 3

__device__ __forceinline__ float gelu_of(float x) {
    const float c = sqrtf(2.0f / M_PI);
    return 0.5f * x * (1.0f + tanhf(c * (x + 0.044715f * x * x * x)));
}

__global__ void gelu(float* x, unsigned int n) {
    unsigned int first = blockIdx.x * blockDim.x * PER_THREAD + threadIdx.x;
    #pragma unroll
    for (int j = 0; j < PER_THREAD; ++j) {
        unsigned int i = first + j * blockDim.x;
        if (i >= n) break;
        x[i] = gelu_of(x[i]);
    }
}
