"""A workload's kernel in OpenCL C, as near to its CUDA as that language allows.

PoCL takes no C++. Macros and the rules here translate most kernels word for word, and a few need
an edit as well. One that is built on classes or on shuffles has a file in `kernels/opencl`.
"""

import math
import re

from benchmarks.workloads import KERNELS, SIGNATURE, Workload

_FOLDER = KERNELS / "opencl"
_BUILT_INS = {
    "threadIdx": "get_local_id",
    "blockIdx": "get_group_id",
    "blockDim": "get_local_size",
    "gridDim": "get_num_groups",
}
_BLOCK_START = r"(?:blockIdx\.{0} ?\* ?blockDim\.{0}|blockDim\.{0} \* blockIdx\.{0})"
_GLOBAL_ID = rf"{_BLOCK_START} \+ threadIdx\.{{0}}|threadIdx\.{{0}} \+ {_BLOCK_START}"
_TYPES = "char|uchar3|bool|short|int|unsigned|u64|float[34]?|double|T"
_POINTER = rf"\b(?:const |volatile )?(?:unsigned )?(?:{_TYPES})(?:\*| \*(?=\w))"
_RULES = {
    r'#include .*|extern "C" |template <.*>': "",
    r"\b(half|local|dot)\b": r"\1_",  # OpenCL has taken these names.
    r"long long": "long",
    r"(\d)ull": r"\1ul",
    r"size_t n": "ulong n",
    r"if constexpr": "if",
    r"(?m)^const(?:expr)? int (.*);": r"enum { \1 };",
    r"reinterpret_cast<(.*?)>\((\w+)\)": r"((\1)\2)",
}
# Arrays that the host sizes or fills are parameters in OpenCL.
_FROM_THE_HOST = r"extern (__shared__ .*\[\]);|(__constant__ [^=;]*);"
_WHOLE_TREE = {r"half > 32": "half > 0", r"if \(t < 32\) finish.*|(?s:__device__.*?\n}\n)": ""}
# Patterns and their replacements, for what only one kernel has.
_EDITS = {
    "bitonic_shared": {
        r"__device__ void exchange.*": "#define exchange(a, b) { float c = a; a = b; b = c; }"
    },
    "black_scholes": {
        r"float& ": "float* ",
        r"(call|put) =": r"*\1 =",
        r"(call|put)\[i\]": r"\1 + i",
    },
    "convolution_2d": {r"threadIdx\.\w - R <": r"(uint)\g<0>"},
    "flash_attention": {r"for \(float& v : o\) v": "for (int d = 0; d < D; d++) o[d]"},
    "histogram_private": {r"if \((unsigned count = .*?)\) (.*)": r"{ \1; if (count) \2 }"},
    "matmul_2d_registers": {
        r"#define FLOAT4.*": "",
        r"FLOAT4\((.*?)\) = (.*);": r"vstore4(\2, 0, &\1);",
        r"FLOAT4\((.*?\])\)": r"vload4(0, &\1)",
    },
    "odd_even_sort": {
        r"bool swapped;": "__shared__ volatile int swapped;",
        r"swapped = false;": "__syncthreads(); swapped = false; __syncthreads();",
        r"__syncthreads_or": "",
    },
    "reduce_5_last_warp": _WHOLE_TREE,
    "reduce_5_volatile_warp": _WHOLE_TREE,
    "reduce_6_unrolled": {
        r"(?s)if \(t < 32\) {.*?\n    }": "FOLD(16) FOLD(8) FOLD(4) FOLD(2) FOLD(1)"
    },
    "scan_look_back": {r"enum Status : unsigned (.*);": r"typedef enum \1 Status;"},
    "sobel": {r"auto at = .*\n *return (.*);\n *};": r"#define at(dx, dy) \1"},
}


def source(work: Workload) -> str:
    """The kernel takes the same arguments, then its constant arrays, then any dynamic memory."""
    macros = {**work.template, "BLOCK": math.prod(work.block)}
    if (_FOLDER / f"{work.file}.cl").exists():
        header, text = _read("warps.h"), _read(f"{work.file}.cl")
    else:
        header, text = _read("cuda.h"), _translated(work)
    return header + "".join(f"#define {name} {value}\n" for name, value in macros.items()) + text


def _translated(work: Workload) -> str:
    text = work.source
    for pattern, replacement in (_EDITS.get(work.file, {}) | _RULES).items():
        text = re.sub(pattern, replacement, text)
    for number, axis in enumerate("xyz"):
        text = re.sub(_GLOBAL_ID.format(axis), f"(int)get_global_id({number})", text)
        for name, function in _BUILT_INS.items():
            text = text.replace(f"{name}.{axis}", f"(int){function}({number})")
    added = "".join(
        f", {shared or constant}" for shared, constant in re.findall(_FROM_THE_HOST, text)
    )
    # Pointers that are declared in a kernel with shared memory point into that.
    body_space = "local" if "__shared__" in text else "global"
    text = re.sub(_FROM_THE_HOST, "", text)
    split = next(SIGNATURE.finditer(text)).end(2)
    head = re.sub(_POINTER, r"global \g<0>", text[:split])
    body = text[split:].partition("__global__")[0]  # Any other kernels are left out.
    return head + added + re.sub(_POINTER, rf"{body_space} \g<0>", body)


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")
