#include <cfloat>

struct Max { __device__ float operator()(float a, float b) const { return fmaxf(a, b); } };
struct Add { __device__ float operator()(float a, float b) const { return a + b; } };

template <class Op>
__device__ float across_block(float v, float* scratch, Op op) {
  scratch[threadIdx.x] = v;
  __syncthreads();
  for (int half = blockDim.x / 2; half >= 1; half /= 2) {
    if (threadIdx.x < half) scratch[threadIdx.x] = op(scratch[threadIdx.x], scratch[threadIdx.x + half]);
    __syncthreads();
  }
  v = scratch[0];
  __syncthreads();
  return v;
}

// One block for each row.
__global__ void softmax(const float* logits, float* probs, int rows, int cols) {
  extern __shared__ float scratch[];
  const float* x = logits + blockIdx.x * cols;
  float* y = probs + blockIdx.x * cols;
  float top = -FLT_MAX, sum = 0.0f;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) top = fmaxf(top, x[c]);
  top = across_block(top, scratch, Max());
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += y[c] = expf(x[c] - top);
  sum = across_block(sum, scratch, Add());
  for (int c = threadIdx.x; c < cols; c += blockDim.x) y[c] /= sum;
}
