"""Clang's flags for a program's files."""

from __future__ import annotations

import functools
import hashlib
import os
from enum import Enum
from pathlib import Path

from gpu_notebook.emulator import cccl
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.programs.options import CpuOptions
from gpu_notebook.toolchain import clang, hosted
from gpu_notebook.toolchain.source import USER_FILE, Source

INCLUDE = Path(__file__).parent.with_name("include")
PROGRAM_H = INCLUDE / "program.h"
TORCH_H, _TORCH_NAMES = "torch_api.h", INCLUDE / "torch_headers.txt"
FOR_HOST = ("-aux-triple", "nvptx64-nvidia-cuda")
AS_ASSEMBLY = ("-S", "-fno-verbose-asm")
_WITH_KERNELS = (*FOR_HOST, "-fcuda-include-gpubinary", "no_kernels")
_HOST_FLAGS = clang.flags("""
    -emit-llvm -disable-llvm-passes -disable-lifetime-markers
    -debug-info-kind=line-tables-only -dwarf-version=4
    # Programs that are written for unoptimised builds count on what these allow.
    -fno-strict-return -fwrapv -fno-finite-loops -fno-delete-null-pointer-checks
""")
# GCC's library, for which most programs are written, keeps what the standards have removed.
_REMOVED = (
    "17_REMOVED_AUTO_PTR 17_REMOVED_BINDERS 17_REMOVED_RANDOM_SHUFFLE "
    "17_REMOVED_UNARY_BINARY_FUNCTION 20_REMOVED_BINDER_TYPEDEFS 20_REMOVED_NEGATORS "
    "20_REMOVED_TYPE_TRAITS"
)
_OLD_CPP = (*(f"-D_LIBCPP_ENABLE_CXX{x}" for x in _REMOVED.split()), "-Wno-dynamic-exception-spec")
_C_FLAGS = clang.flags("""
    -x c -std=gnu17 -fgnuc-version=4.2.1 -relaxed-aliasing -fno-caret-diagnostics -ferror-limit 20
    # The host compilers that CUDA supports only warn of these.
    -Wno-error=implicit-function-declaration -Wno-error=implicit-int -Wno-error=int-conversion
    -Wno-error=incompatible-pointer-types -Wno-error=incompatible-function-pointer-types
""")


class Language(Enum):
    """As nvcc's `-x` names them."""

    CUDA = "cu"
    CPP = "c++"
    C = "c"


def prepare(folder: str) -> None:
    """Write the files that the flags name, in the folder where clang will run."""
    Path(folder, "no_kernels").write_bytes(b"\0")  # Clang registers kernels only with this.
    Path(folder, "headers.json").write_bytes(frontend.overlay(PROGRAM_H, "cuda_headers.txt"))
    Path(folder, "torch.json").write_bytes(frontend.overlay(INCLUDE / TORCH_H, str(_TORCH_NAMES)))


def for_language(language: Language, target: clang.Target) -> list[str]:
    """The emulator's headers come last, so that its small standard library is never found."""
    standard = hosted.header_flags(target)
    if language is Language.C:
        flags = [*_C_FLAGS, "-isystem", str(INCLUDE), *hosted.c_header_flags(target)]
    else:
        flags = [*frontend.LANGUAGE_FLAGS, "-target-sdk-version=12.0", "-Wno-vla-cxx-extension"]
        flags[flags.index("cuda")] = "cuda" if language is Language.CUDA else "c++"
        flags += ["-Wno-writable-strings", *_OLD_CPP, "-isystem", str(INCLUDE), *standard]
        flags += cccl.header_flags()
    flags += ["-isystem", str(frontend.INCLUDE), "-ivfsoverlay", "headers.json"]
    return [*flags, "-ivfsoverlay", "torch.json", "-fdebug-compilation-dir=."]


def for_host(language: Language, chosen: CpuOptions, target: clang.Target) -> list[str]:
    flags = [*hosted.code_flags(target), *for_language(language, target), *_HOST_FLAGS]
    own = chosen.host_flags
    if language is Language.C:
        own = [flag for flag in own if not flag.startswith("-std=")]
    return [*flags, *(_WITH_KERNELS if language is Language.CUDA else ()), *own]


def for_device(source: Source, chosen: CpuOptions, target: clang.Target) -> list[str]:
    """Without those that say what to make of it."""
    flags = [*frontend.device_flags(target), *for_language(Language.CUDA, target)]
    return flags + chosen.device_flags


def folders_of(source: Source) -> list[str]:
    """Where its own headers are. The first is the one that it lies in."""
    return [option.removeprefix("-I") for option in source.options if option.startswith("-I")]


def for_files(source: Source, target: clang.Target) -> list[str]:
    """A file of the user's that is called `vector` or `math.h` must not hide the standard's."""
    folders = folders_of(source)
    flags = [word for folder in folders for word in ("-iquote", folder, "-idirafter", folder)]
    flags += [
        word for found in hosted.installed("include", target) for word in ("-idirafter", found)
    ]
    flags.append(f"-fmacro-prefix-map={USER_FILE}={source.file}")
    if "=" not in folders[0]:  # The `__FILE__` of a header beside the program is spelled as its is.
        spelled = source.file.removesuffix(Path(source.file).name)
        flags.append(f"-fmacro-prefix-map={folders[0].rstrip(os.sep)}{os.sep}={spelled}")
    return flags


@functools.cache
def version() -> str:
    """A digest of the compiler's size and of all our headers, on which what is built depends."""
    digest = hashlib.sha256(f"{clang.executable().stat().st_size} {cccl.version()}".encode())
    for folder in INCLUDE, INCLUDE.with_name("native"), frontend.INCLUDE:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            digest.update(path.read_bytes())
    return digest.hexdigest()
