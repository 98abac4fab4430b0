#define TILE_WIDTH 16

__global__ void matmul(float* A, float* B, float* C, int M, int N, int K) {
    __shared__ float As[TILE_WIDTH][TILE_WIDTH];
    __shared__ float Bs[TILE_WIDTH][TILE_WIDTH];

    int tx = threadIdx.x;  int ty = threadIdx.y;
    int row = blockIdx.y * TILE_WIDTH + ty;
    int col = blockIdx.x * TILE_WIDTH + tx;

    float sum = 0;
    for (int phase = 0; phase < ceil(K / (float)TILE_WIDTH); ++phase) {
        int k0 = phase * TILE_WIDTH;
        if (row < M && k0 + tx < K) As[ty][tx] = A[row * K + k0 + tx];
        else As[ty][tx] = 0.0f;
        if (k0 + ty < K && col < N) Bs[ty][tx] = B[(k0 + ty) * N + col];
        else Bs[ty][tx] = 0.0f;
        __syncthreads();

        for (int k = 0; k < TILE_WIDTH; ++k) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < M && col < N) C[row * N + col] = sum;
}
