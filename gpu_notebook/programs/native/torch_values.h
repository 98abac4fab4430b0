// The members of PyTorch's classes that include/torch_api/ does not define. It follows torch.h.

namespace __gn_torch {

float from_bfloat16(unsigned short bits) { return __builtin_bit_cast(float, unsigned(bits) << 16); }
unsigned short to_bfloat16(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float from_half(unsigned short bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                     : exponent     ? std::ldexp(float(1024 + fraction), exponent - 25)
                                    : std::ldexp(float(fraction), -24);
  return bits >> 15 ? -size : size;
}
// A fraction that rounds up to 2 carries into the exponent.
unsigned short to_half(float x) {
  const int sign = std::signbit(x) << 15;
  if (x != x) return sign | 0x7e00;
  if (std::abs(x) >= 65520) return sign | 0x7c00;
  const int exponent = x ? std::max(std::ilogb(x), -14) : -14;
  return sign | (((exponent + 14) << 10) + int(std::nearbyint(std::ldexp(std::abs(x), 10 - exponent))));
}

}  // namespace __gn_torch

std::string_view caffe2::TypeMeta::name() const {
  switch (__type) {
#define __GN_ROW(Name, Type, number) case c10::k##Name: return #Type;
    __GN_EACH_DTYPE(__GN_ROW)
#undef __GN_ROW
    default: return toString(__type);
  }
}
std::ostream& caffe2::operator<<(std::ostream& out, TypeMeta dtype) { return out << dtype.name(); }

namespace c10 {

Error::Error(std::string message, const char* kind) : __message(message), __kind(kind) {}
const char* Error::what() const noexcept { return __message.c_str(); }

const char* toString(ScalarType dtype) {
#define __GN_ROW(Name, Type, number) if (dtype == k##Name) return #Name;
  __GN_EACH_DTYPE(__GN_ROW) __GN_EACH_OPAQUE_DTYPE(__GN_ROW)
#undef __GN_ROW
  return "UNKNOWN_SCALAR";
}
size_t elementSize(ScalarType dtype) {
#define __GN_ROW(Name, Type, number) if (dtype == k##Name) return sizeof(Type);
  __GN_EACH_DTYPE(__GN_ROW) __GN_EACH_OPAQUE_DTYPE(__GN_ROW)
#undef __GN_ROW
  AT_ERROR("Unknown ScalarType");
}
bool isFloatingType(ScalarType dtype) {
  const auto floating = {kHalf, kFloat, kDouble, kBFloat16, kFloat8_e5m2, kFloat8_e4m3fn};
  return std::count(floating.begin(), floating.end(), dtype);
}

Device::Device(const std::string& name) : Device(name == "cpu" ? kCPU : kCUDA) {
  int index = -1, end = 0;
  sscanf(name.c_str(), "cuda%n:%d%n", &end, &index, &end);
  TORCH_CHECK(is_cpu() || (end && size_t(end) == name.size()), "Invalid device string: '", name, "'");
  __index = index;
}
std::string Device::str() const { return has_index() ? c10::str(__type, ":", int(__index)) : c10::str(__type); }

std::ostream& operator<<(std::ostream& out, ScalarType dtype) { return out << toString(dtype); }
std::ostream& operator<<(std::ostream& out, DeviceType type) { return out << (type == kCUDA ? "cuda" : "cpu"); }
std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.str(); }
std::ostream& operator<<(std::ostream& out, const TensorOptions& options) {
  return out << "TensorOptions(dtype=" << options.dtype() << ", device=" << options.device() << ")";
}
std::ostream& operator<<(std::ostream& out, const Scalar& x) {
  return x.isFloatingPoint() ? out << x.__number : out << x.__integer;
}

DeviceIndex cuda::current_device() {
  int device = 0;
  return cudaGetDevice(&device), device;
}
void cuda::set_device(DeviceIndex device) {
  if (device != current_device()) C10_CUDA_CHECK(cudaSetDevice(device));
}

}  // namespace c10

