"""Object files for the system's linker: of a program's host code, and of our runtime."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from pathlib import Path

from gpu_notebook.programs import lines
from gpu_notebook.programs.building import flags
from gpu_notebook.programs.process import native_text
from gpu_notebook.support import debugging
from gpu_notebook.toolchain import cache, clang, hosted

# The files in `native/`, after the system's own. They are compiled as one, in this order.
_RUNTIME = """
    supervised input threads link repeats kept_arrays callbacks launches life mirrors sharing
    arrays clocks watch openmp openmp_work
"""


def host_object(code: str, level: Sequence[str], folder: str, target: clang.Target) -> bytes:
    """From LLVM IR."""
    command = ["clang", "-cc1", *hosted.code_flags(target), *level, *flags.AS_ASSEMBLY]
    command += ["-dwarf-version=4", "-x", "ir", "-o", "-", "-"]

    def assembly() -> str:
        return clang.checked(command, code, folder).stdout

    def build() -> bytes:
        return _assembled(lines.with_marks(assembly(), target.system == "darwin"), folder, target)

    debugging.dump("the program's host code, as assembly", assembly)
    marking = Path(lines.__file__).read_text(encoding="utf-8")
    return cache.cached([clang.identity(), *command, marking, code], build)


def runtime_object(folder: str, target: clang.Target) -> bytes:
    system = "win32" if target.system == "win32" else "posix"
    parts = native_text(system, *_RUNTIME.split())
    code = f"#include <errno.h>\nusing namespace __gn;\n{parts}"
    # Exceptions and guarded statics would need libc++.
    given = flags.for_language(flags.Language.CUDA, target)
    command = ["clang", "-cc1", *(flag for flag in given if not flag.endswith("exceptions"))]
    command += [*hosted.code_flags(target), *flags.FOR_HOST, "-include", str(flags.PROGRAM_H)]
    command += ["-O1", "-fno-threadsafe-statics", *flags.AS_ASSEMBLY, "-o", "-", "-"]
    return _compiled(command, code, folder, target)


def torch_object(folder: str, target: clang.Target) -> bytes:
    """What a PyTorch extension has besides, with its `main`."""
    command = ["clang", "-cc1", *flags.for_language(flags.Language.CPP, target)]
    command += [*hosted.code_flags(target), *flags.AS_ASSEMBLY, "-o", "-", "-"]
    return _compiled(command, native_text("torch", "torch_values"), folder, target)


def _compiled(command: Sequence[str], code: str, folder: str, target: clang.Target) -> bytes:
    def build() -> bytes:
        return _assembled(clang.checked(command, code, folder).stdout, folder, target)

    return cache.cached([clang.identity(), flags.version(), *command, code], build)


def _assembled(assembly: str, folder: str, target: clang.Target) -> bytes:
    command = ["clang", "-cc1as", *hosted.machine_flags(target), "-filetype", "obj"]
    name = f"{uuid.uuid4().hex}.o"  # Another thread may be assembling too.
    clang.checked([*command, "-o", name, "-"], assembly, folder)
    return Path(folder, name).read_bytes()
