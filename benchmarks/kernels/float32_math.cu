extern "C" __global__ void float32_math(const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = exp(-x[i]) * cos(x[i]) + log(2 + x[i]);
}
