// c10::Half and c10::BFloat16, which compute in float. See torch_api.h.
#pragma once

#ifdef __CUDA__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace __gn_torch {

// For host code. Kernels convert as `__half` and `__nv_bfloat16` do.
float from_half(unsigned short), from_bfloat16(unsigned short);
unsigned short to_half(float), to_bfloat16(float);

}  // namespace __gn_torch

#ifdef __CUDA_ARCH__
#define __GN_ENCODE(Cuda, name, value) __builtin_bit_cast(unsigned short, Cuda(value))
#define __GN_DECODE(Cuda, name, bits) float(__builtin_bit_cast(Cuda, bits))
#else
#define __GN_ENCODE(Cuda, name, value) ::__gn_torch::to_##name(value)
#define __GN_DECODE(Cuda, name, bits) ::__gn_torch::from_##name(bits)
#endif

#ifdef __CUDA__
#define __GN_WITH_CUDAS(Type, Cuda, how)                                                     \
  C10_HOST_DEVICE Type(const Cuda& value) : x(__builtin_bit_cast(unsigned short, value)) {} \
  how C10_HOST_DEVICE operator Cuda() const { return __builtin_bit_cast(Cuda, x); }
#else
#define __GN_WITH_CUDAS(Type, Cuda, how)
#endif

// With a float or a double the result has that type, and with an integer the narrow one.
#define __GN_MIXED(Type, op, Other, Result, Wide)                                            \
  C10_HOST_DEVICE inline Result operator op(Type a, Other b) { return Wide(float(a)) op Result(b); } \
  C10_HOST_DEVICE inline Result operator op(Other a, Type b) { return Result(a) op Wide(float(b)); }
#define __GN_OPERATOR(Type, op)                                                                \
  C10_HOST_DEVICE inline Type operator op(const Type& a, const Type& b) {                      \
    return float(a) op float(b);                                                               \
  }                                                                                            \
  C10_HOST_DEVICE inline Type& operator op##=(Type& a, const Type& b) { return a = a op b; }   \
  C10_HOST_DEVICE inline float& operator op##=(float& a, const Type& b) { return a op##= float(b); } \
  __GN_MIXED(Type, op, float, float, float) __GN_MIXED(Type, op, double, double, double)       \
  __GN_MIXED(Type, op, int, Type, float) __GN_MIXED(Type, op, int64_t, Type, float)

#define __GN_NARROW_FLOAT(Type, Cuda, name, how)                                         \
  struct alignas(2) Type {                                                               \
    unsigned short x;                                                                    \
    struct from_bits_t {};                                                               \
    C10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }              \
    Type() = default;                                                                    \
    C10_HOST_DEVICE constexpr Type(unsigned short bits, from_bits_t) : x(bits) {}        \
    C10_HOST_DEVICE Type(float value) : x(__GN_ENCODE(Cuda, name, value)) {}             \
    C10_HOST_DEVICE operator float() const { return __GN_DECODE(Cuda, name, x); }        \
    __GN_WITH_CUDAS(Type, Cuda, how)                                                     \
  };                                                                                     \
  __GN_OPERATOR(Type, +) __GN_OPERATOR(Type, -) __GN_OPERATOR(Type, *) __GN_OPERATOR(Type, /) \
  C10_HOST_DEVICE inline Type operator-(const Type& a) { return -float(a); }

namespace c10 {
__GN_NARROW_FLOAT(Half, __half, half, )
__GN_NARROW_FLOAT(BFloat16, __nv_bfloat16, bfloat16, explicit)

#ifdef __CUDA__
__device__ inline Half __ldg(const Half* address) { return *address; }
__device__ inline BFloat16 __ldg(const BFloat16* address) { return *address; }
#endif
}  // namespace c10

#define __GN_BITS_OF(Type, name, bits) \
  static constexpr c10::Type name() { return {bits, c10::Type::from_bits()}; }
#define __GN_LIMITS(Type, precision, least, most, step, endless, nan)                        \
  template <> class std::numeric_limits<c10::Type> {                                         \
   public:                                                                                   \
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false;       \
    static constexpr bool has_infinity = true, has_quiet_NaN = true;                         \
    static constexpr int digits = precision;                                                 \
    __GN_BITS_OF(Type, min, least) __GN_BITS_OF(Type, max, most)                             \
    __GN_BITS_OF(Type, lowest, most | 0x8000) __GN_BITS_OF(Type, epsilon, step)              \
    __GN_BITS_OF(Type, infinity, endless) __GN_BITS_OF(Type, quiet_NaN, nan)                 \
  };
__GN_LIMITS(Half, 11, 0x0400, 0x7bff, 0x1400, 0x7c00, 0x7e00)
__GN_LIMITS(BFloat16, 8, 0x0080, 0x7f7f, 0x3c00, 0x7f80, 0x7fc0)

#undef __GN_OPERATOR
#undef __GN_MIXED
#undef __GN_LIMITS
