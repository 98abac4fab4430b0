__global__ void spmv(int rows, const int *start, const int *column, const float *value,
                     const float *x, float *y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) {
        float dot = 0;
        for (int k = start[row]; k < start[row + 1]; k++) dot += value[k] * x[column[k]];
        y[row] = dot;
    }
}
