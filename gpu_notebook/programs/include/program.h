// What a whole program can use with no #include, in both of clang's passes.
//
// The device's functions come first, so that the standard library's become overloads of them. This
// folder is searched first: its headers replace or wrap the emulator's of the same name.
#pragma once
#pragma clang system_header

// Helper headers test these to learn what CUDA offers.
#define __NVCC__ 1
#define __CUDA_DEVICE_RUNTIME_API_H__
#define __CUDA_RUNTIME_API_H__
#define __CUDA_RUNTIME_H__
#define __DEVICE_FUNCTIONS_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#define __DEVICE_TYPES_H__
#define __DRIVER_FUNCTIONS_H__
#define __DRIVER_TYPES_H__
#define __HOST_DEFINES_H__
#define __MATH_FUNCTIONS_H__
#define __VECTOR_FUNCTIONS_H__
#define __VECTOR_TYPES_H__

#include <prelude/constants.h>
#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

// The prelude's 64-bit overloads are CUDA's, whichever type the C library has chosen.
#define uint64_t __gn_uint64
typedef unsigned long long uint64_t;
#include <prelude.h>
#undef uint64_t

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>

// These tell Python which variables the host has too.
#undef __managed__
#ifdef __CUDA_ARCH__
#define __managed__ __device__ __attribute__((section("managed")))
#else
#define __managed__ __device__ __attribute__((annotate("__managed__")))
#endif

#include <api/math.h>
#include <api/errors.h>
#include <api/link.h>
#include <api/devices.h>
#include <api/streams.h>
#include <api/memory.h>
#include <api/copies.h>
#include <api/launches.h>
#include <api/functions.h>
#include <api/renamed.h>
