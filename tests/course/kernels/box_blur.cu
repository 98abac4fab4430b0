__global__ void blur(const unsigned char *in, unsigned char *out, int w, int h, int radius)
{
    int x = blockIdx.x*blockDim.x + threadIdx.x;
    int y = blockIdx.y*blockDim.y + threadIdx.y;
    if (x >= w || y >= h)
        return;

    int total = 0, seen = 0;
    for (int dy = -radius; dy <= radius; dy++) {
        if (y + dy < 0 || y + dy >= h) continue;
        for (int dx = -radius; dx <= radius; dx++) {
            if (x + dx < 0 || x + dx >= w) continue;
            total += in[(y + dy)*w + x + dx];
            seen++;
        }
    }
    out[y*w + x] = (unsigned char)(total / seen);
}
