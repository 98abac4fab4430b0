"""OpenCL C 1.2."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects.dialect import Dialect, Memory
from gpu_notebook.support import dtypes

_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
_EXTENSIONS = {"double": "cl_khr_fp64", "atom_cmpxchg": "cl_khr_int64_base_atomics"}


class _OpenCl(Dialect):
    name = "OpenCL C"
    files = ("scalars.h", "opencl.cl")
    spellings: ClassVar[Mapping[str, str]] = {
        **Dialect.spellings,
        "thread": "get_local_id(0)",
        "block": "get_group_id(0)",
        "x": "get_global_id(0)",
        "y": "get_global_id(1)",
        "z": "get_global_id(2)",
        "line": "(get_global_id(1) * get_global_size(0) + get_global_id(0))",
        "shared": "__local {}",
        "barrier": _BARRIER,
        "shared_barrier": _BARRIER,
        "vector": "({type})({}, {}, {}, {})",
        "lane": "{}.s{}",
    }

    def type(self, dtype: str) -> str:
        """A vector of integers is unsigned, so that it wraps."""
        scalar = dtypes.of(dtype.removesuffix(ir.VECTOR))
        if not dtype.endswith(ir.VECTOR):
            return scalar.opencl
        return f"{'u' if scalar.kind == 'i' else ''}{scalar.opencl}{ir.LANES}"

    def opening(self, name: str, routine: ir.Routine, memories: Mapping[int, Memory]) -> str:
        parameters, struct, bounds = [], "", ""
        for each in memories.values():
            pointer = f"{self._pointer(each)} restrict {each.name}"
            parameters.append(f"__global char* {each.name}_memory" if each.start else pointer)
        if routine.packs_numbers:
            struct = f"typedef struct {{ {self._members(routine)} }} {name}_numbers;\n"
            parameters.append(f"const {name}_numbers n")
        else:
            parameters += (f"{_stored(t)} {routine.names[n]}" for n, t in routine.numbers.items())
        if routine.block:
            bounds = f"__attribute__((reqd_work_group_size{routine.block})) "
        listed = ",\n    ".join(parameters)
        return f"{struct}__kernel {bounds}void {name}(\n    {listed}) {{"

    def preamble(self, routine: ir.Routine, memories: Mapping[int, Memory]) -> list[str]:
        lines = ["#pragma OPENCL FP_CONTRACT ON"] if routine.fuses else []
        lines += super().preamble(routine, memories)
        for each in memories.values():
            if each.start:
                type = self._pointer(each)
                lines.append(f"{type} {each.name} = ({type})({each.name}_memory + n.{each.start});")
        return lines

    def unit(self, functions: Sequence[str]) -> str:
        text = super().unit(functions)
        used = [name for word, name in _EXTENSIONS.items() if re.search(rf"\b{word}\b", text)]
        pragmas = "".join(f"#pragma OPENCL EXTENSION {name} : enable\n" for name in used)
        return f"{pragmas}#pragma OPENCL FP_CONTRACT OFF\n\n{text}"

    def _pointer(self, memory: Memory) -> str:
        return f"__global {'' if memory.is_written else 'const '}{_stored(memory.dtype)}*"


def _stored(dtype: str) -> str:
    """A kernel's parameters cannot be bool, whose size the language leaves open."""
    found = dtypes.of(dtype)
    return "uchar" if found.kind == "b" else found.opencl


OPENCL: Dialect = _OpenCl()
