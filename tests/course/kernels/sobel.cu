__constant__ int weights[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

__global__ void sobel(const unsigned char* image, short* edges, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  auto at = [&](int dx, int dy) {
    return image[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
  };
  int gx = 0, gy = 0;
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 3; i++) {
      gx += weights[j][i] * at(i - 1, j - 1);
      gy += weights[i][j] * at(i - 1, j - 1);
    }
  edges[y * width + x] = abs(gx) + abs(gy);
}
