#define R 2
#define IN_TILE 16
#define OUT_TILE (IN_TILE - 2*R)

__constant__ float filter[2*R + 1][2*R + 1];

// One thread for each input of the tile; only the inner ones compute.
__global__ void conv2d(const float *image, float *out, int width, int height) {
    __shared__ float tile[IN_TILE][IN_TILE];
    int col = blockIdx.x*OUT_TILE + threadIdx.x - R;
    int row = blockIdx.y*OUT_TILE + threadIdx.y - R;
    bool inside = row >= 0 && row < height && col >= 0 && col < width;
    if (inside) {
        tile[threadIdx.y][threadIdx.x] = image[row*width + col];
    } else {
        tile[threadIdx.y][threadIdx.x] = 0.0;
    }
    __syncthreads();

    // Unsigned: the halo's threads wrap around to large numbers.
    if (inside && threadIdx.x - R < OUT_TILE && threadIdx.y - R < OUT_TILE) {
        float value = 0.0f;
        for (int i = 0; i <= 2*R; i++)
            for (int j = 0; j <= 2*R; j++)
                value += filter[i][j] * tile[threadIdx.y - R + i][threadIdx.x - R + j];
        out[row*width + col] = value;
    }
}
