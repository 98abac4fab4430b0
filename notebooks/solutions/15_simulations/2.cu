%%gpukernel --check
struct Plate {
  const float* heat;
  int width, height;

  __device__ float at(int row, int col) {
    return heat[min(max(row, 0), height - 1) * width + min(max(col, 0), width - 1)];
  }
  // What one step gives there. Like `at`, it clamps the place.
  __device__ float after_step(int row, int col, float rate) {
    row = min(max(row, 0), height - 1), col = min(max(col, 0), width - 1);
    float around = at(row, col - 1) + at(row, col + 1) + at(row - 1, col) + at(row + 1, col);
    return at(row, col) + rate * (around - 4 * at(row, col));
  }
};

__global__ void conduct_twice(const float* heat, float* next, int width, int height, float rate) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (col >= width || row >= height) return;
  Plate before = {heat, width, height};
  float here = before.after_step(row, col, rate);
  float around = before.after_step(row, col - 1, rate) + before.after_step(row, col + 1, rate)
               + before.after_step(row - 1, col, rate) + before.after_step(row + 1, col, rate);
  next[row * width + col] = here + rate * (around - 4 * here);
}
