// Dtypes, devices, options, scalars and lists of sizes. See torch_api.h.
#pragma once

// Each has its name, its type in C++ and its number, by which for_torch/wire.py knows it.
#define __GN_EACH_DTYPE(each)                                                             \
  each(Byte, uint8_t, 0) each(Char, int8_t, 1) each(Short, int16_t, 2) each(Int, int, 3)  \
  each(Long, int64_t, 4) each(Half, c10::Half, 5) each(Float, float, 6)                   \
  each(Double, double, 7) each(Bool, bool, 11) each(BFloat16, c10::BFloat16, 15)          \
  each(UInt16, uint16_t, 27) each(UInt32, uint32_t, 28) each(UInt64, uint64_t, 29)
// Tensors may have these too, and code reaches their elements through `data_ptr()`.
#define __GN_EACH_OPAQUE_DTYPE(each)                                                \
  each(ComplexFloat, float[2], 9) each(ComplexDouble, double[2], 10)                \
  each(Float8_e5m2, char, 23) each(Float8_e4m3fn, char, 24)

namespace c10 {

#define __GN_ROW(Name, Type, number) Name = number,
enum class ScalarType : int8_t { __GN_EACH_DTYPE(__GN_ROW) __GN_EACH_OPAQUE_DTYPE(__GN_ROW) };
#undef __GN_ROW
#define __GN_ROW(Name, Type, number) constexpr ScalarType k##Name = ScalarType::Name;
__GN_EACH_DTYPE(__GN_ROW) __GN_EACH_OPAQUE_DTYPE(__GN_ROW)
#undef __GN_ROW

template <class T> struct CppTypeToScalarType {
  static_assert(sizeof(T*) == 0,
                "gn: no dtype of PyTorch's has this C++ type. Cast the pointer instead, as in "
                "reinterpret_cast<half*>(x.data_ptr<at::Half>()); a Long is an int64_t");
};
namespace impl {
template <ScalarType> struct ScalarTypeToCPPType;
template <ScalarType dtype> using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<dtype>::type;
}  // namespace impl
#define __GN_ROW(Name, Type, number)                                                         \
  template <> struct CppTypeToScalarType<Type> : std::integral_constant<ScalarType, k##Name> {}; \
  template <> struct impl::ScalarTypeToCPPType<k##Name> { using type = Type; };
__GN_EACH_DTYPE(__GN_ROW)
#undef __GN_ROW

const char* toString(ScalarType);
size_t elementSize(ScalarType);
bool isFloatingType(ScalarType);
std::ostream& operator<<(std::ostream&, ScalarType);

}  // namespace c10

namespace caffe2 {
struct TypeMeta {  // What `dtype()` gives.
  c10::ScalarType __type;
  c10::ScalarType toScalarType() const { return __type; }
  size_t itemsize() const { return c10::elementSize(__type); }
  std::string_view name() const;
  friend bool operator==(TypeMeta a, TypeMeta b) { return a.__type == b.__type; }
  friend bool operator==(TypeMeta a, c10::ScalarType b) { return a.__type == b; }
  friend bool operator==(c10::ScalarType a, TypeMeta b) { return a == b.__type; }
  friend bool operator!=(TypeMeta a, TypeMeta b) { return a.__type != b.__type; }
  friend bool operator!=(TypeMeta a, c10::ScalarType b) { return a.__type != b; }
  friend bool operator!=(c10::ScalarType a, TypeMeta b) { return a != b.__type; }
};
std::ostream& operator<<(std::ostream&, TypeMeta);
}  // namespace caffe2

namespace c10 {

inline ScalarType typeMetaToScalarType(caffe2::TypeMeta dtype) { return dtype.__type; }

enum class DeviceType : int8_t { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
using DeviceIndex = int8_t;

struct Device {
  using Type = DeviceType;
  Device(DeviceType type, DeviceIndex index = -1) : __type(type), __index(index) {}
  Device(const std::string& name);
  DeviceType type() const { return __type; }
  DeviceIndex index() const { return __index; }
  bool has_index() const { return __index >= 0; }
  bool is_cuda() const { return __type == kCUDA; }
  bool is_cpu() const { return __type == kCPU; }
  std::string str() const;
  bool operator==(const Device& other) const { return __type == other.__type && __index == other.__index; }
  bool operator!=(const Device& other) const { return !(*this == other); }

  DeviceType __type;
  DeviceIndex __index;
};
std::ostream& operator<<(std::ostream&, DeviceType);
std::ostream& operator<<(std::ostream&, const Device&);

enum class Layout : int8_t { Strided };
constexpr Layout kStrided = Layout::Strided;
enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

struct TensorOptions {
  TensorOptions() = default;
  TensorOptions(ScalarType dtype) : __dtype(int(dtype)) {}
  TensorOptions(caffe2::TypeMeta dtype) : TensorOptions(dtype.__type) {}
  TensorOptions(Device device) : __has_device(true), __device(device) {}
  TensorOptions(DeviceType type) : TensorOptions(Device(type)) {}

