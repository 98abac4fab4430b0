// The half of test_extensions.py's extension that has only host code.
#include <torch/extension.h>

torch::Tensor axpy(const torch::Tensor& x, torch::Tensor& y, double a);
torch::Tensor row_sums(torch::Tensor x);
void shift(torch::Tensor values, int threads, int step);
torch::Tensor shift_unwritten(bool dangles);
void hello();

// It has the name of a function of ATen's, which takes more arguments.
torch::Tensor transpose(const torch::Tensor& x) { return x.t(); }

std::vector<torch::Tensor> operations(torch::Tensor x) {
  using namespace torch::indexing;
  const auto like = torch::TensorOptions().dtype(torch::kFloat32).device(x.device());
  auto written = torch::zeros(x.sizes(), like);
  written[0] = x[1];
  written.index_put_({1, Slice(1, None)}, 7);
  written += 1;
  return {
      x.view({-1}).slice(0, 1, 5, 2),
      torch::matmul(x, transpose(x)).sum({0}, true),
      torch::addmm(torch::eye(2, like), x, x.transpose(0, 1), 2, 3),
      2 - x / 4 + torch::add(x, x, 2),
      std::get<1>(x.max(1)),
      torch::cat({x, torch::ones_like(x)}, 1).chunk(3, 1)[1],
      x.to(torch::kCPU, torch::kInt64),
      torch::full({}, 2.5, torch::dtype(torch::kF64)),
      torch::arange(1, 4, x.options()).to(x),
      x.index({Ellipsis, 1}).index({"..."}),
      torch::softmax(x, -1) > 0.3,
      std::get<0>(x.sort(true, 1, true)),
      x.var({1}, c10::Scalar(0), true),
      torch::tensor({1, 2}),
      written,
  };
}

std::string facts(const at::Tensor& x) {
  return c10::str(x.sizes(), x.strides(), " ", x.size(-1), " ", x.dtype(), " ", x.scalar_type(), " ",
                  x.device(), " ", x.is_contiguous(), " ", x.storage_offset(), " ", x.nbytes());
}

// On the host, with an operation between its writes and reads.
float accumulate(torch::Tensor x) {
  auto at = x.accessor<float, 1>();
  for (int64_t i = 1; i < at.size(0); i++) at[i] += at[i - 1];
  x.mul_(2);
  return at[0] + x[-1].item<float>();
}

template <class T> torch::Tensor narrowed(torch::Tensor x) {
  torch::Tensor out = torch::empty({2, x.numel()}, torch::kFloat), bits = torch::empty_like(x, torch::dtype<T>());
  for (int64_t i = 0; i < x.numel(); i++) out.data_ptr<float>()[i] = bits.data_ptr<T>()[i] = x.data_ptr<float>()[i];
  out[1] = bits;
  return out;
}

auto echo(uint8_t small, std::optional<torch::Tensor> maybe, const std::vector<int64_t>& sizes,
          const std::string& text, std::pair<bool, float> both) {
  return std::make_tuple(small, maybe, sizes, text, both);
}

int count_calls() {
  static torch::Tensor total = torch::zeros({}, torch::device(torch::kCUDA).dtype(torch::kInt));
  return total.add_(1).item<int>();
}

std::string fail(int how, torch::Tensor x) {
  if (how == 0) throw std::invalid_argument("no \"good\"");
  if (how == 1) x.size(5);
  if (how == 2) x.data_ptr<int>();
  if (how == 3) x.mm(x);
  if (how == 4) x.accessor<float, 2>();
  if (how == 5) std::cout << *x.data_ptr<float>();
  if (how == 6) *(volatile int*)nullptr = 0;
  try {
    x.view({7});
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  }
  return "";
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.doc() = "Examples";
  m.attr("SIZE") = 3;
  m.def("axpy", &axpy, "y += a * x", py::arg("x"), py::arg("y"), py::arg("a") = 1.0);
  m.def("row_sums", row_sums).def("shift", shift).def("shift_unwritten", shift_unwritten);
  m.def("hello", hello).def("operations", operations).def("facts", facts).def("echo", echo);
  m.def("accumulate", accumulate).def("count_calls", count_calls).def("fail", fail);
  m.def("to_half", narrowed<at::Half>).def("to_bfloat16", narrowed<at::BFloat16>);
  m.def("kind", [](double) { return "double"; }).def("kind", [](int64_t) { return "int"; });
}

TORCH_LIBRARY(examples, m) {
  m.def("scaled(Tensor x, *, float by=2.0) -> Tensor");
  m.def("row_sums", row_sums);
}
TORCH_LIBRARY_IMPL(examples, CPU, m) {
  m.impl("scaled", [](const at::Tensor& x, double by) { return -by * x; });
}
TORCH_LIBRARY_IMPL(examples, CUDA, m) {
  m.impl("scaled", [](const at::Tensor& x, double by) {
    auto y = at::zeros_like(x);
    return axpy(x, y, by);
  });
}
