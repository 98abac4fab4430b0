"""What nvcc's options mean for a whole program. `emulator/options.py` reads those for kernels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gpu_notebook.emulator.options import device_options
from gpu_notebook.errors import CompileError
from gpu_notebook.kernels import inputs
from gpu_notebook.toolchain import nvcc_options

_HOST = "-Xcompiler="
_LEVEL = re.compile(r"-O[0-3s]?")
_MACRO = re.compile(r"-[DU].+")
_ENDS_EARLY = re.compile(r"-[ocEM]|--?(output-file|compile|ptx|cubin|fatbin|dc|lib|run|shared)")
# These ask for what the cpu device always does, or tune code or messages that it does not make.
_IGNORED = re.compile(
    r"-(g|m64|x=cu|l(m|pthread|cudart|stdc\+\+)|Xptxas=-O[0-3]|Wno-deprecated-gpu-targets)"
    r"|--?((expt-)?extended-lambda|expt-relaxed-constexpr|rdc=(true|false)|default-stream=legacy)"
)
_IGNORED_FOR_HOST = re.compile(r"-(g\d?|w|W[a-z][-\w]+|pedantic|pthread|fPIC|fpic)")


class CpuOptions(NamedTuple):
    for_device: tuple[str, ...]
    # Clang's, but for the folders of headers.
    device_flags: list[str]
    host_flags: list[str]  # For reading the host code.
    code_flags: list[str]  # For making machine code of it.


def checked(given: Iterable[str]) -> tuple[str, ...]:
    """For either device: a word for each, with folders that mean the same from anywhere."""
    options = []
    for option in inputs.compiler_options(nvcc_options.joined(inputs.compiler_options(given))):
        if not option.startswith("-"):
            raise ValueError(f"{option!r} is not an option. A program is one file and its headers.")
        if _ENDS_EARLY.fullmatch(option):
            raise ValueError(f"the option {option} is not needed: the program is built and run")
        is_folder = option.startswith(("-I", "-L"))
        options.append(option[:2] + str(Path(option[2:]).absolute()) if is_folder else option)
    return tuple(options)


def for_cpu(options: Iterable[str]) -> CpuOptions:
    """Raises CompileError for one that the device cannot follow."""
    level, for_device, macros = "-O0", [], []
    for option, is_for_host in _each(options):
        if _LEVEL.fullmatch(option):
            level = "-O1" if option == "-O" else option
        elif option.lstrip("-") == "default-stream=per-thread":
            macros.append("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1")  # As nvcc does.
        elif is_for_host and _MACRO.fullmatch(option):
            macros.append(option)
        elif is_for_host and not _IGNORED_FOR_HOST.fullmatch(option):
            raise CompileError(
                f"the cpu device does not know the option {option!r} for -Xcompiler. It takes "
                "-O0 to -O3, -Os, -DNAME=VALUE and -UNAME."
            )
        elif not is_for_host and not _IGNORED.fullmatch(option):
            for_device.append(option)
    for_device += macros  # nvcc preprocesses both halves with the host's compiler.
    device = device_options(tuple(option for option in for_device if not option.startswith("-I")))
    vectors = ("-vectorize-loops", "-vectorize-slp") if level in ("-O2", "-O3") else ()
    return CpuOptions(
        tuple(for_device), [*device.flags], [*device.host_flags, level], [level, *vectors]
    )


def _each(options: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """With whether it is one of those that `-Xcompiler` hands on."""
    for option in options:
        if option.startswith(_HOST):
            yield from ((word, True) for word in re.findall(r"[^,\s]+", option[len(_HOST) :]))
        else:
            yield option, False
