__global__ void life(const bool* now, bool* next, int w, int h) {
  for (int cell = blockIdx.x * blockDim.x + threadIdx.x; cell < w * h;
       cell += blockDim.x * gridDim.x) {
    int x = cell % w, row = cell - x;
    int west = (x + w - 1) % w, east = (x + 1) % w;
    int up = (row + w * h - w) % (w * h), down = (row + w) % (w * h);
    int alive = now[up + west] + now[up + x] + now[up + east] + now[row + west] +
                now[row + east] + now[down + west] + now[down + x] + now[down + east];
    next[cell] = alive == 3 || (alive == 2 && now[cell]);
  }
}
