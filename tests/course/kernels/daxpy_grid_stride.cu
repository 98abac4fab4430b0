extern "C" __global__ void daxpy(size_t n, double a, const double* __restrict__ x,
                                 double* __restrict__ y) {
  const size_t step = (size_t)gridDim.x * blockDim.x;
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += step)
    y[i] += a * x[i];
}
