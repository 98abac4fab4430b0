"""A program on the cpu device. Clang reads it once for the host and once for kernels."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from subprocess import CompletedProcess

from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.errors import CompileError
from gpu_notebook.programs import headers, host_constants, host_passes, lines, options, text
from gpu_notebook.programs.driver import Driver
from gpu_notebook.programs.host_ir import HostModule
from gpu_notebook.programs.link import Link
from gpu_notebook.programs.process import Command, Process, ProgramResult, native_text
from gpu_notebook.support import debugging
from gpu_notebook.toolchain import cache, clang, hosted
from gpu_notebook.toolchain.diagnostics import Diagnostic, show_warnings
from gpu_notebook.toolchain.pools import build_pool
from gpu_notebook.toolchain.source import USER_FILE, Source, quoted

_INCLUDE = Path(__file__).with_name("include")
_FOR_HOST = ("-aux-triple", "nvptx64-nvidia-cuda")
_AS_ASSEMBLY = ("-S", "-fno-verbose-asm")
_HOST_FLAGS = clang.flags("""
    -fcuda-include-gpubinary no_kernels -emit-llvm -disable-llvm-passes -disable-lifetime-markers
    -debug-info-kind=line-tables-only -dwarf-version=4 -fdebug-compilation-dir=.
    # Programs that are written for unoptimised builds count on what these allow.
    -fno-strict-return -fwrapv -fno-finite-loops -fno-delete-null-pointer-checks
""")


def run(source: Source, command: Command) -> ProgramResult:
    chosen = options.for_cpu(source.options)
    joined = text.with_brackets_joined(source.text)
    source = dataclasses.replace(source, text=joined, options=chosen.for_device)
    target = clang.host_target()
    with cache.program_directory() as folder, closing(Link()) as link:
        executable, device_code = _build(source, chosen, folder, target)
        socket = link.far_end.fileno()
        environment = {"GPU_NOTEBOOK_LINK": str(socket)}
        with (
            closing(Driver(link, device_code, source, target)) as driver,
            Process(executable, command, environment, [socket], driver.take_printed) as program,
        ):
            link.far_end.close()
            driver.serve(program.is_running)
            program.wait()
        result = program.result()
        driver.conclude(result.returncode)
        return result


def _build(
    source: Source, chosen: options.CpuOptions, folder: str, target: clang.Target
) -> tuple[Path, str]:
    """The executable, in `folder`, and the kernels as LLVM IR. Raises CompileError."""
    Path(folder, "no_kernels").write_bytes(b"\0")  # Clang registers kernels only with this.
    covered = frontend.overlay(_INCLUDE / "program.h", "cuda_headers.txt")
    Path(folder, "headers.json").write_bytes(covered)
    common = [*_language_flags(target, source.file), *_file_flags(source, folder)]
    for_host = [*hosted.code_flags(target), *common, *_FOR_HOST, *_HOST_FLAGS, *chosen.host_flags]
    for_device = [*frontend.device_flags(target), *common, *frontend.ir_flags(source.check)]
    for_device += chosen.device_flags
    with build_pool(1) as pool:
        pending = pool.submit(_run_clang, for_device, source, folder)
        host_code, host_warnings = _run_clang(for_host, source, folder)
        device_code, device_warnings = pending.result()
    host = HostModule(host_code, source, device_code)
    host_object = _host_object(host_passes.rewritten(host), chosen.code_flags, folder, target)
    debugging.dump("the program's kernels, as LLVM IR", lambda: device_code)
    Path(folder, "host.o").write_bytes(host_object)
    Path(folder, "runtime.o").write_bytes(_runtime_object(folder, target))
    name = "program.exe" if target.system == "win32" else "program"
    if missing := hosted.link(["runtime.o", "host.o"], name, folder, target):
        raise CompileError("\n".join(map(_never_defined, missing)))
    device_warnings += host_constants.warnings_for(device_code, source.text)
    show_warnings(host_warnings + device_warnings + host.warnings, source, set())
    return Path(folder, name), device_code


def _never_defined(symbol: str) -> str:
    if symbol.lstrip("_") in ("main", "WinMain"):
        return "the program has no main(). To launch kernels from Python, use gn.compile."
    return f"`{symbol}` is declared but never defined. A program is one file and its headers."


def _language_flags(target: clang.Target, file: str = USER_FILE) -> list[str]:
    """The emulator's headers come last, so that its small standard library is never found."""
    flags = [*frontend.LANGUAGE_FLAGS, "-target-sdk-version=12.0", "-Wno-vla-cxx-extension"]
    flags += ["-Wno-writable-strings", "-Wno-reserved-user-defined-literal"]
    flags += ["-isystem", str(_INCLUDE), *hosted.header_flags(target)]
    flags += ["-isystem", str(frontend.INCLUDE), "-ivfsoverlay", "headers.json"]
    flags += [f"-fmacro-prefix-map={USER_FILE}={file}", f"-D__GN_USER_FILE={quoted(file)}"]
    return [*flags, "-include", str(_INCLUDE / "program.h")]


