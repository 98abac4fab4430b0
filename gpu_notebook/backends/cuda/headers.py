"""The headers that textbook kernels include and NVRTC lacks: standard ones, and CuPy's."""

from __future__ import annotations

import functools
import re
from importlib import resources

# NVRTC or the prelude declares all that device code can use from these.
_EMPTY = """
    cfloat cinttypes climits cuda.h cuda_profiler_api.h cuda_runtime.h
    cuda_runtime_api.h device_atomic_functions.h device_functions.h device_launch_parameters.h
    float.h inttypes.h limits.h math.h math_functions.h stdbool.h stddef.h stdint.h stdio.h stdlib.h
    string.h time.h
"""
_FLOAT_FUNCTIONS = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs
    fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2
    logb lrint lround modf nearbyint nextafter pow remainder remquo rint round scalbn sin sinh sqrt
    tan tanh tgamma trunc
"""
# Each header and the global names that it brings into `std`.
_STD_NAMES = {
    "cmath": f"{_FLOAT_FUNCTIONS} {'f '.join(_FLOAT_FUNCTIONS.split())}f "
    "abs isfinite isinf isnan signbit",
    "cstddef": "size_t ptrdiff_t",
    "cstdint": "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t "
    "intptr_t uintptr_t",
    "cstdio": "size_t printf",
    "cstdlib": "size_t abs labs llabs malloc free",
    "cstring": "size_t memcpy memset",
}
# Headers that libcu++ has in `cuda::std`.
_FROM_LIBCUDACXX = ("limits", "type_traits", "utility")
_ALGORITHM = """#pragma once
namespace std {
template <class _Tp> constexpr const _Tp& min(const _Tp& __a, const _Tp& __b) {
  return __b < __a ? __b : __a;
}
template <class _Tp> constexpr const _Tp& max(const _Tp& __a, const _Tp& __b) {
  return __a < __b ? __b : __a;
}
template <class _Tp> constexpr const _Tp& clamp(const _Tp& __x, const _Tp& __lo, const _Tp& __hi) {
  return __x < __lo ? __lo : __hi < __x ? __hi : __x;
}
template <class _Tp> constexpr void swap(_Tp& __a, _Tp& __b) {
  _Tp __old = __a;
  __a = __b;
  __b = __old;
}
}
"""
# NVRTC defines `assert` before a user's text can define NDEBUG.
_ASSERT = "#ifdef NDEBUG\n#undef assert\n#define assert(...) ((void)0)\n#endif\n"
_CUPY = """
    atomics.cuh carray.cuh complex.cuh complex/arithmetic.h complex/functions.h cuComplex_bridge.h
    float16.cuh math_constants.h qualifiers.h
"""
_TYPEDEF = re.compile(r"^typedef .* (\w+);$", re.M)


@functools.cache
def headers() -> dict[str, str]:
    """The text of each header by its name."""
    texts = dict.fromkeys(_EMPTY.split(), "\n")
    for header, names in _STD_NAMES.items():
        texts[header] = f"namespace std {{ {' '.join(f'using ::{n};' for n in names.split())} }}\n"
    for header in _FROM_LIBCUDACXX:
        texts[header] = (
            f"#include <cuda/std/{header}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        )
    # NVRTC refuses the whole of CUB, and has no streams to print a complex number to.
    texts["cub/cub.cuh"] = _read("emulator/cccl/adapters/cub/for_kernels.cuh")
    texts["thrust/detail/complex/stream.h"] = "\n"
    texts |= {f"cupy/{name}": _read(f"emulator/include/cupy/{name}") for name in _CUPY.split()}
    return {**texts, "algorithm": _ALGORITHM, "assert.h": _ASSERT, "cassert": _ASSERT}


def prelude(text: str) -> str:
    """What goes before a user's text, less the typedefs that it declares in its own way."""
    declared = re.findall(r"^[ \t]*(?:typedef\b[\w \t]*\b(\w+)\s*;|using\s+(\w+)\s*=)", text, re.M)
    own = {name for names in declared for name in names}
    return _TYPEDEF.sub(lambda line: "" if line[1] in own else line[0], _prelude())


@functools.cache
def _prelude() -> str:
    shared = "emulator/include/prelude"
    parts = "backends/cuda/prelude.h", f"{shared}/typedefs.h", f"{shared}/constants.h"
    return "".join(map(_read, parts))


def _read(path: str) -> str:
    return resources.files("gpu_notebook").joinpath(path).read_text("utf-8")
