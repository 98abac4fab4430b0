// Launched with blocks of one thread.
extern "C" __global__ void single_threads(const float* a, const float* b, float* c) {
  c[blockIdx.x] = a[blockIdx.x] + b[blockIdx.x];
}
