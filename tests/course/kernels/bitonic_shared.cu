#include <math.h>

template <typename T>
__device__ void exchange(T& a, T& b) { T c = a; a = b; b = c; }

// Sorts each block's section, padded with infinity.
__global__ void sort_sections(float* keys, int n) {
    extern __shared__ float s[];
    const unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    s[t] = i < n ? keys[i] : INFINITY;
    __syncthreads();
    for (unsigned size = 2; size <= blockDim.x; size <<= 1) {
        for (unsigned bit = size >> 1; bit > 0; bit >>= 1) {
            unsigned partner = t ^ bit;
            if (partner > t) {
                if ((t & size) == 0) {
                    if (s[t] > s[partner]) exchange(s[t], s[partner]);
                } else {
                    if (s[t] < s[partner]) exchange(s[t], s[partner]);
                }
            }
            __syncthreads();
        }
    }
    if (i < n) keys[i] = s[t];
}