def _file_flags(source: Source, build_folder: str) -> list[str]:
    """A file of the user's that is called `vector` or `math.h` must not hide the standard's."""
    folders = [option.removeprefix("-I") for option in source.options if option.startswith("-I")]
    flags = [word for folder in folders for word in ("-iquote", folder, "-idirafter", folder)]
    if "=" not in folders[0]:  # The `__FILE__` of a header beside the program is spelled as its is.
        spelled = source.file.removesuffix(Path(source.file).name)
        flags.append(f"-fmacro-prefix-map={folders[0].rstrip(os.sep)}{os.sep}={spelled}")
    return flags + headers.remapping_flags(source.text, folders, build_folder)


def _run_clang(flags: Sequence[str], source: Source, folder: str) -> tuple[str, list[Diagnostic]]:
    def check(result: CompletedProcess[str]) -> None:
        frontend.warnings_of(result.stderr, result.returncode, source)

    output, log = clang.run_cached(flags, source.joined(), folder, check)
    return frontend.completed(output, log, source), frontend.warnings_of(log, 0, source)


def _host_object(code: str, level: Sequence[str], folder: str, target: clang.Target) -> bytes:
    """From LLVM IR."""
    command = ["clang", "-cc1", *hosted.code_flags(target), *level, *_AS_ASSEMBLY]
    command += ["-dwarf-version=4", "-x", "ir", "-o", "-", "-"]

    def assembly() -> str:
        return clang.checked(command, code, folder).stdout

    def build() -> bytes:
        return _assembled(lines.with_marks(assembly(), target.system == "darwin"), folder, target)

    debugging.dump("the program's host code, as assembly", assembly)
    marking = Path(lines.__file__).read_text(encoding="utf-8")
    return cache.cached([clang.identity(), *command, marking, code], build)


def _runtime_object(folder: str, target: clang.Target) -> bytes:
    assembly = _runtime(folder, target)
    key = [clang.identity(), *hosted.machine_flags(target), assembly]
    return cache.cached(key, lambda: _assembled(assembly, folder, target))


def _assembled(assembly: str, folder: str, target: clang.Target) -> bytes:
    command = ["clang", "-cc1as", *hosted.machine_flags(target), "-filetype", "obj"]
    clang.checked([*command, "-o", "assembled.o", "-"], assembly, folder)
    return Path(folder, "assembled.o").read_bytes()


def _runtime(folder: str, target: clang.Target) -> str:
    """As assembly."""
    system = "win32" if target.system == "win32" else "posix"
    core = "supervised", "threads", "link", "callbacks", "launches", "life"
    parts = native_text(system, *core, "arrays", "clocks", "watch")
    code = f"#include <errno.h>\nusing namespace __gn;\n{parts}"
    # Exceptions and guarded statics would need libc++.
    flags = [flag for flag in _language_flags(target) if not flag.endswith("exceptions")]
    flags += [
        *hosted.code_flags(target),
        *_FOR_HOST,
        *_AS_ASSEMBLY,
        "-O1",
        "-fno-threadsafe-statics",
    ]
    return clang.run_cached(flags, code, folder)[0]
