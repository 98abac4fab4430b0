// The main() of a PyTorch extension, and what include/torch_api/ declares.
//
// Python sends words, and is sent JSON: standins/for_torch/wire.py is the other end. A call may ask
// Python for any number of operations before it gives its result.

#include <c10/cuda/CUDAStream.h>
#include <fcntl.h>

#include <mutex>
#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace __gn_torch {
namespace {

using at::Tensor;

// It is never destroyed, as the user's static tensors may go later.
struct State {
  std::recursive_mutex talking;  // Host code may have threads.
  FILE *requests = nullptr, *replies = nullptr;
  std::string message;
  std::unordered_map<int64_t, Facts*> tensors;
  std::vector<int64_t> released;  // Handles that Python has not heard of yet.
  std::vector<void (*)()> starts;
  std::vector<Callable> functions;
};
State& state() {
  static State& only = *new State;
  return only;
}
using Talking = std::lock_guard<std::recursive_mutex>;

void read(void* data, size_t bytes) {
  if (fread(data, 1, bytes, state().requests) != bytes) exit(0);
}
int64_t read_word() {
  int64_t word;
  return read(&word, sizeof word), word;
}

Tensor read_tensor() {
  const int64_t handle = read_word();
  Facts*& facts = state().tensors[handle];
  if (!facts) {
    auto& released = state().released;
    released.erase(std::remove(released.begin(), released.end(), handle), released.end());
    facts = new Facts{handle};
  }
  facts->dtype = c10::ScalarType(read_word());
  const int64_t gpu = read_word();
  facts->device = gpu < 0 ? c10::Device(c10::kCPU) : c10::Device(c10::kCUDA, gpu);
  facts->requires_grad = read_word(), facts->is_contiguous = read_word();
  facts->offset = read_word(), facts->address = (void*)read_word();
  const size_t axes = read_word();
  for (auto* list : {&facts->sizes, &facts->strides}) list->resize(axes), read(list->data(), 8 * axes);
  Tensor tensor;
  return tensor.__facts = facts, facts->references++, tensor;
}

Value read_value() {
  Value value;
  switch (value.kind = Value::Kind(read_word())) {
    case Value::NONE: break;
    case Value::BOOL:
    case Value::INTEGER: value.integer = read_word(); break;
    case Value::REAL: read(&value.real, sizeof value.real); break;
    case Value::TEXT: value.text.resize(read_word()), read(value.text.data(), value.text.size()); break;
    case Value::TENSOR: value.tensor = read_tensor(); break;
    case Value::LIST:
      for (int64_t left = read_word(); left; left--) value.items.push_back(read_value());
  }
  return value;
}

// A message is a list: its kind, what is put after `begin`, and the handles that have been released.
void begin(const char* kind) {
  if (!state().replies)
    fail("RuntimeError", "on the emulated GPU, a global variable's initialiser cannot make a tensor");
  state().message = std::string("[\"") + kind + "\",";
}
void send(bool is_device_idle) {
  std::vector<int64_t> none, &released = is_device_idle ? state().released : none;
  put_raw(","), Converter<std::vector<int64_t>>::put(released), put_raw("]\n");
  released.clear();
  fwrite(state().message.data(), 1, state().message.size(), state().replies), fflush(state().replies);
}

// After a kernel's fault the process ends, and the driver reports that.
void wait_for_devices() {
  static const int count = torch::cuda::device_count();
  if (count == 1) return cudaDeviceSynchronize() ? exit(1) : void();
  const int current = c10::cuda::current_device();
  for (int device = 0; device < count; device++)
    if (cudaSetDevice(device) || cudaDeviceSynchronize()) exit(1);
  cudaSetDevice(current);
}

bool touches_no_memory(const char* name) { return !strncmp(name, "empty", 5) && state().released.empty(); }

// As pybind11 translates them.
const char* kind_of(const std::exception& error) {
  if (const auto* own = dynamic_cast<const c10::Error*>(&error)) return own->__kind.c_str();
  if (dynamic_cast<const std::out_of_range*>(&error)) return "IndexError";
  if (dynamic_cast<const std::bad_alloc*>(&error)) return "MemoryError";
  const bool is_value = dynamic_cast<const std::invalid_argument*>(&error) ||
                        dynamic_cast<const std::domain_error*>(&error) ||
                        dynamic_cast<const std::length_error*>(&error);
  return is_value ? "ValueError" : "RuntimeError";
}

template <class Action> void serve(Action action, FILE* const (&streams)[2]) {
  const auto raise = [](const char* kind, const char* text) {
    const Argument parts[] = {kind, text};
    begin("raised"), Argument::__list(parts, 2);
  };
  try {
    action();
    check_cuda(cudaGetLastError());  // PyTorch's next launch would find it.
  } catch (const std::exception& error) {
    raise(kind_of(error), error.what());
  } catch (...) {
    raise("RuntimeError", "Caught an unknown exception!");
  }
  wait_for_devices(), cudaGetLastError();
  __gn::ask({"returned"});
  Talking held(state().talking);
  for (auto& [handle, facts] : state().tensors) facts->address = nullptr;  // It may move meanwhile.
  send(true), fflush(nullptr);
  for (FILE* stream : streams) fputs("\xEF\xB7\x90", stream), fflush(stream);  // See hosting/server.py.
}

#ifdef _WIN32
FILE* open_pipe(const char* handle, const char* mode) {
  return _fdopen(_open_osfhandle(atoll(handle), _O_BINARY), mode);
}
FILE* copy_of(FILE* stream) { return _fdopen(_dup(_fileno(stream)), "w"); }
#else
FILE* open_pipe(const char* handle, const char* mode) {
  return fcntl(atoi(handle), F_SETFD, FD_CLOEXEC), fdopen(atoi(handle), mode);
}
FILE* copy_of(FILE* stream) { return fdopen(dup(fileno(stream)), "w"); }
#endif

void put_tagged(const char* tag, const Argument& value) {
  state().message.append("{\"").append(tag).append("\":");
  value.__put(value.__data, value.__count), put_raw("}");
}

Value converse(const char* kind, const char* name, Arguments arguments, bool is_device_idle) {
  const int gpu = c10::cuda::current_device();
  Talking held(state().talking);
  const Argument parts[] = {name, gpu, Argument(arguments)};
  begin(kind), Argument::__list(parts, 3), send(is_device_idle);
  const Value failure = read_value();
  if (failure.kind != Value::NONE) fail(failure.items[0].text.c_str(), failure.items[1].text);
  return read_value();
}

}  // namespace

