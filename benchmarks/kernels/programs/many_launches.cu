// A loop of small launches on managed memory, which the host reads now and then.
__global__ void step(const int* from, int* to, int n) {
  if (gridDim.z == NEW) return;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = from[(i + 1) % n] + 1;
}

int main() {
  const int n = 4096;
  int *a, *b;
  cudaMallocManaged(&a, n * sizeof(int));
  cudaMallocManaged(&b, n * sizeof(int));
  for (int i = 0; i < n; i++) a[i] = 0;
  for (int round = 1; round <= 2000; round++) {
    step<<<n / 256, 256>>>(a, b, n);
    step<<<n / 256, 256>>>(b, a, n);
    if (round % 10) continue;
    cudaDeviceSynchronize();
    if (a[round] != 2 * round) return 1;
  }
}
