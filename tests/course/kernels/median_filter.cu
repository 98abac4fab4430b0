// Each thread sorts its own 3x3 window by insertion. The border is left alone.
__global__ void median3x3(const float* src, float* dst, int cols, int rows) {
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    int r = blockIdx.y * blockDim.y + threadIdx.y;
    if (r < 1 || c < 1 || r > rows - 2 || c > cols - 2) return;

    float window[9];
    for (int k = 0; k < 9; k++) {
        float v = src[(r + k / 3 - 1) * cols + c + k % 3 - 1];
        int j = k;
        while (j > 0 && window[j - 1] > v) {
            window[j] = window[j - 1];
            j--;
        }
        window[j] = v;
    }
    dst[r * cols + c] = window[4];
}
