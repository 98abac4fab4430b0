// How many of the first k outputs come from a.
__device__ int taken_from_a(int k, const int* a, int m, const int* b, int n) {
    int lo = k > n ? k - n : 0, hi = k < m ? k : m;
    while (lo < hi) {
        int i = (lo + hi) / 2;
        if (a[i] <= b[k - i - 1]) lo = i + 1;
        else hi = i;
    }
    return lo;
}

__global__ void merge(const int* a, int m, const int* b, int n, int* c, int each) {
    int k = (blockIdx.x * blockDim.x + threadIdx.x) * each;
    if (k >= m + n) return;
    int i = taken_from_a(k, a, m, b, n);
    const int *p = a + i, *q = b + (k - i);
    for (int *out = c + k, *end = c + min(k + each, m + n); out != end; )
        *out++ = (q == b + n || (p != a + m && *p <= *q)) ? *p++ : *q++;
}
