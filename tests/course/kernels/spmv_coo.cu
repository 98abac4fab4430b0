__global__ void spmv(int entries, const int* row, const int* column, const float* value,
                     const float* x, float* y) {
  int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k < entries) atomicAdd(&y[row[k]], value[k] * x[column[k]]);
}
