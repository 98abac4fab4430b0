"""One file of a program, as clang has read it: once for the host, and once for its kernels."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from gpu_notebook.emulator.llvm import child_launches, frontend
from gpu_notebook.errors import CompileError
from gpu_notebook.programs import host_constants, options, text
from gpu_notebook.programs.building import flags, headers, precompiled, undeclared
from gpu_notebook.programs.building.flags import Language
from gpu_notebook.toolchain import cc1, clang, hosted
from gpu_notebook.toolchain.diagnostics import show_warnings
from gpu_notebook.toolchain.files import read_source
from gpu_notebook.toolchain.pools import build_pool
from gpu_notebook.toolchain.source import Source

# Our headers ask for these, which do not exist, where they need another language.
_NEEDS_CPP, _NEEDS_CUDA = "'gn_needs_cpp'", "'gn_needs_cuda'"
_NEEDS_REFERENCES = re.compile("no template named '(texture|surface)'")
_CUDA_HEADER = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]((?:cu|nv)[\w/.]+)', re.MULTILINE)


class Unit(NamedTuple):
    """It is plain data, which an object file holds. Machine code is made when units are linked."""

    file: str  # As the user named it.
    text: str
    headers: dict[str, str]  # The text of the user's own, by clang's path for each.
    options: tuple[str, ...]
    host: str  # LLVM IR.
    device: str  # The same, or empty if it is not CUDA.
    device_log: str  # This has the IR from before clang's passes.


def compile_unit(source: Source, language: Language, folder: str, target: clang.Target) -> Unit:
    """`folder` has been prepared by `flags.prepare`. Raises CompileError, and shows warnings."""
    try:
        return _compile(source, language, folder, target)
    except CompileError as error:
        if language is Language.C and _NEEDS_CPP in str(error):
            return compile_unit(_as_cpp(source), Language.CPP, folder, target)
        if language is not Language.CUDA and _NEEDS_CUDA in str(error):
            is_c = language is Language.C
            return _compile(_as_cpp(source) if is_c else source, Language.CUDA, folder, target)
        if language is Language.CUDA and _NEEDS_REFERENCES.search(str(error)):
            before = f"{source.before}\n#include <api/texture_references.h>"
            return _compile(dataclasses.replace(source, before=before), language, folder, target)
        raise


def _compile(source: Source, language: Language, folder: str, target: clang.Target) -> Unit:
    given = options.with_gpu_named(source.options)
    source, chosen = _for_clang(source)
    for_host = flags.for_host(language, chosen, target)
    device = cc1.Output("", "", ())
    if language is Language.CUDA:
        for_device = [*flags.for_device(source, chosen, target), *frontend.ir_flags(source.check)]
        try:
            host, device = _read_both(source, for_host, for_device, folder)
        except CompileError as error:
            if not (chosen.is_relocatable and child_launches.are_the_cause(error)):
                raise
            more = child_launches.FLAGS
            both = _read_both(source, [*for_host, *more], [*for_device, *more], folder)
            host, device = map(_as_without_flag, both)
    else:
        host = _read(source, language, for_host, folder)
    warnings = frontend.warnings_of(host.log, 0, source)
    warnings += frontend.warnings_of(device.log, 0, source)
    warnings += host_constants.warnings_for(device.text, source.text)
    show_warnings(warnings, source, set())
    others = tuple(set(hosted.installed("include", target)) - set(flags.folders_of(source)))
    own = [path for path in [*host.headers, *device.headers] if not path.startswith(others)]
    texts = {path: read_source(Path(folder, path)).removeprefix("\ufeff") for path in own}
    texts = {path: header.replace("\r\n", "\n") for path, header in texts.items()}
    return Unit(source.file, source.text, texts, given, host.text, device.text, device.log)


def ptx_of(source: Source, folder: str, target: clang.Target) -> str:
    source, chosen = _for_clang(source)
    given = [*flags.for_device(source, chosen, target), "-O2", "-S"]
    return _run(source, [*given, "-include", str(flags.PROGRAM_H)], folder).text


def _for_clang(source: Source) -> tuple[Source, options.CpuOptions]:
    chosen, joined = options.for_cpu(source.options), text.for_clang(source.text)
    before = f"{source.before}\n{chosen.preamble}"
    return dataclasses.replace(
        source, text=joined, before=before, options=chosen.for_device
    ), chosen


def _as_cpp(source: Source) -> Source:
    """For C, whose names stay as they are. CUDA's headers must be read outside of that."""
    own = [*map(Path, flags.folders_of(source))]
    texts = [source.text, *(header for _, header in headers.included(source.text, own))]
    names = _CUDA_HEADER.findall("\n".join(texts))
    rows = [f"#include <{name}>" for name in names if (flags.INCLUDE / name).is_file()]
    before = [source.before, "#include <cuda_runtime.h>", *rows, "#include <for_c.h>"]
    before.append('extern "C" {')
    return dataclasses.replace(source, before="\n".join(before), after="}")


def _read_both(
    source: Source, for_host: Sequence[str], for_device: Sequence[str], folder: str
) -> tuple[cc1.Output, cc1.Output]:
    with build_pool(1) as pool:
        pending = pool.submit(_read, source, Language.CUDA, for_device, folder)
        return _read(source, Language.CUDA, for_host, folder), pending.result()


def _as_without_flag(output: cc1.Output) -> cc1.Output:
    code, log = map(child_launches.as_without_flag, (output.text, output.log))
    return output._replace(text=code, log=log)


def _read(source: Source, language: Language, given: Sequence[str], folder: str) -> cc1.Output:
    return _run(source, [*given, *precompiled.including(source, language, given, folder)], folder)


def _run(source: Source, given: Sequence[str], folder: str) -> cc1.Output:
    def check(result: CompletedProcess[str]) -> None:
        log = result.stderr
        if result.returncode:
            log = undeclared.with_headers_named(log, folder, target)
        frontend.warnings_of(log, result.returncode, source)

    target = clang.host_target()
    own = headers.flags_for(source.joined(), flags.folders_of(source), folder)
    command = [*given, *flags.for_files(source, target), *own]
    command.append(f"-D__GN_HEADERS={flags.version()}")  # For the cache.
    return cc1.run_cached(command, source.joined(), folder, check)
