// What generated host code shares with the runtime and the tuned kernels.

#define INLINE static inline __attribute__((always_inline))
#ifdef _WIN32
#define EXPORT extern "C" __attribute__((dllexport))
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif

template <class T, int L> using V = T __attribute__((ext_vector_type(L)));

// Columns [start, end) of some rows of a matmul. Rows count on through the batch.
struct Strip {
  const void* data;
  i64 step, row, rows, start, end;
};
