#define PADDED(i) ((i) + ((i) >> 5))

// An exclusive scan of 2 * blockDim.x elements, in place, which also gives each block's total.
__global__ void scan_blocks(int *data, int *totals, int n)
{
    extern __shared__ int tree[];
    const int size = 2 * blockDim.x, t = threadIdx.x;
    const int lo = t, hi = t + blockDim.x, base = blockIdx.x * size;
    tree[PADDED(lo)] = base + lo < n ? data[base + lo] : 0;
    tree[PADDED(hi)] = base + hi < n ? data[base + hi] : 0;

    int span = 1;
    for (int pairs = size / 2; pairs > 0; pairs /= 2, span *= 2) {
        __syncthreads();
        int right = span * (2 * t + 2) - 1;
        if (t < pairs) tree[PADDED(right)] += tree[PADDED(right - span)];
    }
    if (t == 0) {
        if (totals != NULL) totals[blockIdx.x] = tree[PADDED(size - 1)];
        tree[PADDED(size - 1)] = 0;
    }
    for (int pairs = 1; pairs < size; pairs *= 2) {
        span /= 2;
        __syncthreads();
        if (t < pairs) {
            int right = span * (2 * t + 2) - 1, left = right - span;
            int carried = tree[PADDED(left)];
            tree[PADDED(left)] = tree[PADDED(right)];
            tree[PADDED(right)] += carried;
        }
    }
    __syncthreads();
    if (base + lo < n) data[base + lo] = tree[PADDED(lo)];
    if (base + hi < n) data[base + hi] = tree[PADDED(hi)];
}

__global__ void add_offsets(int *data, const int *offsets, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) data[i] += offsets[blockIdx.x];
}
