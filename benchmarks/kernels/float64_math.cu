extern "C" __global__ void float64_math(const double* x, double* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = exp(-x[i]) * cos(x[i]) + log(2 + x[i]);
}
