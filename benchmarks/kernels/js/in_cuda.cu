// The JavaScript kernels of this folder as people write them in CUDA C. N is a macro.

#define THREAD                                          \
  const int tx = blockIdx.x * blockDim.x + threadIdx.x; \
  const int ty = blockIdx.y * blockDim.y + threadIdx.y; \
  if (tx >= N || ty >= N) return

__global__ void matmul(const float* a, const float* b, float* out) {
  THREAD;
  float sum = 0;
  for (int i = 0; i < N; i++) sum += a[ty * N + i] * b[i * N + tx];
  out[ty * N + tx] = sum;
}

__global__ void mandelbrot(float* out) {
  THREAD;
  const float cx = tx * 3.0f / N - 2, cy = ty * 3.0f / N - 1.5f;
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < 256 && x * x + y * y <= 4; steps++) {
    const float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  out[ty * N + tx] = steps;
}

__global__ void blur(const float* image, float* out) {
  THREAD;
  float sum = 0;
  for (int j = -2; j <= 2; j++)
    for (int i = -2; i <= 2; i++)
      sum += image[min(max(ty + j, 0), N - 1) * N + min(max(tx + i, 0), N - 1)];
  out[ty * N + tx] = sum / 25;
}

__global__ void bodies(const float* p, float* out) {
  THREAD;
  const float x = p[tx], y = p[N + tx], z = p[2 * N + tx];
  float ax = 0, ay = 0, az = 0;
  for (int i = 0; i < N; i++) {
    const float dx = p[i] - x, dy = p[N + i] - y, dz = p[2 * N + i] - z;
    const float square = dx * dx + dy * dy + dz * dz + 0.01f;
    const float pull = p[3 * N + i] / (square * sqrtf(square));
    ax += dx * pull, ay += dy * pull, az += dz * pull;
  }
  out[3 * tx] = ax, out[3 * tx + 1] = ay, out[3 * tx + 2] = az;
}
