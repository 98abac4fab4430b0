// The half of test_extensions.py's extension that has kernels.
#include <ATen/cuda/Atomic.cuh>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/types.h>

template <class scalar_t> __global__ void axpy_kernel(const scalar_t* x, scalar_t* y, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

torch::Tensor axpy(const torch::Tensor& x, torch::Tensor& y, double a) {
  TORCH_CHECK(x.is_cuda(), "x must be a CUDA tensor")
  TORCH_CHECK(x.sizes() == y.sizes(), "shapes differ: ", x.sizes(), " and ", y.sizes());
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  const auto dense = x.contiguous();
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::ScalarType::BFloat16, x.scalar_type(), "axpy", ([&] {
    axpy_kernel<<<(x.numel() + 63) / 64, 64, 0, at::cuda::getCurrentCUDAStream()>>>(
        dense.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), a, x.numel());
  }));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}

__global__ void row_sums_kernel(const torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> x,
                                torch::PackedTensorAccessor64<float, 1> sums) {
  if (threadIdx.x < x.size(1)) gpuAtomicAdd(&sums[blockIdx.x], x[blockIdx.x][threadIdx.x]);
}

torch::Tensor row_sums(torch::Tensor x) {
  auto sums = torch::zeros({x.size(0)}, x.options());
  row_sums_kernel<<<x.size(0), 32>>>(x.packed_accessor32<float, 2, torch::RestrictPtrTraits>(),
                                     sums.packed_accessor64<float, 1>());
  return sums;
}

__global__ void shift_kernel(float* x, int step) {
  x[threadIdx.x + step] = x[threadIdx.x] + 1;
}

void shift(torch::Tensor values, int threads, int step) {
  shift_kernel<<<1, threads>>>(values.data_ptr<float>(), step);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

torch::Tensor shift_unwritten(bool dangles) {
  auto made = torch::empty({4}, torch::device(torch::kCUDA));
  float* pointer = dangles ? made.clone().data_ptr<float>() : made.data_ptr<float>();
  made.sum();
  shift_kernel<<<1, 4>>>(pointer, 0);
  return made;
}

__global__ void hello_kernel() { printf("kernel\n"); }

void hello() {
  std::cout << "host" << std::endl;
  hello_kernel<<<1, 1>>>();
  cudaDeviceSynchronize();
}
