// Macros, exceptions and checks. See torch_api.h.
#pragma once

#ifdef __CUDA__
#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#else
#define C10_HOST
#define C10_DEVICE
#define C10_HOST_DEVICE
#endif
#define C10_LIKELY(condition) (condition)
#define C10_UNLIKELY(condition) (condition)
#define C10_RESTRICT __restrict
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define C10_STRINGIZE(text) __GN_STRINGIZE(text)
#define C10_CONCATENATE(a, b) __GN_CONCATENATE(a, b)
#define __GN_STRINGIZE(text) #text
#define __GN_CONCATENATE(a, b) a##b
#define TORCH_API
#define CUDA_KERNEL_ASSERT(condition) assert(condition)

namespace c10 {

using std::make_optional;
using std::nullopt;
using std::optional;
using std::string_view;

template <class... Parts> std::string str(const Parts&... parts) {
  std::ostringstream text;
  (void)(text << ... << parts);
  return text.str();
}
inline std::string str(const char* text) { return text; }

// In Python it is the built-in exception that `kind` names.
class Error : public std::exception {
 public:
  explicit Error(std::string message, const char* kind = "RuntimeError");
  const char* what() const noexcept override;
  const char* what_without_backtrace() const noexcept { return what(); }
  const std::string& msg() const { return __message; }

  std::string __message, __kind;
};

}  // namespace c10

namespace __gn_torch {
[[noreturn]] void fail(const char* kind, const std::string& message);
void warn(const std::string& message);

template <class... Parts>
[[noreturn]] void fail_check(const char* kind, const char* condition, const Parts&... parts) {
  if constexpr (sizeof...(Parts)) fail(kind, c10::str(parts...));
  else fail(kind, c10::str("Expected ", condition, " to be true, but got false."));
}
}  // namespace __gn_torch

// Each is a whole `if` statement, as PyTorch's are, so that it needs no semicolon.
#define __GN_CHECK(kind, condition, ...) \
  if (!(condition)) { ::__gn_torch::fail_check(kind, #condition, ##__VA_ARGS__); }
#define TORCH_CHECK(...) __GN_CHECK("RuntimeError", __VA_ARGS__)
#define TORCH_CHECK_INDEX(...) __GN_CHECK("IndexError", __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) __GN_CHECK("ValueError", __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) __GN_CHECK("TypeError", __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) __GN_CHECK("NotImplementedError", __VA_ARGS__)
#define TORCH_INTERNAL_ASSERT(condition, ...)                                            \
  TORCH_CHECK(condition, #condition " INTERNAL ASSERT FAILED at ", __FILE__, ":", __LINE__, \
              ". ", ##__VA_ARGS__)
#define AT_ASSERT(...) do { TORCH_INTERNAL_ASSERT(__VA_ARGS__) } while (false)
#define AT_ASSERTM(...) AT_ASSERT(__VA_ARGS__)
#define AT_ERROR(...) do { TORCH_CHECK(false, __VA_ARGS__) } while (false)
#define TORCH_WARN(...) ::__gn_torch::warn(::c10::str(__VA_ARGS__));
#define TORCH_WARN_ONCE(...) \
  [[maybe_unused]] static const bool C10_CONCATENATE(__gn_warned, __LINE__) = \
      (::__gn_torch::warn(::c10::str(__VA_ARGS__)), true)

#define __GN_COMPARE(a, operator, b) \
  TORCH_CHECK((a) operator (b), "Check failed: " #a " " #operator " " #b " (", (a), " vs. ", (b), ").")
#define TORCH_CHECK_EQ(a, b) __GN_COMPARE(a, ==, b)
#define TORCH_CHECK_NE(a, b) __GN_COMPARE(a, !=, b)
#define TORCH_CHECK_LT(a, b) __GN_COMPARE(a, <, b)
#define TORCH_CHECK_LE(a, b) __GN_COMPARE(a, <=, b)
#define TORCH_CHECK_GT(a, b) __GN_COMPARE(a, >, b)
#define TORCH_CHECK_GE(a, b) __GN_COMPARE(a, >=, b)
