// For nvcc: tells Python of a fault on the GPU, which a program that checks no errors would hide.

#include <cuda_runtime_api.h>

struct Verdict {
  Verdict() { supervise(); }

  // A thread's objects are destroyed before the CUDA runtime is.
  ~Verdict() {
    const cudaError_t unread = cudaGetLastError(), lasting = cudaDeviceSynchronize();
    const cudaError_t error = lasting ? lasting : unread;
    if (FILE* file = error ? fopen(getenv("GPU_NOTEBOOK_VERDICT"), "w") : nullptr) {
      fprintf(file, "%d\n%s\n%s", !!lasting, cudaGetErrorName(error), cudaGetErrorString(error));
      fclose(file);
    }
  }
};

static const Verdict& main_threads_verdict() {
  static thread_local Verdict verdict;
  return verdict;
}
static const Verdict& started = main_threads_verdict();