Value::Value() : kind(NONE), integer(0), real(0) {}
Value::Value(Value&&) noexcept = default;
Value::~Value() = default;
c10::Scalar Value::scalar() const {
  return kind == REAL ? c10::Scalar(real) : kind == BOOL ? c10::Scalar(bool(integer)) : c10::Scalar(integer);
}

void put_raw(const char* json) { state().message += json; }
void put(bool x) { put_raw(x ? "true" : "false"); }
void put(int64_t x) { state().message += std::to_string(x); }
void put(uint64_t x) { state().message += std::to_string(x); }
void put(double x) {
  char text[32];
  snprintf(text, sizeof text, "%.16e", x);
  put_raw(x != x ? "NaN" : !std::isinf(x) ? text : x > 0 ? "Infinity" : "-Infinity");
}
void put(std::string_view text) {
  put_raw("\"");
  for (const unsigned char each : text) {
    char escaped[8];
    if (each >= ' ' && each != '"' && each != '\\') state().message += each;
    else snprintf(escaped, sizeof escaped, "\\u%04x", each), put_raw(escaped);
  }
  put_raw("\"");
}
void put(const Tensor& x) { x.defined() ? put_tagged("tensor", x.__facts->handle) : put_raw("null"); }
void put(c10::ScalarType x) { put_tagged("dtype", int(x)); }
void put(caffe2::TypeMeta x) { put(x.__type); }
void put(c10::Device x) { put_tagged("device", x.str()); }
void put(c10::MemoryFormat x) { put_tagged("format", int(x)); }
void put(const c10::Scalar& x) {
  x.isFloatingPoint() ? put(x.__number) : x.type() == c10::kBool ? put(x.toBool()) : put(x.__integer);
}
void put(const c10::TensorOptions& x) {
  const auto dtype = x.__dtype < 0 ? std::nullopt : std::optional(c10::ScalarType(x.__dtype));
  const auto device = x.__has_device ? std::optional(x.__device) : std::nullopt;
  const auto format = c10::MemoryFormat(x.__format);
  put_tagged("options", {dtype, device, x.__format < 0 ? Argument() : Argument(format),
                         bool(x.__requires_grad), bool(x.__is_pinned)});
}

const Argument Argument::__absent = [] {
  Argument none;
  return none.__put = nullptr, none;
}();
void Argument::__list(const void* items, size_t count) {
  const char* before = "";
  put_raw("[");
  for (const Argument& item : c10::ArrayRef((const Argument*)items, count))
    if (item.__put) put_raw(before), item.__put(item.__data, item.__count), before = ",";
  put_raw("]");
}

Value ask(const char* name, Arguments arguments) {
  const bool waits = !touches_no_memory(name);
  if (waits) wait_for_devices();
  return converse("operation", name, arguments, waits);
}
Tensor tensor_from(const char* name, Arguments arguments) { return ask(name, arguments).tensor; }

void begin_result() { begin("returned"); }
void define(const char* what, Arguments arguments) { converse("definition", what, arguments, false); }
void define(const char* what, const Callable& function, Arguments arguments) {
  Argument types;
  types.__data = &function, types.__put = [](const void* own, size_t) { ((const Callable*)own)->describe(); };
  state().functions.push_back(function);
  define(what, {state().functions.size() - 1, types, Argument(arguments)});
}
Start::Start(void (*action)()) { state().starts.push_back(action); }

void fail(const char* kind, const std::string& message) { throw c10::Error(message, kind); }
void warn(const std::string& message) { converse("operation", "warn", {message}, false); }
void not_dispatched(const char* name, c10::ScalarType dtype) {
  fail("NotImplementedError", c10::str('"', name, "\" not implemented for '", dtype, "'"));
}
void check_cuda(cudaError_t error) {
  if (error) cudaGetLastError(), fail("RuntimeError", c10::str("CUDA error: ", cudaGetErrorString(error)));
}

}  // namespace __gn_torch

// The first request runs the modules' blocks, and each later one a function.
int main(int, char** words) {
  using namespace __gn_torch;
  State& own = state();
  own.requests = open_pipe(words[1], "rb"), own.replies = open_pipe(words[2], "wb");
  FILE* const streams[] = {copy_of(stdout), copy_of(stderr)};  // The user may reopen those.
  read_word();
  serve([&] {
    for (const auto start : own.starts) start();
    begin_result(), put_raw("null");
  }, streams);
  for (;;) {
    const Callable function = own.functions[read_word()];
    const int64_t gpu = read_word();
    serve([&] {
      const Value arguments = read_value();
      c10::cuda::set_device(gpu);
      function.invoke(function.object, arguments.items.data());
    }, streams);
  }
}
