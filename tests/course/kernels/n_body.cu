#define SOFTENING 0.01f

__device__ float3 pulled(float3 a, float4 self, float4 other) {
    float3 r = make_float3(other.x - self.x, other.y - self.y, other.z - self.z);
    float inverse = rsqrtf(r.x * r.x + r.y * r.y + r.z * r.z + SOFTENING);
    float s = other.w * inverse * inverse * inverse;
    a.x += r.x * s;  a.y += r.y * s;  a.z += r.z * s;
    return a;
}

// A body is its position and, in w, its mass.
__global__ void accelerations(const float4* bodies, float3* out, int n) {
    extern __shared__ float4 tile[];
    const float4 massless = {0.f, 0.f, 0.f, 0.f};
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 self = i < n ? bodies[i] : massless;
    float3 a = {0.f, 0.f, 0.f};
    for (int base = 0; base < n; base += blockDim.x) {
        tile[threadIdx.x] = base + threadIdx.x < n ? bodies[base + threadIdx.x] : massless;
        __syncthreads();
        #pragma unroll 4
        for (int j = 0; j < blockDim.x; j++) a = pulled(a, self, tile[j]);
        __syncthreads();
    }
    if (i < n) out[i] = a;
}
