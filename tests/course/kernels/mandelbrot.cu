struct Complex {
    double re, im;
    __device__ Complex operator*(const Complex& o) const {
        return {re * o.re - im * o.im, re * o.im + im * o.re};
    }
    __device__ Complex operator+(const Complex& o) const { return {re + o.re, im + o.im}; }
    __device__ double norm() const { return re * re + im * im; }
};

__global__ void mandelbrot(int* counts, int width, int height, double step, int limit) {
    int px = blockIdx.x * blockDim.x + threadIdx.x;
    int py = blockIdx.y * blockDim.y + threadIdx.y;
    if (px >= width || py >= height) return;
    Complex c{-2.0 + px * step, -1.0 + py * step}, z{0, 0};
    int n = 0;
    while (n < limit && z.norm() <= 4.0) {
        z = z * z + c;
        ++n;
    }
    counts[py * width + px] = n;
}
