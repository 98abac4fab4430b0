"""What NVRTC lacks and our compiler has: standard headers, their names, and their overloads.

Other headers bring some of those back, so names are taken away only where all headers are known.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from gpu_notebook.frontends.cuda.declarations import without_comments

# The names of C++'s headers have no dot or slash.
_C_HEADERS = (
    "assert complex ctype float inttypes limits math stdbool stddef stdint stdio stdlib string time"
)
STANDARD_HEADER = re.compile(
    rf"^[ \t]*#\s*include\s*[<\"]([a-z_]+|(?:{'|'.join(_C_HEADERS.split())})\.h)[>\"]", re.M
)
_FLOAT_LIMITS = "FLT_EPSILON FLT_MIN FLT_MAX DBL_EPSILON DBL_MIN DBL_MAX"
MACROS = f"""INFINITY NAN HUGE_VAL HUGE_VALF M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_E M_LOG2E
M_LOG10E M_LN2 M_LN10 M_SQRT2 M_SQRT1_2 CHAR_BIT UCHAR_MAX SHRT_MIN SHRT_MAX USHRT_MAX INT_MIN
INT_MAX UINT_MAX LONG_MIN LONG_MAX ULONG_MAX LLONG_MIN LLONG_MAX ULLONG_MAX INT32_MIN INT32_MAX
UINT32_MAX INT64_MIN INT64_MAX UINT64_MAX SIZE_MAX {_FLOAT_LIMITS}"""
TYPES = {
    **{"int8_t": "signed char", "int16_t": "short", "int32_t": "int", "int64_t": "long long"},
    **{"uint8_t": "unsigned char", "uint16_t": "unsigned short", "uint32_t": "unsigned"},
    **{"uint64_t": "unsigned long long", "uint": "unsigned", "ushort": "unsigned short"},
    **{"intptr_t": "long long", "uintptr_t": "unsigned long long"},
}
# With the macros that each defines.
KNOWN_HEADERS = {
    **dict.fromkeys(["cuda_fp16.h", "cuda_runtime.h", "cuComplex.h", "math_constants.h"], ""),
    **dict.fromkeys(["cupy/carray.cuh", "cupy/float16.cuh", "cupy/atomics.cuh"], "M_PI"),
    **{"cupy/complex.cuh": _FLOAT_LIMITS, "cupy/math_constants.h": ""},
}
UNARY = """sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh
tanh floor ceil round rint trunc fabs erf"""
BINARY = "pow fmin fmax fmod atan2 hypot"

_HIDDEN = "__nvrtc_"  # Before a type's name, so that the user may declare it.
_DIRECTIVE = re.compile(r"^[ \t]*#\s*(?:include\s*[<\"](.*?)[>\"]|\w)", re.M)
# With `enable_if`, clang prefers these to the overloads that would work.
_REFUSED = '__attribute__((device, enable_if(true, ""), unavailable("{}")))'
_ONE_INTEGER = "template <class _Tp> {refused} __gn_if<__is_integral(_Tp), double> {name}(_Tp);\n"
_TWO_TYPES = (
    "template <class _Xp, class _Yp> {refused} __gn_if<(__is_integral(_Xp) && __is_integral(_Yp))"
    " || (__is_floating_point(_Xp) && __is_floating_point(_Yp) && !__is_same(_Xp, _Yp)), double>"
    " {name}(_Xp, _Yp);\n"
)
_UNDECLARED = re.compile(r"(?:undeclared identifier|unknown type name) '(\w+)'")
_CURES = {
    **{name: f"Add `typedef {meaning} {name};`" for name, meaning in TYPES.items()},
    "INFINITY": "Use `CUDART_INF_F`, of <math_constants.h>",
    "NAN": 'Use `nanf("")`',
    "M_PI": "Add `#define M_PI 3.14159265358979323846`",
}


def without_extras(before: str, text: str, options: Sequence[str]) -> str:
    """`before`, followed by what takes from the text the names and overloads that NVRTC lacks."""
    directives = _DIRECTIVE.findall(before + without_comments(text))
    headers = [header for header in directives if header]
    if headers != directives[: len(headers)] or not KNOWN_HEADERS.keys() >= set(headers):
        return before
    words = set(re.findall(r"\w+", text))
    given = (*options, *map(KNOWN_HEADERS.__getitem__, headers))
    words -= set(re.findall(r"(?:-D|\b)(\w+)", " ".join(given)))
    lines = [f"#include <{header}>\n" for header in headers]  # Which may use those names.
    lines += [f"#undef {name}\n" for name in MACROS.split() if name in words]
    lines += [f"#define {name} {_HIDDEN}{name}\n" for name in TYPES if name in words]
    for names, declaration, cure in (
        (UNARY, _ONE_INTEGER, "NVRTC has it only for float and double. Cast the integer"),
        (BINARY, _TWO_TYPES, "NVRTC cannot choose between float and double. Cast to one of them"),
    ):
        refused = _REFUSED.format(cure)
        lines += [declaration.format(refused=refused, name=x) for x in names.split() if x in words]
    return before + "".join(lines)


def explained(message: str) -> str:
    """A compiler's message in the user's names, with the cure for one that NVRTC lacks."""
    message = message.replace(_HIDDEN, "")
    for name in dict.fromkeys(_UNDECLARED.findall(message)):
        if name in TYPES or name in MACROS.split():
            cure = _CURES.get(name, "Define it yourself")
            message += f"\nNVRTC has no standard headers, so it lacks {name}. {cure}."
    return message
