// The macros that run a lambda with `scalar_t` as a tensor's type. See torch_api.h.
#pragma once

namespace __gn_torch {
template <class T> c10::ScalarType dispatched(const T& dtype) {
  static_assert(std::is_same_v<T, c10::ScalarType>,
                "gn: write `x.scalar_type()`: PyTorch's dispatch macros no longer take `x.type()`");
  if constexpr (std::is_same_v<T, c10::ScalarType>) return dtype;
}
[[noreturn]] void not_dispatched(const char* name, c10::ScalarType);
}  // namespace __gn_torch

#define AT_DISPATCH_SWITCH(TYPE, NAME, ...)                             \
  [&] {                                                                 \
    switch (const auto __dtype = ::__gn_torch::dispatched(TYPE)) {      \
      __VA_ARGS__                                                       \
      default: ::__gn_torch::not_dispatched(NAME, __dtype);             \
    }                                                                   \
  }()
#define __GN_CASE(alias, dtype, ...)                                            \
  case dtype: {                                                                 \
    using alias [[maybe_unused]] = ::c10::impl::ScalarTypeToCPPTypeT<dtype>;    \
    return __VA_ARGS__();                                                       \
  }
#define AT_DISPATCH_CASE(dtype, ...) __GN_CASE(scalar_t, dtype, __VA_ARGS__)
#define __GN_CASES(first, second, ...) AT_DISPATCH_CASE(first, __VA_ARGS__) AT_DISPATCH_CASE(second, __VA_ARGS__)

#define AT_DISPATCH_CASE_FLOATING_TYPES(...) __GN_CASES(::c10::kDouble, ::c10::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) __GN_CASES(::c10::kHalf, ::c10::kBFloat16, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)                                                     \
  __GN_CASES(::c10::kByte, ::c10::kChar, __VA_ARGS__) __GN_CASES(::c10::kInt, ::c10::kLong, __VA_ARGS__) \
  AT_DISPATCH_CASE(::c10::kShort, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)

// A family of types, with none to three more.
#define __GN_AND0(cases, TYPE, NAME, ...) AT_DISPATCH_SWITCH(TYPE, NAME, cases(__VA_ARGS__))
#define __GN_AND1(cases, a, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, cases(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define __GN_AND2(cases, a, b, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, cases(__VA_ARGS__) __GN_CASES(a, b, __VA_ARGS__))
#define __GN_AND3(cases, a, b, c, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, cases(__VA_ARGS__) __GN_CASES(a, b, __VA_ARGS__) AT_DISPATCH_CASE(c, __VA_ARGS__))

#define AT_DISPATCH_FLOATING_TYPES(...) __GN_AND0(AT_DISPATCH_CASE_FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(...) __GN_AND1(AT_DISPATCH_CASE_FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(...) __GN_AND2(AT_DISPATCH_CASE_FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND3(...) __GN_AND3(AT_DISPATCH_CASE_FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) AT_DISPATCH_FLOATING_TYPES_AND(::c10::kHalf, __VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(...) __GN_AND0(AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(...) __GN_AND0(AT_DISPATCH_CASE_INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(...) __GN_AND1(AT_DISPATCH_CASE_INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES(...) __GN_AND0(AT_DISPATCH_CASE_ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(...) __GN_AND1(AT_DISPATCH_CASE_ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(...) __GN_AND2(AT_DISPATCH_CASE_ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(...) __GN_AND3(AT_DISPATCH_CASE_ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INDEX_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, __GN_CASE(index_t, ::c10::kInt, __VA_ARGS__) \
                     __GN_CASE(index_t, ::c10::kLong, __VA_ARGS__))
