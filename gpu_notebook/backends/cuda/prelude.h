// The parts of the C library's headers that NVRTC lacks. It comes before every source, followed by
// what it shares with the emulator: typedefs.h and constants.h in emulator/include/prelude.

#ifndef offsetof
#define offsetof(__type, __member) ((size_t)__INTADDR__(&((__type*)0)->__member))
#endif

#ifdef __LP64__
#define LONG_MAX 0x7fffffffffffffffL
#else
#define LONG_MAX 0x7fffffffL
#endif
#define PTRDIFF_MAX LLONG_MAX
#define SIZE_MAX ULLONG_MAX

#if __CUDACC_VER_MAJOR__ >= 13
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000)
#else  // These are constants too, but cost a division wherever none is required.
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#define HUGE_VAL (1.0 / 0.0)
#endif
