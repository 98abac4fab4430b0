// Euclid's algorithm takes another number of turns in each thread.
extern "C" __global__ void divergent_loop(const int* x, const int* y, int* divisors) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int a = x[i], b = y[i];
  while (b != 0) {
    int rest = a % b;
    a = b;
    b = rest;
  }
  divisors[i] = a;
}
