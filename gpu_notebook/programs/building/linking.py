"""Links units into a program: an executable of the host code, and the kernels that it launches."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.options import device_options
from gpu_notebook.emulator.runtime import library
from gpu_notebook.errors import CompileError
from gpu_notebook.programs import host_passes, options
from gpu_notebook.programs.building import machine_code, merging
from gpu_notebook.programs.building.numbering import Numbering
from gpu_notebook.programs.building.units import Unit
from gpu_notebook.programs.built import Built
from gpu_notebook.programs.host_ir import HostModule
from gpu_notebook.support import debugging
from gpu_notebook.toolchain import clang, linker
from gpu_notebook.toolchain.diagnostics import show_warnings
from gpu_notebook.toolchain.source import Source

_MAIN = re.compile(r"^define [^@\n]*@main\(", re.MULTILINE)
_OPENMP = re.compile(r"_?(?:__kmpc_|__tgt_|(?=omp_))(\w+)")
_FROM_LIBCXX = re.compile(r"@(_ZN?K?St|_Zn[wa]|__gxx_personality)")


def link(
    units: Sequence[Unit],
    foreign: Sequence[str],
    check: bool | None,
    folder: str,
    target: clang.Target,
    names_all: bool = False,
) -> Built:
    """The executable lies in `folder`. Raises CompileError.

    `foreign` are words for the system's linker, such as libraries that we did not compile. With
    `names_all`, reports name the file of every line, and otherwise not that of `main`.
    """
    main_first = _main_first(units)
    numbering = Numbering(main_first, names_all)
    chosen = [options.for_cpu(unit.options) for unit in units]
    source = Source(
        numbering.text,
        options=_options_of_program(units),
        check=check,
        is_program=True,
        file=main_first[0].file,
        parts=tuple(numbering.parts),
    )
    host_code, device_code = _modules([*map(numbering.applied, units)], source, folder)
    host = HostModule(host_code, source, device_code)
    level = max((each.code_flags for each in chosen), key=lambda flags: (len(flags), flags))
    host_object = machine_code.host_object(host_passes.rewritten(host), level, folder, target)
    debugging.dump("the program's kernels, as LLVM IR", lambda: device_code)
    Path(folder, "host.o").write_bytes(host_object)
    name = "program.exe" if target.system == "win32" else "program"
    is_cpp = any(map(_FROM_LIBCXX.match, host.declared))
    jobs = (  # On a new machine, each takes a second or so.
        lambda: Path(folder, "runtime.o").write_bytes(machine_code.runtime_object(folder, target)),
        lambda: library.build(target),  # The worker's, which will be in the cache.
    )
    missing = linker.link(["runtime.o", "host.o", *foreign], jobs, name, folder, target, is_cpp)
    if missing:
        raise CompileError("\n".join(map(_never_defined, missing)))
    show_warnings(host.warnings, source, set())
    return Built(Path(folder, name), device_code, source)


def device_code_of(units: Sequence[Unit], built: Built, folder: str) -> str:
    """For a program's own units, compiled again with other options."""
    numbering = Numbering(_main_first(units), names_all=True)
    return _modules([*map(numbering.applied, units)], built.source, folder)[1]


def _main_first(units: Sequence[Unit]) -> list[Unit]:
    """For lines. The code stays in the order given, in which global variables are initialised."""
    return sorted(units, key=lambda unit: not _MAIN.search(unit.host))


def _modules(units: Sequence[Unit], source: Source, folder: str) -> tuple[str, str]:
    """The host's IR and the device's."""
    if len(units) == 1:
        return units[0].host, frontend.completed(units[0].device, units[0].device_log, source)
    host, raw = merging.merged(units, folder)
    return host, raw and frontend.from_raw(raw, source)


def _options_of_program(units: Sequence[Unit]) -> tuple[str, ...]:
    """It runs on the newest GPU that one of its files needs."""
    with_kernels = [unit for unit in units if unit.device] or units
    each = [options.for_cpu(unit.options).for_device for unit in with_kernels]
    if len({options.PER_THREAD in given for given in each}) > 1:
        raise CompileError(
            "the cpu device needs --default-stream per-thread for all of a program's .cu files, "
            "or for none"
        )
    return max(each, key=lambda given: device_options(given).gpu.capability)


def _never_defined(symbol: str) -> str:
    if symbol.lstrip("_") in ("main", "WinMain"):
        return "the program has no main(). To launch kernels from Python, use gn.compile."
    if found := _OPENMP.match(symbol):
        return f"the cpu device's OpenMP has no `{found[1]}`"
    name = symbol.replace("__device_stub__", "")
    return f"`{name}` is declared but never defined: is its file or its library left out?"
