#define AT(i, j, k) ((i) + nx * ((j) + ny * (k)))

__global__ void laplacian(const float* f, float* out, int nx, int ny, int nz) {
    int i = threadIdx.x + blockIdx.x * blockDim.x;
    int j = threadIdx.y + blockIdx.y * blockDim.y;
    int k = threadIdx.z + blockIdx.z * blockDim.z;
    if (i > 0 && i < nx - 1 && j > 0 && j < ny - 1 && k > 0 && k < nz - 1)
        out[AT(i, j, k)] = f[AT(i - 1, j, k)] + f[AT(i + 1, j, k)] + f[AT(i, j - 1, k)]
                         + f[AT(i, j + 1, k)] + f[AT(i, j, k - 1)] + f[AT(i, j, k + 1)]
                         - 6.0f * f[AT(i, j, k)];
}
