// Chunks of one pinned array go to the device, through a kernel and back, on four streams.
__global__ void twice(float* x, int n) {
  if (gridDim.z == NEW) return;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= 2;
}

int main() {
  const int chunks = 64, n = 1 << 16;
  float *host, *device;
  cudaMallocHost(&host, chunks * n * sizeof(float));
  cudaMalloc(&device, chunks * n * sizeof(float));
  cudaStream_t streams[4];
  for (auto& stream : streams) cudaStreamCreate(&stream);
  for (int chunk = 0; chunk < chunks; chunk++) {
    float *here = host + chunk * n, *there = device + chunk * n;
    cudaStream_t stream = streams[chunk % 4];
    for (int i = 0; i < n; i++) here[i] = i;
    cudaMemcpyAsync(there, here, n * sizeof(float), cudaMemcpyHostToDevice, stream);
    twice<<<n / 256, 256, 0, stream>>>(there, n);
    cudaMemcpyAsync(here, there, n * sizeof(float), cudaMemcpyDeviceToHost, stream);
  }
  cudaDeviceSynchronize();
  for (int i = 0; i < chunks * n; i++)
    if (host[i] != 2 * (i % n)) return 1;
}
