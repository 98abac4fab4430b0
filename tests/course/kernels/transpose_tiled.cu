const int TILE = 32;
const int PASS = 8;

// The extra column keeps a column of the tile out of a single bank.
__global__ void transpose(const float *in, float *out, int rows, int cols)
{
  __shared__ float tile[TILE][TILE + 1];

  int c = blockIdx.x * TILE + threadIdx.x;
  int r = blockIdx.y * TILE + threadIdx.y;
  for (int k = 0; k < TILE; k += PASS)
    if (c < cols && r + k < rows)
      tile[threadIdx.y + k][threadIdx.x] = in[(r + k) * cols + c];

  __syncthreads();

  r = blockIdx.y * TILE + threadIdx.x;
  c = blockIdx.x * TILE + threadIdx.y;
  for (int k = 0; k < TILE; k += PASS)
    if (r < rows && c + k < cols)
      out[(c + k) * rows + r] = tile[threadIdx.x][threadIdx.y + k];
}
