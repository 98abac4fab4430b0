// One step of the network whose comparisons all ascend, so any length works.
__global__ void bitonic_step(int* keys, int n, int flip) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, j = i ^ flip;
  if (j <= i || j >= n) return;
  int a = keys[i], b = keys[j];
  keys[i] = min(a, b);
  keys[j] = max(a, b);
}
