__global__ void to_gray(unsigned char* gray, const uchar3* rgb, int width, int height) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (col < width && row < height) {
        uchar3 p = rgb[row * width + col];
        gray[row * width + col] = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
    }
}