  TensorOptions dtype(ScalarType value) const { return __with(&TensorOptions::__dtype, int(value)); }
  TensorOptions dtype(caffe2::TypeMeta value) const { return dtype(value.__type); }
  template <class T> TensorOptions dtype() const { return dtype(CppTypeToScalarType<T>::value); }
  template <class First, class... Rest> TensorOptions device(const First& first, Rest... rest) const {
    TensorOptions changed = *this;
    return changed.__device = Device(first, rest...), changed.__has_device = true, changed;
  }
  TensorOptions device(Device value) const { return device<Device>(value); }
  TensorOptions layout(Layout) const { return *this; }
  TensorOptions requires_grad(bool value) const { return __with(&TensorOptions::__requires_grad, value); }
  TensorOptions pinned_memory(bool value) const { return __with(&TensorOptions::__is_pinned, value); }
  TensorOptions memory_format(MemoryFormat value) const { return __with(&TensorOptions::__format, int(value)); }
  caffe2::TypeMeta dtype() const { return {__dtype < 0 ? kFloat : ScalarType(__dtype)}; }
  Device device() const { return __device; }
  bool requires_grad() const { return __requires_grad; }

  TensorOptions __with(int TensorOptions::* member, int value) const {
    TensorOptions changed = *this;
    return changed.*member = value, changed;
  }
  int __dtype = -1, __format = -1, __requires_grad = false, __is_pinned = false;
  bool __has_device = false;
  Device __device = kCPU;
};
std::ostream& operator<<(std::ostream&, const TensorOptions&);

inline TensorOptions dtype(ScalarType value) { return value; }
inline TensorOptions dtype(caffe2::TypeMeta value) { return value; }
template <class T> TensorOptions dtype() { return CppTypeToScalarType<T>::value; }
inline TensorOptions device(Device value) { return value; }
inline TensorOptions requires_grad(bool value = true) { return TensorOptions().requires_grad(value); }

class Scalar {
 public:
  Scalar() : Scalar(0) {}
  template <class T, std::enable_if_t<std::is_arithmetic_v<T> || std::is_same_v<T, Half> ||
                                      std::is_same_v<T, BFloat16>, int> = 0>
  Scalar(T value) : __number(value), __type(std::is_same_v<T, bool> ? kBool : std::is_integral_v<T> ? kLong : kDouble) {
    if constexpr (std::is_integral_v<T>) __integer = value;
  }
  template <class T> T to() const { return isFloatingPoint() ? T(__number) : T(__integer); }
  double toDouble() const { return to<double>(); }
  float toFloat() const { return to<float>(); }
  int64_t toLong() const { return to<int64_t>(); }
  int toInt() const { return to<int>(); }
  bool toBool() const { return to<bool>(); }
  bool isFloatingPoint() const { return __type == kDouble; }
  ScalarType type() const { return __type; }

  int64_t __integer = 0;
  double __number;
  ScalarType __type;
};
std::ostream& operator<<(std::ostream&, const Scalar&);

template <class T> class ArrayRef {
 public:
  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& only) : ArrayRef(&only, 1) {}
  constexpr ArrayRef(const T* items, size_t count) : __items(items), __count(count) {}
  constexpr ArrayRef(const std::initializer_list<T>& items) : ArrayRef(items.begin(), items.size()) {}
  ArrayRef(const std::vector<T>& items) : ArrayRef(items.data(), items.size()) {}
  template <size_t N> constexpr ArrayRef(const std::array<T, N>& items) : ArrayRef(items.data(), N) {}
  template <size_t N> constexpr ArrayRef(const T (&items)[N]) : ArrayRef(items, N) {}

  constexpr const T* data() const { return __items; }
  constexpr const T* begin() const { return __items; }
  constexpr const T* end() const { return __items + __count; }
  constexpr size_t size() const { return __count; }
  constexpr bool empty() const { return !__count; }
  constexpr const T& operator[](size_t index) const { return __items[index]; }
  const T& at(size_t index) const {
    TORCH_CHECK(index < __count, "ArrayRef: invalid index Index = ", index, "; Length = ", __count);
    return __items[index];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(__count - 1); }
  ArrayRef slice(size_t start, size_t count) const {
    TORCH_CHECK(start + count <= __count, "ArrayRef: invalid slice, N = ", start, "; M = ", count);
    return {__items + start, count};
  }
  ArrayRef slice(size_t start) const { return slice(start, __count - start); }
  std::vector<T> vec() const { return {begin(), end()}; }
  bool equals(ArrayRef other) const { return std::equal(begin(), end(), other.begin(), other.end()); }
  friend bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }
  friend bool operator!=(ArrayRef a, ArrayRef b) { return !a.equals(b); }
  friend std::ostream& operator<<(std::ostream& out, ArrayRef list) {
    out << "[";
    for (const T& item : list) out << (&item == list.begin() ? "" : ", ") << item;
    return out << "]";
  }

 private:
  const T* __items = nullptr;
  size_t __count = 0;
};
using IntArrayRef = ArrayRef<int64_t>;

}  // namespace c10
