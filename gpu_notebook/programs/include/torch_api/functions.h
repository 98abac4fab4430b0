// ATen's functions and operators, which the real PyTorch does. See torch_api.h.
#pragma once

namespace at {

// They take any arguments. As templates, they give way to a function of the user's that has their name.
#define __GN_FUNCTION(name)                                                  \
  template <class = void> Tensor name(const Tensor& self, __GN_PARAMETERS) { \
    return __gn_torch::tensor_from(#name, {self, __GN_ARGUMENTS});           \
  }
#define __GN_INTO(name) \
  inline Tensor& name##_out(Tensor& out, __GN_PARAMETERS) { \
    return __gn_torch::tensor_from(#name "_out", {out, __GN_ARGUMENTS}), out; \
  }
#define __GN_FACTORY(name) \
  inline Tensor name(__GN_PARAMETERS) { return __gn_torch::tensor_from(#name, {__GN_ARGUMENTS}); }
#define __GN_AS_METHOD(name) \
  template <class = void> auto name(const Tensor& self, __GN_PARAMETERS) { return self.name(__GN_ARGUMENTS); }
#define __GN_EXTREME(name)                                                                   \
  inline Tensor name(const Tensor& self) { return self.name(); }                             \
  inline Tensor name(const Tensor& self, const Tensor& other) { return self.name(other); }   \
  inline auto name(const Tensor& self, int64_t axis, bool keeps = false) { return self.name(axis, keeps); }
#define __GN_BINARY(op, name, reflected)                                                         \
  inline Tensor operator op(const Tensor& a, const Tensor& b) { return a.name(b); }              \
  inline Tensor operator op(const Tensor& a, const Scalar& b) { return a.name(b); }              \
  inline Tensor operator op(const Scalar& a, const Tensor& b) {                                  \
    return __gn_torch::tensor_from("." #reflected, {b, a});                                      \
  }

__GN_EACH_WITH_IN_PLACE(__GN_FUNCTION) __GN_EACH_OF_BOTH(__GN_FUNCTION) __GN_EACH_FUNCTION(__GN_FUNCTION)
__GN_EACH_FACTORY(__GN_FACTORY) __GN_EACH_FOR_PAIR(__GN_AS_METHOD) __GN_EACH_FOR_LIST(__GN_AS_METHOD)
__GN_INTO(add) __GN_INTO(addmm) __GN_INTO(bmm) __GN_INTO(matmul) __GN_INTO(mm) __GN_INTO(mul)
__GN_EXTREME(max) __GN_EXTREME(min)
__GN_BINARY(+, add, add) __GN_BINARY(-, sub, __rsub__) __GN_BINARY(*, mul, mul)
__GN_BINARY(/, div, __rtruediv__) __GN_BINARY(%, remainder, __rmod__)
__GN_BINARY(==, eq, eq) __GN_BINARY(!=, ne, ne) __GN_BINARY(<, lt, gt) __GN_BINARY(<=, le, ge)
__GN_BINARY(>, gt, lt) __GN_BINARY(>=, ge, le) __GN_BINARY(&, bitwise_and, bitwise_and)
__GN_BINARY(|, bitwise_or, bitwise_or) __GN_BINARY(^, bitwise_xor, bitwise_xor)

#undef __GN_FUNCTION
#undef __GN_INTO
#undef __GN_FACTORY
#undef __GN_AS_METHOD
#undef __GN_EXTREME
#undef __GN_BINARY

inline int64_t numel(const Tensor& self) { return self.numel(); }
inline bool equal(const Tensor& a, const Tensor& b) { return a.equal(b); }
inline bool allclose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false) {
  return a.allclose(b, rtol, atol, equal_nan);
}
inline std::optional<Device> device_of(const Tensor& self) {
  return self.defined() ? std::optional(self.device()) : nullopt;
}

// One thread does it all.
template <class Body> void parallel_for(int64_t begin, int64_t end, int64_t, const Body& body) {
  if (begin < end) body(begin, end);
}

class NoGradGuard {
 public:
  NoGradGuard();
  NoGradGuard(const NoGradGuard&) = delete;
  ~NoGradGuard();

 private:
  bool __was_enabled;
};

namespace indexing {
constexpr std::nullopt_t None = std::nullopt;
constexpr struct EllipsisIndexType {} Ellipsis;
struct Slice {
  Slice(optional<int64_t> start = None, optional<int64_t> stop = None, optional<int64_t> step = None)
      : __bounds(start, stop, step) {}
  std::tuple<optional<int64_t>, optional<int64_t>, optional<int64_t>> __bounds;
};
}  // namespace indexing

// The type in which sums of a type are kept.
template <class T> using opmath_type = std::conditional_t<sizeof(T) == 2 && std::is_class_v<T>, float, T>;
template <class T, bool is_cuda>
using acc_type = std::conditional_t<std::is_integral_v<T>, int64_t,
                                    std::conditional_t<std::is_same_v<T, float> && !is_cuda, double, opmath_type<T>>>;

}  // namespace at

namespace torch {

using Dtype = ScalarType;
constexpr Dtype kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
constexpr Dtype kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
constexpr Dtype kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
constexpr Dtype kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;

namespace cuda {
inline bool is_available() { return true; }
DeviceIndex device_count();
void synchronize(int64_t device = -1);
}  // namespace cuda

}  // namespace torch
