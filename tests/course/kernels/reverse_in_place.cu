template <typename T>
__global__ void reverse(T* data, int n) {
  int left = blockIdx.x * blockDim.x + threadIdx.x;
  int right = n - 1 - left;
  if (left >= right) return;
  T kept = data[left];
  data[left] = data[right];
  data[right] = kept;
}
