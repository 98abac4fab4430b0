// What CUDA device code can use with no #include, for the cpu device.
//
// Each use of a function is inlined and then compiled to SIMD code, so bodies are short and avoid
// branches. Every internal name is reserved, because users define macros such as N and T.
#pragma once

// NVIDIA's compilers accept this with at most a warning.
#pragma clang diagnostic ignored "-Wmacro-redefined"

#include <prelude/qualifiers.h>
#include <prelude/traits.h>
#include <prelude/constants.h>
#include <prelude/libc.h>
#include <prelude/vectors.h>
#include <prelude/threads.h>
#include <prelude/integers.h>
#include <prelude/packed.h>
#include <prelude/warp.h>
#include <prelude/memory.h>
#include <prelude/spaces.h>
#include <prelude/math_basic.h>
#include <prelude/math_simd.h>
#include <prelude/math_simd_more.h>
#include <prelude/math_libm.h>
#include <prelude/math_overloads.h>
#include <prelude/math_bessel.h>
#include <prelude/rounding.h>
#include <prelude/texture_types.h>
#include <prelude/texture_objects.h>
#include <prelude/textures.h>
#include <prelude/surfaces.h>
#include <prelude/unsupported.h>
