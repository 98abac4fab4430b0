%%gpukernel --check
__global__ void automaton(const int* cells, int* next, int width, int height,
                          int born, int survives) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (col >= width || row >= height) return;
  int alive = cells[row * width + col];
  int neighbours = -alive;  // The loops count this cell too.
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      neighbours += cells[(row + dy + height) % height * width + (col + dx + width) % width];
  next[row * width + col] = ((alive ? survives : born) >> neighbours) & 1;
}
