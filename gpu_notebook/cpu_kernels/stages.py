"""What a composite's tuned kernel is made of: stages, each shared out over the cores as tasks.

A stage has some *units* of work, which are independent. In C++ it is a function that does one unit,
exported by the macro `STAGE` of `native/common.h`:

    static void scale(const Job& job, u8* const* buffers, i64 unit, u8* scratch) { ... }
    STAGE(gn_scale, scale)

`Job` is any ctypes structure of that name. `buffers[OUT]` is the result, `buffers[SHARED_MEMORY]`
lasts from one stage to the next, and the operands start at `buffers[OPERANDS]` and end with a null.
"""

from __future__ import annotations

import ctypes
import functools
from typing import NamedTuple

from gpu_notebook.cpu_kernels import headers
from gpu_notebook.cpu_runtime import abi, library
from gpu_notebook.toolchain import clang

PAGE = 4096

_FLAGS = (
    *("-ffp-contract=fast", "-fwrapv", "-Wno-unused", "-Wno-psabi", "-Wno-parentheses"),
    "-Wno-tautological-compare",
    "-fmax-type-align=1",  # A vector may lie anywhere in memory.
)
_MIN_TASK_WORK = 40_000  # Roughly in cycles; less is not worth another core.
_TASKS_PER_CORE = 16  # More of them balance the cores better, and each costs an atomic addition.


class Partition(ctypes.Structure):
    """The argument of each task."""

    _fields_ = headers.fields("job buffers units tasks")


class Code(NamedTuple):
    """What a library is built from."""

    structures: tuple[type[ctypes.Structure], ...]  # `Job`, after those that it holds.
    declarations: str
    headers: tuple[str, ...]
    target: clang.Target


class Stage(NamedTuple):
    code: Code
    function: str  # It is exported with the prefix `gn_`.
    job: ctypes.Structure
    units: int
    work: int  # Roughly in cycles.
    scratch_bytes: int = 0  # For each core.
    shared_bytes: int = 0

    def tasks(self, cores: int) -> int:
        limit = _TASKS_PER_CORE * cores if cores > 1 else 1
        return max(1, min(self.units, self.work // _MIN_TASK_WORK, limit))


def build(code: Code) -> bytes:
    declarations = (
        f"{abi.structures(*code.structures, Partition)}\n"
        "enum { OUT, SHARED_MEMORY, OPERANDS };\n"
        f"constexpr i64 PAGE = {PAGE};\n{code.declarations}"
    )
    return headers.build(declarations, code.headers, code.target, _FLAGS)


@functools.cache
def load(code: Code) -> ctypes.CDLL:
    return library.open_library(build(code))
