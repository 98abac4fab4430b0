"""The one table of dtypes. Code asks it about a dtype, and does not test the dtype's name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class DType:
    name: str  # NumPy's.
    kind: str  # NumPy's letter: b for bool, u for unsigned, i for signed, f for floating point.
    size: int  # In bytes.
    cpp: str  # Its type in C++ and CUDA C++.
    opencl: str = ""  # In OpenCL C.
    wgsl: str = ""  # Of a value in WGSL, which widens narrow numbers and has none of 64 bits.
    in_tensors: bool = False  # Whether tensors compute with it. Kernels take all of them.

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def is_integer(self) -> bool:
        return self.kind in "ui"

    @property
    def is_narrow(self) -> bool:
        """Whether several fit a 32-bit word."""
        return self.size < 4

    @property
    def short(self) -> str:
        """As in `f32`: its typedef in generated code, and the suffix of functions that take it."""
        return "bool" if self.kind == "b" else f"{self.kind}{8 * self.size}"


TABLE = {
    dtype.name: dtype
    for dtype in (
        DType("bool", "b", 1, "bool", "bool", "bool", in_tensors=True),
        DType("uint8", "u", 1, "unsigned char", "uchar", "u32", in_tensors=True),
        DType("int8", "i", 1, "signed char", "char", "i32", in_tensors=True),
        DType("uint16", "u", 2, "unsigned short", "ushort", "u32"),
        DType("int16", "i", 2, "short", "short", "i32"),
        DType("uint32", "u", 4, "unsigned int", "uint", "u32"),
        DType("int32", "i", 4, "int", "int", "i32", in_tensors=True),
        DType("uint64", "u", 8, "unsigned long long", "ulong", "vec2<u32>"),
        DType("int64", "i", 8, "long long", "long", "vec2<u32>", in_tensors=True),
        DType("float16", "f", 2, "__half"),
        DType("bfloat16", "f", 2, "__nv_bfloat16"),
        DType("float32", "f", 4, "float", "float", "f32", in_tensors=True),
        DType("float64", "f", 8, "double", "double", "vec2<u32>", in_tensors=True),
    )
}
BY_SHORT = {dtype.short: dtype for dtype in TABLE.values() if dtype.opencl}
IN_TENSORS = tuple(np.dtype(name) for name, dtype in TABLE.items() if dtype.in_tensors)


def of(dtype: str | np.dtype[Any]) -> DType:
    """The row of a NumPy dtype, or of its name."""
    return TABLE[dtype if isinstance(dtype, str) else dtype.name]
