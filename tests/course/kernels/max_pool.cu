__global__ void max_pool(const float* in, float* out, int count, int H, int W, int size) {
  const int OH = (H + size - 1) / size, OW = (W + size - 1) / size;
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) return;
  const int ow = index % OW, oh = index / OW % OH, map = index / OW / OH;
  float best = -INFINITY;
  for (int h = oh * size; h < min(oh * size + size, H); ++h)
    for (int w = ow * size; w < min(ow * size + size, W); ++w)
      if (in[(map * H + h) * W + w] > best) best = in[(map * H + h) * W + w];
  out[index] = best;
}