c10::DeviceIndex torch::cuda::device_count() {
  int count = 0;
  return cudaGetDeviceCount(&count), count;
}
void torch::cuda::synchronize(int64_t) { __gn_torch::wait_for_devices(); }

namespace at {

using __gn_torch::ask, __gn_torch::state, __gn_torch::Talking;

Tensor::Tensor(const Tensor& other) noexcept { *this = other; }
Tensor::~Tensor() { if (__facts) *this = Tensor(); }
Tensor& Tensor::operator=(const Tensor& other) & noexcept {
  Talking held(state().talking);
  if (other.__facts) other.__facts->references++;
  __gn_torch::Facts* const old = std::exchange(__facts, other.__facts);
  if (old && !--old->references) {
    state().released.push_back(old->handle), state().tensors.erase(old->handle);
    delete old;
  }
  return *this;
}

const __gn_torch::Facts& Tensor::__known() const {
  TORCH_CHECK(__facts, "the tensor is undefined: nothing has been assigned to it");
  return *__facts;
}

static int64_t along(IntArrayRef each, int64_t axis) {
  const int64_t count = each.size();
  TORCH_CHECK_INDEX(count, "Dimension specified as ", axis, " but tensor has no dimensions");
  TORCH_CHECK_INDEX(-count <= axis && axis < count, "Dimension out of range (expected to be in range of [",
                    -count, ", ", count - 1, "], but got ", axis, ")");
  return each[axis < 0 ? axis + count : axis];
}
int64_t Tensor::size(int64_t axis) const { return along(sizes(), axis); }
int64_t Tensor::stride(int64_t axis) const { return along(strides(), axis); }
int64_t Tensor::numel() const {
  return __facts ? std::accumulate(sizes().begin(), sizes().end(), int64_t(1), std::multiplies()) : 0;
}
TensorOptions Tensor::options() const { return TensorOptions(scalar_type()).device(device()); }

bool Tensor::is_contiguous(MemoryFormat format) const {
  return format == MemoryFormat::Contiguous ? __known().is_contiguous : ask(".is_contiguous", {*this, format}).integer;
}
Tensor Tensor::contiguous(MemoryFormat format) const {
  return is_contiguous(format) ? *this : ask(".contiguous", {*this, format}).tensor;
}

void* Tensor::data_ptr() const {
  if (!__known().address && numel()) {
    ask("address", {*this});
    if (is_cpu()) __gn_torch::wait_for_devices();  // The driver's answer brings any new mapping.
  }
  return __facts->address;
}
void* Tensor::__data_as(ScalarType wanted) const {
  TORCH_CHECK(scalar_type() == wanted, "expected scalar type ", wanted, " but found ", scalar_type());
  return data_ptr();
}

Scalar Tensor::item() const { return ask(".item", {*this}).scalar(); }
bool Tensor::equal(const Tensor& other) const { return ask("equal", {*this, other}).integer; }
bool Tensor::allclose(const Tensor& other, double rtol, double atol, bool equal_nan) const {
  return ask("allclose", {*this, other, rtol, atol, equal_nan}).integer;
}
std::vector<Tensor> Tensor::__list(const char* name, __gn_torch::Arguments arguments) {
  return __gn_torch::Converter<std::vector<Tensor>>::get(ask(name, arguments));
}
std::tuple<Tensor, Tensor> Tensor::__pair(const char* name, __gn_torch::Arguments arguments) {
  const std::vector<Tensor> both = __list(name, arguments);
  return {both.at(0), both.at(1)};
}
std::ostream& operator<<(std::ostream& out, const Tensor& x) {
  return out << (x.defined() ? ask(".__repr__", {x}).text : "[ Tensor (undefined) ]");
}

NoGradGuard::NoGradGuard() : __was_enabled(ask("swap_grad_mode", {false}).integer) {}
NoGradGuard::~NoGradGuard() { ask("swap_grad_mode", {__was_enabled}); }

}  // namespace at
