// Allocating device, managed, pinned and pitched memory.
#pragma once

constexpr unsigned cudaMemAttachGlobal = 1, cudaMemAttachHost = 2, cudaMemAttachSingle = 4;
constexpr unsigned cudaHostAllocDefault = 0, cudaHostAllocPortable = 1, cudaHostAllocMapped = 2;
constexpr unsigned cudaHostAllocWriteCombined = 4;
constexpr unsigned cudaHostRegisterDefault = 0, cudaHostRegisterPortable = 1;
constexpr unsigned cudaHostRegisterMapped = 2;

enum cudaMemoryType {
  cudaMemoryTypeUnregistered,
  cudaMemoryTypeHost,
  cudaMemoryTypeDevice,
  cudaMemoryTypeManaged,
};
enum cudaMemoryAdvise {
  cudaMemAdviseSetReadMostly = 1,
  cudaMemAdviseUnsetReadMostly,
  cudaMemAdviseSetPreferredLocation,
  cudaMemAdviseUnsetPreferredLocation,
  cudaMemAdviseSetAccessedBy,
  cudaMemAdviseUnsetAccessedBy,
};
enum cudaMemLocationType {
  cudaMemLocationTypeInvalid,
  cudaMemLocationTypeDevice,
  cudaMemLocationTypeHost,
  cudaMemLocationTypeHostNuma,
  cudaMemLocationTypeHostNumaCurrent,
};

struct cudaMemLocation { cudaMemLocationType type; int id; };
struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
};
struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };

inline cudaExtent make_cudaExtent(size_t w, size_t h, size_t d) { return {w, h, d}; }
inline cudaPos make_cudaPos(size_t x, size_t y, size_t z) { return {x, y, z}; }
inline cudaPitchedPtr make_cudaPitchedPtr(void* start, size_t pitch, size_t x, size_t y) {
  return {start, pitch, x, y};
}

namespace __gn {

template <class T>
cudaError_t allocate(const char* call, const Request& request, T** pointer) {
  if (!pointer) return noted(cudaErrorInvalidValue);
  const Reply reply = ask(request, call);
  *pointer = (T*)reply.values[0];
  return reply.error;
}

template <class T>
cudaError_t allocate(const char* call, Line line, T** pointer, size_t bytes, cudaMemoryType type) {
  return allocate(call, {"allocate", {bytes, type}, line}, pointer);
}

void watch_registered(word start, size_t bytes);

inline cudaError_t hint(const char* call, const void* start, cudaStream_t stream) {
  return ask({"hint", {word(start)}, NO_LINE, stream}, call).error;
}

inline cudaMemLocation location_of(int device) {
  return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

inline bool exists(cudaMemLocation place) {
  return place.type != cudaMemLocationTypeDevice || !place.id;
}

inline size_t pitch_for(size_t width) { return (width + 511) / 512 * 512; }

}  // namespace __gn

// The second form takes what converts to `void**`, as CUDA's own function does.
#define __GN_ALLOCATOR(name, type, ...)                                                        \
  template <class T>                                                                           \
  cudaError_t name(T** pointer, size_t bytes, ##__VA_ARGS__, __gn::Line line = {}) {           \
    return __gn::allocate(#name, line, pointer, bytes, type);                                  \
  }                                                                                            \
  inline cudaError_t name(void** pointer, size_t bytes, ##__VA_ARGS__, __gn::Line line = {}) { \
    return __gn::allocate(#name, line, pointer, bytes, type);                                  \
  }
__GN_ALLOCATOR(cudaMalloc, cudaMemoryTypeDevice)
__GN_ALLOCATOR(cudaMallocManaged, cudaMemoryTypeManaged, unsigned = cudaMemAttachGlobal)
__GN_ALLOCATOR(cudaMallocHost, cudaMemoryTypeHost, unsigned = cudaHostAllocDefault)
__GN_ALLOCATOR(cudaHostAlloc, cudaMemoryTypeHost, unsigned)

inline cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream,
                                   __gn::Line line = {}) {
  const __gn::Request request = {"allocate_async", {bytes, cudaMemoryTypeDevice}, line, stream};
  return __gn::allocate(__func__, request, pointer);
}
template <class T>
cudaError_t cudaMallocAsync(T** pointer, size_t bytes, cudaStream_t stream, __gn::Line line = {}) {
  return cudaMallocAsync((void**)pointer, bytes, stream, line);
}

template <class T>
cudaError_t cudaMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height,
                            __gn::Line line = {}) {
  *pitch = __gn::pitch_for(width);
  return __gn::allocate(__func__, line, pointer, *pitch * height, cudaMemoryTypeDevice);
}

inline cudaError_t cudaMalloc3D(cudaPitchedPtr* to, cudaExtent size, __gn::Line line = {}) {
  *to = {nullptr, __gn::pitch_for(size.width), size.width, size.height};
  const size_t bytes = to->pitch * size.height * size.depth;
  return __gn::allocate(__func__, line, &to->ptr, bytes, cudaMemoryTypeDevice);
}

// These take no line, because programs pass them to smart pointers.
inline cudaError_t cudaFree(void* pointer) {
  return __gn::ask({"free", {__gn::word(pointer), false}}, __func__).error;
}
inline cudaError_t cudaFreeHost(void* pointer) {
  return __gn::ask({"free", {__gn::word(pointer), true}}, __func__).error;
}
inline cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return __gn::ask({"free_async", {__gn::word(pointer)}, __gn::NO_LINE, stream}, __func__).error;
}

inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void* pointer) {
  const auto type = cudaMemoryType(__gn::ask({"classify", {__gn::word(pointer)}}).values[0]);
  void* const same = const_cast<void*>(pointer);
  *found = {type, type ? 0 : -2, type ? same : nullptr, type == cudaMemoryTypeDevice ? 0 : same};
  return cudaSuccess;
}

template <class T>
cudaError_t cudaHostGetDevicePointer(T** pointer, void* host, unsigned, __gn::Line line = {}) {
  const cudaError_t error = __gn::ask({"map", {__gn::word(host)}, line}, __func__).error;
  if (!error) *pointer = (T*)host;
  return error;
}

inline cudaError_t cudaHostRegister(void* start, size_t bytes, unsigned, __gn::Line line = {}) {
  __gn::watch_registered(__gn::word(start), bytes);
  return __gn::ask({"register", {__gn::word(start), bytes}, line}, __func__).error;
}
inline cudaError_t cudaHostUnregister(void* start) {
  return __gn::ask({"unregister", {__gn::word(start)}}, __func__).error;
}

// These only tune a GPU's use of managed memory.
inline cudaError_t cudaMemPrefetchAsync(const void* start, size_t, cudaMemLocation to, unsigned,
                                        cudaStream_t stream = 0) {
  if (!__gn::exists(to)) return __gn::noted(cudaErrorInvalidDevice);
  return __gn::hint(__func__, start, stream);
}
inline cudaError_t cudaMemAdvise(const void* start, size_t, cudaMemoryAdvise, cudaMemLocation) {
  return __gn::ask({"advise", {__gn::word(start)}}, __func__).error;
}
inline cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* start, size_t = 0,
                                            unsigned = 0) {
  return __gn::hint(__func__, start, stream);
}

// The forms of CUDA 12. Each is a template, so that braces always make a cudaMemLocation.
template <class Int, class = __gn_if<std::is_convertible<Int, int>::value>>
__GN_REMOVED_API("cudaMemPrefetchAsync with an int for the device",
                 "pass `cudaMemLocation{cudaMemLocationTypeDevice, device}, 0` in its place, or "
                 "cudaMemLocationTypeHost for cudaCpuDeviceId")
cudaError_t cudaMemPrefetchAsync(const void* start, size_t bytes, Int device,
                                 cudaStream_t stream = 0) {
  return cudaMemPrefetchAsync(start, bytes, __gn::location_of(device), 0u, stream);
}
template <class Int, class = __gn_if<std::is_convertible<Int, int>::value>>
__GN_REMOVED_API("cudaMemAdvise with an int for the device",
                 "pass `cudaMemLocation{cudaMemLocationTypeDevice, device}` in its place, or "
                 "cudaMemLocationTypeHost for cudaCpuDeviceId")
cudaError_t cudaMemAdvise(const void* start, size_t bytes, cudaMemoryAdvise advice, Int device) {
  return cudaMemAdvise(start, bytes, advice, __gn::location_of(device));
}
