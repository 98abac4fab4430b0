// How values pass between C++ and Python. native/torch.h does that, and for_torch/wire.py.
#pragma once

namespace at {
class Tensor;
}

namespace __gn_torch {

// Each adds JSON to the message that is being written.
void put_raw(const char* json);
void put(bool), put(int64_t), put(uint64_t), put(double), put(std::string_view), put(const at::Tensor&);
void put(c10::ScalarType), put(caffe2::TypeMeta), put(c10::Device), put(c10::MemoryFormat);
void put(const c10::TensorOptions&), put(const c10::Scalar&);

template <class T, class = void> struct Converter {
  static_assert(sizeof(T*) == 0,
                "gn: the emulated GPU passes only tensors, numbers, strings, dtypes, devices, and "
                "optionals, vectors and tuples of those, between Python and C++");
};

// One argument of an operation, which lives for as long as the call's expression.
class Argument {
 public:
  Argument() : __put([](const void*, size_t) { put_raw("null"); }) {}
  Argument(std::initializer_list<Argument> items) : __data(items.begin()), __count(items.size()), __put(__list) {}
  template <class T> Argument(const T& value) : __data(&value), __put(__one<T>) {}

  static const Argument __absent;
  static void __list(const void* items, size_t count);  // It leaves out those that are absent.
  template <class T> static void __one(const void* value, size_t) { Converter<T>::put(*(const T*)value); }

  const void* __data = nullptr;
  size_t __count = 0;
  void (*__put)(const void*, size_t);
};

struct Value;
using Arguments = std::initializer_list<Argument>;

// The name of a method starts with a dot. Python's exception is thrown as a c10::Error.
Value ask(const char* name, Arguments);
at::Tensor tensor_from(const char* name, Arguments);

}  // namespace __gn_torch

#define __GN_PARAMETER(name) const ::__gn_torch::Argument& name = ::__gn_torch::Argument::__absent
#define __GN_PARAMETERS                                                                   \
  __GN_PARAMETER(__a), __GN_PARAMETER(__b), __GN_PARAMETER(__c), __GN_PARAMETER(__d),     \
  __GN_PARAMETER(__e), __GN_PARAMETER(__f), __GN_PARAMETER(__g), __GN_PARAMETER(__h)
#define __GN_ARGUMENTS __a, __b, __c, __d, __e, __f, __g, __h
