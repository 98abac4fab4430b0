// For each C++ type: `describe` tells Python what it is, `get` takes one from Python, which has
// checked that it fits, and `put` gives one. See torch_api.h.
#pragma once

namespace __gn_torch {

// From Python. Whoever reads it knows which member has a meaning.
struct Value {
  enum Kind { NONE, BOOL, INTEGER, REAL, TEXT, TENSOR, LIST } kind;
  int64_t integer;
  double real;
  std::string text;
  at::Tensor tensor;
  std::vector<Value> items;

  Value();
  Value(Value&&) noexcept;
  ~Value();
  c10::Scalar scalar() const;
};

#define __GN_CONVERTER(Type, name, value)                       \
  template <> struct Converter<Type> {                          \
    static void describe() { put_raw("[\"" name "\"]"); }       \
    static Type get(const Value& given) { return value; }       \
    static void put(const Type& x) { ::__gn_torch::put(x); }    \
  };
__GN_CONVERTER(at::Tensor, "Tensor", given.tensor)
__GN_CONVERTER(bool, "bool", given.integer)
__GN_CONVERTER(std::string_view, "str", given.text)
__GN_CONVERTER(c10::Scalar, "Scalar", given.scalar())
__GN_CONVERTER(c10::ScalarType, "ScalarType", c10::ScalarType(given.integer))
__GN_CONVERTER(c10::Device, "Device", c10::Device(given.text))
#undef __GN_CONVERTER

template <> struct Converter<void> {
  static void describe() { put_raw("[\"tuple\"]"); }
};
template <> struct Converter<std::string> : Converter<std::string_view> {
  static std::string get(const Value& given) { return given.text; }
};
template <> struct Converter<const char*> : Converter<std::string_view> {
  static const char* get(const Value& given) { return given.text.c_str(); }
};
template <size_t N> struct Converter<char[N]> : Converter<const char*> {};

template <class T> struct Converter<T, std::enable_if_t<std::is_integral_v<T>>> {
  static void describe() {
    const char* const kind = "int";
    const T least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
    const Argument parts[] = {kind, least, most};
    Argument::__list(parts, 3);
  }
  static T get(const Value& given) { return T(given.integer); }
  static void put(T x) { ::__gn_torch::put(std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>(x)); }
};
template <class T> struct Converter<T, std::enable_if_t<std::is_floating_point_v<T>>> {
  static void describe() { put_raw("[\"float\"]"); }
  static T get(const Value& given) { return T(given.real); }
  static void put(T x) { ::__gn_torch::put(double(x)); }
};

template <class T> struct Converter<std::optional<T>> {
  static void describe() { put_raw("[\"optional\","), Converter<T>::describe(), put_raw("]"); }
  static std::optional<T> get(const Value& given) {
    if (given.kind == Value::NONE) return std::nullopt;
    return Converter<T>::get(given);
  }
  static void put(const std::optional<T>& x) { x ? Converter<T>::put(*x) : put_raw("null"); }
};

template <class T> struct Converter<std::vector<T>> {
  static void describe() { put_raw("[\"list\","), Converter<T>::describe(), put_raw("]"); }
  static std::vector<T> get(const Value& given) {
    std::vector<T> items;
    for (const Value& item : given.items) items.push_back(Converter<T>::get(item));
    return items;
  }
  template <class List> static void put(const List& items) {
    const char* before = "";
    put_raw("[");
    for (const T& item : items) put_raw(before), Converter<T>::put(item), before = ",";
    put_raw("]");
  }
};
template <class T> struct Converter<c10::ArrayRef<T>> : Converter<std::vector<T>> {};

template <class Tuple, class... Ts> struct TupleConverter {
  static void describe() { put_raw("[\"tuple\""), ((put_raw(","), Converter<Ts>::describe()), ...), put_raw("]"); }
  static Tuple get(const Value& given) {
    [[maybe_unused]] const Value* next = given.items.data();
    return Tuple{Converter<Ts>::get(*next++)...};
  }
  static void put(const Tuple& items) {
    put_raw("{\"tuple\":");
    std::apply([](const auto&... each) {
      const Argument parts[] = {Argument::__absent, each...};
      Argument::__list(parts, sizeof...(Ts) + 1);
    }, items);
    put_raw("}");
  }
};
template <class... Ts> struct Converter<std::tuple<Ts...>> : TupleConverter<std::tuple<Ts...>, std::decay_t<Ts>...> {};
template <class A, class B> struct Converter<std::pair<A, B>> : TupleConverter<std::pair<A, B>, A, B> {};

// These are only arguments of operations.
#define __GN_OPERAND(Type, ...) \
  template <> struct Converter<Type> { static void put(const Type& x) { (void)x, __VA_ARGS__; } };
__GN_OPERAND(c10::TensorOptions, ::__gn_torch::put(x))
__GN_OPERAND(at::DeprecatedTypeProperties, ::__gn_torch::put(x.__options))
__GN_OPERAND(caffe2::TypeMeta, ::__gn_torch::put(x))
__GN_OPERAND(c10::DeviceType, ::__gn_torch::put(c10::Device(x)))
__GN_OPERAND(c10::MemoryFormat, ::__gn_torch::put(x))
__GN_OPERAND(c10::Half, ::__gn_torch::put(double(x)))
__GN_OPERAND(c10::BFloat16, ::__gn_torch::put(double(x)))
__GN_OPERAND(std::nullopt_t, put_raw("null"))
__GN_OPERAND(at::indexing::EllipsisIndexType, put_raw("{\"ellipsis\":0}"))
__GN_OPERAND(at::indexing::Slice, put_raw("{\"slice\":"),
             Converter<decltype(x.__bounds)>::put(x.__bounds), put_raw("}"))
#undef __GN_OPERAND
template <class T, size_t N> struct Converter<std::array<T, N>> {
  static void put(const std::array<T, N>& items) { Converter<std::vector<T>>::put(items); }
};
template <class T, size_t N> struct Converter<T[N]> {
  static void put(const T (&items)[N]) { Converter<std::vector<T>>::put(items); }
};
template <class T>
struct Converter<T, std::enable_if_t<std::is_convertible_v<T, int> && std::is_enum_v<T>>> : Converter<int64_t> {};

}  // namespace __gn_torch
