// One block, which stops as soon as a round swaps nothing.
__global__ void odd_even_sort(int* a, int n) {
    bool swapped;
    do {
        swapped = false;
        for (int phase = 0; phase < 2; phase++) {
            int i = 2 * threadIdx.x + phase;
            if (i + 1 < n && a[i] > a[i + 1]) {
                int larger = a[i];
                a[i] = a[i + 1];
                a[i + 1] = larger;
                swapped = true;
            }
            __syncthreads();
        }
    } while (__syncthreads_or(swapped));
}
