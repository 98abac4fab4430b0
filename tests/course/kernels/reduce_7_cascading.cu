template <class T>
struct Dynamic {
    __device__ operator T*() {
        extern __shared__ __align__(8) unsigned char bytes[];
        return reinterpret_cast<T*>(bytes);
    }
};

template <class T, int THREADS>
__global__ void reduce(const T *in, T *sums, unsigned int n) {
    T *part = Dynamic<T>();
    const int t = threadIdx.x;
    T mine = 0;
    unsigned int i = 2 * THREADS * blockIdx.x + t;
    while (i < n) {
        mine += in[i];
        if (i + THREADS < n) mine += in[i + THREADS];
        i += 2 * THREADS * gridDim.x;
    }
    part[t] = mine;
    __syncthreads();
    #pragma unroll
    for (int half = THREADS / 2; half >= 32; half /= 2) {
        if (t < half) part[t] = mine += part[t + half];
        __syncthreads();
    }
    if (t >= 32) return;
    for (int half = 16; half; half /= 2) mine += __shfl_down_sync(0xffffffff, mine, half);
    if (t == 0) sums[blockIdx.x] = mine;
}
