// PYBIND11_MODULE and TORCH_LIBRARY, which tell Python of functions. See torch_api.h.
#pragma once

namespace __gn_torch {

// A function or a lambda, with its types.
struct Callable {
  const void* object;
  void (*describe)();
  void (*invoke)(const void* object, const Value* arguments);
};

void begin_result();  // The function has returned, and its result is put next.

template <class T> struct Held {
  decltype(Converter<T>::get(std::declval<const Value&>())) value;
  auto& get() { return value; }
};

template <class Parameter, class Holder>
using Forwarded = std::conditional_t<std::is_rvalue_reference_v<Parameter>, Parameter, Holder>;

template <class Function, class Result, class... Ps, size_t... At>
Callable bound(const Function& function, Result (*)(Ps...), std::index_sequence<At...>) {
  const auto describe = [] {
    put_raw("["), Converter<std::decay_t<Result>>::describe();
    ((put_raw(","), Converter<std::decay_t<Ps>>::describe()), ...), put_raw("]");
  };
  const auto invoke = [](const void* object, [[maybe_unused]] const Value* given) {
    const auto call = [&](auto&... held) {
      Function& callee = *(Function*)object;
      if constexpr (std::is_void_v<Result>) {
        callee(std::forward<Forwarded<Ps, decltype(held)>>(held)...), begin_result(), put_raw("null");
      } else {
        const auto& result = callee(std::forward<Forwarded<Ps, decltype(held)>>(held)...);
        begin_result(), Converter<std::decay_t<Result>>::put(result);
      }
    };
    call(Held<std::decay_t<Ps>>{Converter<std::decay_t<Ps>>::get(given[At])}.get()...);
  };
  return {new Function(function), describe, invoke};
}

template <class Result, class... Ps> auto signature(Result (*)(Ps...)) -> Result (*)(Ps...);
template <class Class, class Result, class... Ps> auto signature(Result (Class::*)(Ps...) const) -> Result (*)(Ps...);
template <class Class, class Result, class... Ps> auto signature(Result (Class::*)(Ps...)) -> Result (*)(Ps...);
template <class Lambda> auto signature(const Lambda&) -> decltype(signature(&Lambda::operator()));
template <class Result, class... Ps> auto places(Result (*)(Ps...)) { return std::index_sequence_for<Ps...>(); }

template <class Function> Callable callable(Function function) {
  const decltype(signature(function)) shape = nullptr;
  return bound(function, shape, places(shape));
}

// Python is told at once. for_torch/modules.py and libraries.py have a method for each `what`.
void define(const char* what, Arguments);
void define(const char* what, const Callable&, Arguments);

// Each runs when the process has started, in the order in which they were made.
struct Start {
  explicit Start(void (*action)());
};

}  // namespace __gn_torch

namespace pybind11 {

struct none {};

template <class T> struct __with_default {
  const char* name;
  T value;
};
struct arg {
  constexpr explicit arg(const char* name) : name(name) {}
  template <class T> __with_default<T> operator=(T value) const { return {name, value}; }
  const char* name;
};
namespace literals {
constexpr arg operator""_a(const char* name, size_t) { return arg(name); }
}  // namespace literals

// Host code runs in a process of its own, so these change nothing.
struct gil_scoped_release { gil_scoped_release() {} };
template <class...> struct call_guard {};

class module_ {
 public:
  template <class Function, class... Extras>
  module_& def(const char* name, Function&& function, const Extras&... extras) {
    __gn_torch::define("function", __gn_torch::callable(function), {name, extras...});
    return *this;
  }
  struct __member {
    const char* name;
    void operator=(const __gn_torch::Argument& value) const { __gn_torch::define("attribute", {name, value}); }
  };
  __member attr(const char* name) const { return {name}; }
  __member doc() const { return {"__doc__"}; }
};
using module = module_;

}  // namespace pybind11
namespace py = pybind11;

namespace __gn_torch {
template <> struct Converter<py::none> { static void put(py::none) { put_raw("null"); } };
template <class... Ts> struct Converter<py::call_guard<Ts...>> {
  static void put(py::call_guard<Ts...>) { put_raw("null"); }
};
template <> struct Converter<py::arg> {
  static void put(py::arg x) { const Argument parts[] = {x.name}; Argument::__list(parts, 1); }
};
template <class T> struct Converter<py::__with_default<T>> {
  static void put(const py::__with_default<T>& x) {
    const Argument parts[] = {x.name, x.value};
    Argument::__list(parts, 2);
  }
};
}  // namespace __gn_torch

namespace c10 {
enum class DispatchKey { CPU, CUDA };
}

namespace torch {

template <class Function> auto wrap_pybind_function(Function&& function) { return function; }

class Library {
 public:
  Library(const char* name, const char* key) : __name(name), __key(key) {}
  Library& def(const char* schema) { return __gn_torch::define("schema", {__name, schema}), *this; }
  template <class Function> Library& def(const char* name, Function&& function) {
    return __gn_torch::define("operator", __gn_torch::callable(function), {__name, name}), *this;
  }
  template <class Function> Library& impl(const char* name, Function&& function) {
    return __impl(name, __key, function);
  }
  template <class Function> Library& impl(const char* name, DeviceType type, Function&& function) {
    return __impl(name, type == kCUDA ? "CUDA" : "CPU", function);
  }
  template <class Function> Library& impl(const char* name, DispatchKey key, Function&& function) {
    return impl(name, DeviceType(key), function);
  }

 private:
  template <class Function> Library& __impl(const char* name, const char* key, Function function) {
    return __gn_torch::define("implementation", __gn_torch::callable(function), {__name, name, key}), *this;
  }
  const char *__name, *__key;
};

}  // namespace torch

#define __GN_BLOCK(function, Type, variable, ...)                                        \
  static void function(Type&);                                                           \
  static const ::__gn_torch::Start C10_CONCATENATE(function, _start)([] { __VA_ARGS__; }); \
  static void function([[maybe_unused]] Type& variable)
#define __GN_LIBRARY(function, name, key, variable) \
  __GN_BLOCK(function, ::torch::Library, variable, ::torch::Library library(name, key); function(library))
#define __GN_UNIQUE C10_CONCATENATE(__gn_library_, __COUNTER__)

#define PYBIND11_MODULE(name, variable)                                                     \
  __GN_BLOCK(__gn_module, ::pybind11::module_, variable, ::pybind11::module_ module;        \
             ::__gn_torch::define("module", {C10_STRINGIZE(name)}); __gn_module(module))
#define TORCH_LIBRARY(name, variable) __GN_LIBRARY(__GN_UNIQUE, #name, "CompositeImplicitAutograd", variable)
#define TORCH_LIBRARY_FRAGMENT(name, variable) TORCH_LIBRARY(name, variable)
#define TORCH_LIBRARY_IMPL(name, key, variable) __GN_LIBRARY(__GN_UNIQUE, #name, #key, variable)
#define TORCH_FN(function) function
