"""What a tuned kernel is made of: stages, each shared out over the cores as tasks.

A stage has some *units* of work, which are independent. In C++ it is a function that does one unit,
defined with the macro `STAGE` of `native/common.h`:

    STAGE(scale)(const Job& job, u8* const* buffers, i64 unit, u8* scratch) { ... }

`Job` is any ctypes structure of that name. The kernel's buffers start at `buffers[OPERANDS]`, and
the last of them is also `buffers[OUT]`. `buffers[SHARED_MEMORY]` lasts from one stage to the next.
"""

from __future__ import annotations

import ctypes
import functools
from pathlib import Path
from typing import NamedTuple

from gpu_notebook.cpu_runtime import abi, abi_text, library
from gpu_notebook.toolchain import clang

PAGE = 4096

_FLAGS = clang.flags("""
    -ffp-contract=fast -fwrapv -Wno-psabi -Wno-parentheses -Wno-tautological-compare
    -fmax-type-align=1  # A vector may lie anywhere in memory.
""")
_MIN_TASK_WORK = 40_000  # Roughly in cycles; less is not worth another core.
_TASKS_PER_CORE = 16  # More of them balance the cores better, and each costs an atomic addition.


class Partition(ctypes.Structure):
    """The argument of each task."""

    _fields_ = abi.fields("job buffers units tasks")


class Code(NamedTuple):
    """What a library is built from."""

    structures: tuple[type[ctypes.Structure], ...]  # Each after those that it holds.
    declarations: str
    headers: tuple[str, ...]  # In `native/`.
    target: clang.Target
    flags: tuple[str, ...] = _FLAGS
    runtime: tuple[str, ...] = ("system",)  # The headers of `cpu_runtime` that it uses.


class Stage(NamedTuple):
    code: Code
    function: str
    job: ctypes.Structure
    units: int
    work: int  # Roughly in cycles.
    scratch_bytes: int = 0  # For each core.
    shared_bytes: int = 0
    tasks: int | None = None  # None leaves their number to its work.

    def count_tasks(self, cores: int) -> int:
        limit = _TASKS_PER_CORE * cores if cores > 1 else 1
        return self.tasks or max(1, min(self.units, self.work // _MIN_TASK_WORK, limit))


def build(code: Code) -> bytes:
    declarations = (
        f"{abi_text.structures(*code.structures, Partition)}\n"
        "enum { OUT, SHARED_MEMORY, OPERANDS };\n"
        f"constexpr int PAGE = {PAGE}, VECTOR_BYTES = {code.target.vector_bytes};\n"
        f"{code.declarations}"
    )
    source = library.as_one_file(Path(__file__).with_name("native"), ["common", *code.headers])
    flags = (*code.flags, "-Wno-unused")
    return library.build_parts(declarations, code.runtime, code.target, flags, source)


@functools.cache
def load(code: Code) -> ctypes.CDLL:
    return library.open_library(build(code))
