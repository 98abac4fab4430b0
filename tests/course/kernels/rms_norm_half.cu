#include <cuda_fp16.h>

// One warp for each row. Storage is half; arithmetic is float.
__global__ void rms_norm(half* out, const half* x, const half* weight, int size, float eps) {
    x += (size_t)blockIdx.x * size;
    float squares = 0.0f;
    for (int i = threadIdx.x; i < size; i += 32) {
        float v = __half2float(x[i]);
        squares += v * v;
    }
    for (int delta = 16; delta > 0; delta /= 2) squares += __shfl_down_sync(~0u, squares, delta);
    float scale = __shfl_sync(~0u, rsqrtf(squares / size + eps), 0);
    for (int i = threadIdx.x; i < size; i += 32)
        out[blockIdx.x * size + i] = __float2half((float)x[i] * scale * (float)weight[i]);
}
