"""CUDA C++."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects.dialect import Dialect, Memory
from gpu_notebook.support import dtypes

_VECTORS = """#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

template <class T> struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) Four {
  T at[4];
  __device__ __forceinline__ T& operator[](int lane) { return at[lane]; }
  __device__ __forceinline__ T operator[](int lane) const { return at[lane]; }
};

"""


class _Cuda(Dialect):
    """Whether operations fuse is up to the compiler's options."""

    name = "CUDA C++"
    threads, warp = 256, 32
    has_vector_loads = wants_unrolling = may_skip_barriers = has_exact_grid = has_pointers = True
    options = ("--fmad=false",)  # Each operation rounds, so all devices give the same result.
    files = ("scalars.h", "cuda.h")
    spellings: ClassVar[Mapping[str, str]] = {
        **Dialect.spellings,
        "thread": "threadIdx.x",
        "block": "blockIdx.x",
        "x": "(blockIdx.x * blockDim.x + threadIdx.x)",
        "y": "(blockIdx.y * blockDim.y + threadIdx.y)",
        "z": "blockIdx.z",
        "line": "(blockIdx.x * blockDim.x + threadIdx.x)",
        "shared": "__shared__ {}",
        "barrier": "__syncthreads();",
        "shared_barrier": "__syncthreads();",
        "warp_barrier": "__syncwarp();",
        "shuffle": "(({type})__shfl_xor_sync(~0u, {}, {}))",
        "assume": "__builtin_assume({});",
        "vector": "{type}{{{}, {}, {}, {}}}",
        "multiply_add": "multiply_add({}, {}, {})",
    }
    has_read_function = True
    long_suffix, float_suffix = "LL", "f"

    def type(self, dtype: str) -> str:
        scalar = dtypes.of(dtype.removesuffix(ir.VECTOR)).cpp
        return f"Four<{scalar}>" if dtype.endswith(ir.VECTOR) else scalar

    def loop(self, counter: str, count: str, unroll: ir.Unroll) -> str:
        is_full = unroll is ir.Unroll.FULLY
        return f"EACH({counter}, {count})" if is_full else super().loop(counter, count, unroll)

    def compute(
        self, op: str, dtype: str, operands: Sequence[str], types: Sequence[str], wraps: bool = True
    ) -> str:
        if op == "cast":  # Its operand is in range.
            return f"(({self.type(dtype)}){operands[0]})"
        return super().compute(op, dtype, operands, types, wraps)

    def opening(self, name: str, routine: ir.Routine, memories: Mapping[int, Memory]) -> str:
        pointer, struct, bounds = "*" if routine.may_overlap else "* __restrict__", "", ""
        parameters = [
            f"{'' if each.is_written else 'const '}{self.type(each.dtype)}{pointer} {each.name}"
            for each in memories.values()
        ]
        if not routine.packs_numbers:
            parameters += (f"{self.type(t)} {routine.names[n]}" for n, t in routine.numbers.items())
        elif routine.numbers:
            struct = f"struct alignas(8) {name}_numbers {{ {self._members(routine)} }};\n"
            parameters.append(f"const {name}_numbers n")
        if routine.block:
            resident = f", {routine.resident_blocks}" if routine.resident_blocks else ""
            bounds = f"__launch_bounds__({routine.block[0]}{resident}) "
        listed = ",\n    ".join(parameters)
        return f'{struct}extern "C" __global__ void {bounds}{name}(\n    {listed}) {{'

    def unit(self, functions: Sequence[str]) -> str:
        text = super().unit(functions)
        return _VECTORS + text if "EACH(" in text or "Four<" in text else text

    def _spelled(self, library: str) -> str:
        return super()._spelled(library).replace("static ", "static __device__ __forceinline__ ")


CUDA: Dialect = _Cuda()
