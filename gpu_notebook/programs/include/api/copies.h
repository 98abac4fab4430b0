// Copying and filling memory. The driver checks each call, and this process moves the bytes.
#pragma once

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};

struct cudaMemcpy3DParms {
  struct cudaArray* srcArray;
  cudaPos srcPos;
  cudaPitchedPtr srcPtr;
  struct cudaArray* dstArray;
  cudaPos dstPos;
  cudaPitchedPtr dstPtr;
  cudaExtent extent;
  cudaMemcpyKind kind;
};

namespace __gn {

struct Rows {
  const void* start;
  size_t pitch;
  word span(size_t width, size_t height) const { return (height - 1) * pitch + width; }
};

inline cudaError_t copy(const char* call, Line line, Rows to, Rows from, size_t width,
                        size_t height, cudaMemcpyKind kind) {
  if (unsigned(kind) > cudaMemcpyDefault) return noted(cudaErrorInvalidMemcpyDirection);
  if (!width || !height) return cudaSuccess;
  const Request request = {"copy", {width, kind, word(to.start), to.span(width, height), to.pitch,
                                    word(from.start), from.span(width, height), from.pitch}, line};
  if (const cudaError_t error = ask(request, call).error) return error;
  char *target = window(to.start), *source = window(from.start);
  for (size_t row = 0; row < height; row++)
    memmove(target + row * to.pitch, source + row * from.pitch, width);
  return cudaSuccess;
}

inline cudaError_t fill(const char* call, Line line, Rows to, int byte, size_t width,
                        size_t height) {
  if (!width || !height) return cudaSuccess;
  const Request request = {"fill", {width, word(to.start), to.span(width, height), to.pitch}, line};
  if (const cudaError_t error = ask(request, call).error) return error;
  char* target = window(to.start);
  for (size_t row = 0; row < height; row++) memset(target + row * to.pitch, byte, width);
  return cudaSuccess;
}

// A variable, or its address as `const void*`.
struct Symbol {
  const void* shadow;  // What stands for it in host code.
  Symbol(const void* address) : shadow(address) {}
  template <class T, class = __gn_if<!__is_same(T, const void*)>>
  Symbol(const T& variable) : shadow((const void*)&variable) {}

  Reply find(const char* call, Line line) const {
    return ask({"symbol", {word(shadow)}, line}, call);
  }
};

inline const char* plane(cudaPitchedPtr array, cudaPos at, size_t z) {
  return (const char*)array.ptr + ((at.z + z) * array.ysize + at.y) * array.pitch + at.x;
}

}  // namespace __gn

// Each call, and its Async form, which takes a stream.
#define __GN_COPIES(Async, ...)                                                                   \
  inline cudaError_t cudaMemcpy##Async(void* to, const void* from, size_t bytes,                  \
                                       cudaMemcpyKind kind, __VA_ARGS__) {                        \
    return __gn::copy(__func__, line, {to, bytes}, {from, bytes}, bytes, 1, kind);                \
  }                                                                                               \
  inline cudaError_t cudaMemcpy2D##Async(void* to, size_t to_pitch, const void* from,             \
                                         size_t from_pitch, size_t width, size_t height,          \
                                         cudaMemcpyKind kind, __VA_ARGS__) {                      \
    return __gn::copy(__func__, line, {to, to_pitch}, {from, from_pitch}, width, height, kind);   \
  }                                                                                               \
  inline cudaError_t cudaMemcpy3D##Async(const cudaMemcpy3DParms* p, __VA_ARGS__) {               \
    cudaError_t error = cudaSuccess;                                                              \
    for (size_t z = 0; z < p->extent.depth && !error; z++)                                        \
      error = __gn::copy(__func__, line, {__gn::plane(p->dstPtr, p->dstPos, z), p->dstPtr.pitch}, \
                         {__gn::plane(p->srcPtr, p->srcPos, z), p->srcPtr.pitch},                 \
                         p->extent.width, p->extent.height, p->kind);                             \
    return error;                                                                                 \
  }                                                                                               \
  inline cudaError_t cudaMemcpyToSymbol##Async(                                                   \
      __gn::Symbol symbol, const void* from, size_t bytes, size_t offset = 0,                     \
      cudaMemcpyKind kind = cudaMemcpyHostToDevice, __VA_ARGS__) {                                \
    const __gn::Reply found = symbol.find(__func__, line);                                        \
    const __gn::Rows to = {(char*)found.values[0] + offset, bytes};                               \
    if (found.error) return found.error;                                                          \
    return __gn::copy(__func__, line, to, {from, bytes}, bytes, 1, kind);                         \
  }                                                                                               \
  inline cudaError_t cudaMemcpyFromSymbol##Async(                                                 \
      void* to, __gn::Symbol symbol, size_t bytes, size_t offset = 0,                             \
      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, __VA_ARGS__) {                                \
    const __gn::Reply found = symbol.find(__func__, line);                                        \
    const __gn::Rows from = {(char*)found.values[0] + offset, bytes};                             \
    if (found.error) return found.error;                                                          \
    return __gn::copy(__func__, line, {to, bytes}, from, bytes, 1, kind);                         \
  }                                                                                               \
  inline cudaError_t cudaMemset##Async(void* to, int byte, size_t bytes, __VA_ARGS__) {           \
    return __gn::fill(__func__, line, {to, bytes}, byte, bytes, 1);                               \
  }                                                                                               \
  inline cudaError_t cudaMemset2D##Async(void* to, size_t pitch, int byte, size_t width,          \
                                         size_t height, __VA_ARGS__) {                            \
    return __gn::fill(__func__, line, {to, pitch}, byte, width, height);                          \
  }
__GN_COPIES(, __gn::Line line = {})
__GN_COPIES(Async, cudaStream_t = 0, __gn::Line line = {})

inline cudaError_t cudaGetSymbolAddress(void** address, __gn::Symbol symbol, __gn::Line line = {}) {
  const __gn::Reply found = symbol.find(__func__, line);
  return *address = (void*)found.values[0], found.error;
}
inline cudaError_t cudaGetSymbolSize(size_t* bytes, __gn::Symbol symbol, __gn::Line line = {}) {
  const __gn::Reply found = symbol.find(__func__, line);
  return *bytes = found.values[1], found.error;
}
