// Four elements at a time; the first threads take what is left over.
__global__ void relu(const float* in, float* out, int n) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  int quads = n / 4;
  if (id < quads) {
    float4 v = reinterpret_cast<const float4*>(in)[id];
    reinterpret_cast<float4*>(out)[id] =
        make_float4(fmaxf(v.x, 0.f), fmaxf(v.y, 0.f), fmaxf(v.z, 0.f), fmaxf(v.w, 0.f));
  }
  int rest = quads * 4 + id;
  if (rest < n) out[rest] = fmaxf(in[rest], 0.f);
}
