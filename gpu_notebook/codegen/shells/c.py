"""Shells in OpenCL C and CUDA C++."""

from __future__ import annotations

from collections.abc import Sequence

from gpu_notebook.codegen.languages import OPENCL
from gpu_notebook.codegen.printing import TYPES
from gpu_notebook.codegen.shells.base import ENTRY, FullShell, Shell
from gpu_notebook.codegen.teams import THREADS

_FROM_WORDS = {
    "bool": "({0} != 0)",
    "int8": "(char){0}",
    "uint8": "(uchar){0}",
    "int32": "(int){0}",
    "int64": "as_long((uint2)({0}, {1}))",
    "float32": "as_float({0})",
    "float64": "as_double((uint2)({0}, {1}))",
}
_ADD = """{{
  volatile __global {bits}* place = (volatile __global {bits}*)&{element};
  {bits} old = *place, seen;
  while ((seen = {swap}(place, old, as_{bits}(as_{type}(old) + {value}))) != old) old = seen;
}}"""


class _CShell(Shell):
    unroll = "#pragma unroll"

    def let(self, name: str, type: str, expression: str) -> str:
        return f"const {type} {name} = {expression};"

    def var(self, name: str, type: str, expression: str) -> str:
        return f"{type} {name} = {expression};"

    def array(self, name: str, type: str, count: int) -> str:
        return f"{type} {name}[{count}];"

    def counting(self, name: str, count: object) -> str:
        return f"for (int {name} = 0; {name} < {count}; {name}++)"

    def is_clear(self, fault: int) -> str:
        return f"b{fault}[0] == 0"

    def load(self, buffer: int, element: str) -> str:
        return f"b{buffer}[{element}]"

    def store(self, buffer: int, element: str, value: str) -> str:
        return f"b{buffer}[{element}] = {value};"


class OpenClShell(_CShell, FullShell):
    """Each buffer has a binding of its own."""

    language = OPENCL
    barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"

    def four(self, dtype: str) -> str:
        return "uint4" if dtype == "int32" else f"{self.type(dtype)}4"

    def vector(self, dtype: str, values: Sequence[str]) -> str:
        return f"({self.four(dtype)})({', '.join(values)})"

    def multiply_add(self, total: str, number: str, vector: str) -> str:
        return f"{total} += {number} * {vector};"

    def add(self, buffer: int, element: str, value: str) -> str:
        dtype = self.kernel.buffers[buffer]
        bits, swap = ("uint", "atomic_cmpxchg") if dtype == "float32" else ("ulong", "atom_cmpxchg")
        place, type = self.load(buffer, element), self.type(dtype)
        return _ADD.format(bits=bits, swap=swap, type=type, element=place, value=value)

    def offset(self, index: str) -> str:
        return index

    def report(self, fault: int, site: str, index: str) -> str:
        first = f"atomic_cmpxchg((volatile __global int*)b{fault}, 0, {site}) == 0"
        return f"if ({first}) b{fault}[1] = {index};"

    def _from_words(self, dtype: str, words: range) -> str:
        return _FROM_WORDS[dtype].format(*(f"n.at[{word}]" for word in words))

    def _entry(self, body: str, words: int) -> str:
        types = ["uchar" if dtype == "bool" else self.type(dtype) for dtype in self.kernel.buffers]
        parameters = "".join(f"__global char* p{n}, " for n in range(len(types)))
        lines = ["#pragma OPENCL FP_CONTRACT ON"] * bool(self.kernel.matmul)
        lines += [f"__local {self.array(name, *kind)}" for name, kind in self._shared.items()]
        for n, type in enumerate(types):
            start = f"upsample(n.at[{2 * n + 1}], n.at[{2 * n}])"
            lines.append(f"__global {type}* b{n} = (__global {type}*)(p{n} + {start});")
        lines.append(self.let("block", self.type(self.index), "get_group_id(0)"))
        lines.append(self.let("thread", "int", "get_local_id(0)"))
        extension = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"
        return (
            f"{extension * ('atom_cmpxchg' in body)}"
            f"typedef struct {{ uint at[{words}]; }} {ENTRY}_numbers;\n"
            f"__kernel __attribute__((reqd_work_group_size({THREADS}, 1, 1)))\n"
            f"void {ENTRY}({parameters}const {ENTRY}_numbers n) {{\n"
            + "".join(f"  {line}\n" for line in lines)
            + f"{body}}}\n"
        )


class CudaShell(_CShell):
    """It follows `cuda.prelude()`. Each buffer is a pointer to its own start."""

    barrier = "__syncthreads();"

    def type(self, dtype: str) -> str:
        return TYPES[dtype]

    def four(self, dtype: str) -> str:
        return f"Vector<{TYPES[dtype]}>"

    def vector(self, dtype: str, values: Sequence[str]) -> str:
        return f"{self.four(dtype)}{{{', '.join(values)}}}"

    def multiply_add(self, total: str, number: str, vector: str) -> str:
        return f"multiply_add({total}, {number}, {vector});"

    def _from_words(self, dtype: str, words: range) -> str:
        return f"n.at[{words[0]}]"

    def _entry(self, body: str, words: int) -> str:
        types = map(self.type, self.kernel.buffers)
        parameters = "".join(f"{type}* __restrict__ b{n}, " for n, type in enumerate(types))
        lines = [f"__shared__ {self.array(name, *kind)}" for name, kind in self._shared.items()]
        lines.append(self.let("block", self.type(self.index), "blockIdx.x"))
        lines.append(self.let("thread", "int", "threadIdx.x"))
        blocks = 1 if "float64" in self.kernel.buffers else 2  # That share a multiprocessor.
        return (
            f"struct alignas(8) {ENTRY}_numbers {{ int at[{words}]; }};\n"
            f'extern "C" __global__ void __launch_bounds__({THREADS}, {blocks})\n'
            f"{ENTRY}({parameters}const {ENTRY}_numbers n) {{\n"
            + "".join(f"  {line}\n" for line in lines)
            + f"{body}}}\n"
        )
