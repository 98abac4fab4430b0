// The parts of the C library's headers that NVRTC lacks. It comes before every source,
// followed by the macros that it shares with the emulator, in emulator/include/prelude/constants.h.
//
// One typedef a line: headers.py drops those that the user's source declares too.

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef long long intptr_t;
typedef unsigned long long uintptr_t;
typedef unsigned short ushort;
typedef unsigned int uint;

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
