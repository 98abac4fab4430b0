// at::Tensor: a counted reference to a tensor that Python holds. See torch_api.h.
#pragma once

namespace __gn_torch {

struct Facts {
  int64_t handle, references;
  std::vector<int64_t> sizes, strides;
  int64_t offset;
  void* address;  // Null until it is known.
  c10::ScalarType dtype;
  c10::Device device = c10::kCPU;
  bool requires_grad, is_contiguous;
};

}  // namespace __gn_torch

namespace at {

struct DeprecatedTypeProperties {  // What `type()` gives.
  TensorOptions __options;
  bool is_cuda() const { return __options.device().is_cuda(); }
  ScalarType scalarType() const { return __options.dtype().toScalarType(); }
  operator TensorOptions() const { return __options; }
  bool operator==(const DeprecatedTypeProperties& other) const {
    return is_cuda() == other.is_cuda() && scalarType() == other.scalarType();
  }
};

class Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor&) noexcept;
  ~Tensor();
  Tensor& operator=(const Tensor&) & noexcept;
  // As in `x[0] = y`, these write the elements.
  Tensor& operator=(const Tensor& source) && { return copy_(source), *this; }
  Tensor& operator=(const Scalar& value) && { return fill_(value), *this; }

  bool defined() const { return __facts; }
  bool is_same(const Tensor& other) const { return __facts == other.__facts; }
  int64_t dim() const { return sizes().size(); }
  int64_t ndimension() const { return dim(); }
  IntArrayRef sizes() const { return __known().sizes; }
  IntArrayRef strides() const { return __known().strides; }
  int64_t size(int64_t axis) const, stride(int64_t axis) const, numel() const;
  int64_t storage_offset() const { return __known().offset; }
  int64_t element_size() const { return elementSize(scalar_type()); }
  size_t itemsize() const { return element_size(); }
  size_t nbytes() const { return numel() * element_size(); }
  ScalarType scalar_type() const { return __known().dtype; }
  caffe2::TypeMeta dtype() const { return {scalar_type()}; }
  Device device() const { return __known().device; }
  DeviceIndex get_device() const { return device().index(); }
  Layout layout() const { return kStrided; }
  TensorOptions options() const;
  DeprecatedTypeProperties type() const { return {options()}; }
  bool is_cuda() const { return __facts && device().is_cuda(); }
  bool is_cpu() const { return __facts && device().is_cpu(); }
  bool is_sparse() const { return false; }
  bool is_floating_point() const { return isFloatingType(scalar_type()); }
  bool requires_grad() const { return __known().requires_grad; }
  bool is_contiguous(MemoryFormat = MemoryFormat::Contiguous) const;
  Tensor contiguous(MemoryFormat = MemoryFormat::Contiguous) const;

  void* data_ptr() const;
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }
  template <class T> T* data_ptr() const { return (T*)__data_as(CppTypeToScalarType<T>::value); }
  template <class T> T* mutable_data_ptr() const { return data_ptr<T>(); }
  template <class T> const T* const_data_ptr() const { return data_ptr<std::remove_const_t<T>>(); }
  template <class T> T* data() const { return data_ptr<T>(); }
  Scalar item() const;
  template <class T> T item() const { return item().to<T>(); }

  template <class T, size_t N> TensorAccessor<T, N> accessor() const& { return __accessor<TensorAccessor<T, N>, T>(N); }
  template <class T, size_t N> TensorAccessor<T, N> accessor() && = delete;
#define __GN_PACKED(name, Index, ...)                                                   \
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, ##__VA_ARGS__> \
  auto name() const& { return __accessor<GenericPackedTensorAccessor<T, N, Traits, Index>, T>(N); } \
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, ##__VA_ARGS__> \
  void name() && = delete;
  __GN_PACKED(packed_accessor32, int32_t)
  __GN_PACKED(packed_accessor64, int64_t)
  __GN_PACKED(generic_packed_accessor, Index, class Index = int64_t)
  __GN_PACKED(packed_accessor, Index, class Index = int64_t)
#undef __GN_PACKED

#define __GN_METHOD(name) \
  Tensor name(__GN_PARAMETERS) const { return __gn_torch::tensor_from("." #name, {*this, __GN_ARGUMENTS}); }
#define __GN_IN_PLACE(name)                                                  \
  Tensor& name##_(__GN_PARAMETERS) const {                                   \
    __gn_torch::tensor_from("." #name "_", {*this, __GN_ARGUMENTS});         \
    return const_cast<Tensor&>(*this);                                       \
  }
#define __GN_FOR_PAIR(name) \
  std::tuple<Tensor, Tensor> name(__GN_PARAMETERS) const { return __pair("." #name, {*this, __GN_ARGUMENTS}); }
#define __GN_FOR_LIST(name) \
  std::vector<Tensor> name(__GN_PARAMETERS) const { return __list("." #name, {*this, __GN_ARGUMENTS}); }
#define __GN_EXTREME(name)                                                                  \
  Tensor name() const { return __gn_torch::tensor_from("." #name, {*this}); }               \
  Tensor name(const Tensor& other) const { return __gn_torch::tensor_from("." #name, {*this, other}); } \
  std::tuple<Tensor, Tensor> name(int64_t axis, bool keeps = false) const {                 \
    return __pair("." #name, {*this, axis, keeps});                                         \
  }
  __GN_EACH_WITH_IN_PLACE(__GN_METHOD) __GN_EACH_OF_BOTH(__GN_METHOD) __GN_EACH_METHOD(__GN_METHOD)
  __GN_EACH_WITH_IN_PLACE(__GN_IN_PLACE) __GN_EACH_IN_PLACE_METHOD(__GN_IN_PLACE)
  __GN_EACH_FOR_PAIR(__GN_FOR_PAIR) __GN_EACH_FOR_LIST(__GN_FOR_LIST)
  __GN_EXTREME(max) __GN_EXTREME(min)
  __GN_METHOD(index) __GN_IN_PLACE(index_put)
#undef __GN_METHOD
#undef __GN_IN_PLACE
#undef __GN_FOR_PAIR
#undef __GN_FOR_LIST
#undef __GN_EXTREME
  bool equal(const Tensor& other) const;
  bool allclose(const Tensor& other, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false) const;

  Tensor operator[](int64_t at) const { return select(0, at); }
  Tensor operator-() const { return neg(); }
  Tensor operator~() const { return bitwise_not(); }
  Tensor& operator+=(const __gn_torch::Argument& other) { return add_(other); }
  Tensor& operator-=(const __gn_torch::Argument& other) { return sub_(other); }
  Tensor& operator*=(const __gn_torch::Argument& other) { return mul_(other); }
  Tensor& operator/=(const __gn_torch::Argument& other) { return div_(other); }

  static std::tuple<Tensor, Tensor> __pair(const char* name, __gn_torch::Arguments);
  static std::vector<Tensor> __list(const char* name, __gn_torch::Arguments);
  const __gn_torch::Facts& __known() const;
  void* __data_as(ScalarType) const;
  template <class Accessor, class T> Accessor __accessor(size_t axes) const {
    TORCH_CHECK(dim() == int64_t(axes), "TensorAccessor expected ", axes, " dims but tensor has ", dim());
    return Accessor(data_ptr<std::remove_const_t<T>>(), sizes().data(), strides().data());
  }
  __gn_torch::Facts* __facts = nullptr;
};

using TensorList = ArrayRef<Tensor>;
std::ostream& operator<<(std::ostream&, const Tensor&);

}  // namespace at
