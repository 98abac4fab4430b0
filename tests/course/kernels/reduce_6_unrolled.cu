#define FOLD(half) \
    if (THREADS > half) { if (t < half) part[t] += part[t + half]; __syncthreads(); }

template <unsigned int THREADS>
__global__ void reduce(const int *in, int *sums, unsigned int n) {
    __shared__ int part[THREADS];
    unsigned int t = threadIdx.x, i = 2 * blockIdx.x * THREADS + t;
    part[t] = (i < n ? in[i] : 0) + (i + THREADS < n ? in[i + THREADS] : 0);
    __syncthreads();
    FOLD(512) FOLD(256) FOLD(128) FOLD(64) FOLD(32)
    if (t < 32) {
        #pragma unroll
        for (int half = 16; half > 0; half /= 2) {
            if (t < half) part[t] += part[t + half];
            __syncwarp();
        }
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}
