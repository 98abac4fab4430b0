"""Building an extension: its files become one program, whose `main` serves Python's calls."""

from __future__ import annotations

import dataclasses
import functools
import os
import re
import shlex
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gpu_notebook.emulator.profiler import unit as profiled_unit
from gpu_notebook.errors import CompileError
from gpu_notebook.kernels.inputs import source_text
from gpu_notebook.programs import options
from gpu_notebook.programs.building import flags, headers, inputs, linking, machine_code
from gpu_notebook.programs.building.flags import Language
from gpu_notebook.programs.building.units import Unit, compile_unit
from gpu_notebook.programs.built import Built
from gpu_notebook.toolchain import cache, clang
from gpu_notebook.toolchain.files import read_source
from gpu_notebook.toolchain.pools import build_pool
from gpu_notebook.toolchain.source import Part, Source

_USES_TORCH = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<](torch|ATen|c10|pybind11)/', re.MULTILINE)
_TORCH = f"#include <{flags.TORCH_H}>\n"
_IMPLICIT = {  # What `load_inline` puts before each of its files.
    "main.cpp": "#include <torch/extension.h>",
    "cuda.cu": "#include <torch/types.h>\n#include <cuda.h>\n#include <cuda_runtime.h>",
}
_STANDARD = "-std=c++20"
# So that an extension which uses little of C++ has the library that its `main` needs.
_NEEDS_LIBRARY = "void* __gn_allocate() { return new char; }"
_FOR_NVCC = ("__CUDA_NO_HALF_OPERATORS__", "__CUDA_NO_HALF2_OPERATORS__")  # PyTorch defines them.


class File(NamedTuple):
    path: str
    text: str
    has_implicit_headers: bool = False

    @staticmethod
    def read(path: str | os.PathLike[str]) -> File:
        return File(str(Path(path).absolute()), read_source(Path(path)))


class Flags(NamedTuple):
    for_cpp: Iterable[str] = ()
    for_cuda: Iterable[str] = ()
    for_linker: Iterable[str] = ()
    include_paths: Iterable[str | os.PathLike[str]] = ()


class Extension:
    """Its program's files last as long as it does. Raises CompileError."""

    def __init__(self, name: str, units: Sequence[Unit], for_linker: Iterable[str] = ()) -> None:
        target, folder = clang.host_target(), cache.program_directory()
        weakref.finalize(self, folder.cleanup)
        flags.prepare(folder.name)
        Path(folder.name, "torch.o").write_bytes(machine_code.torch_object(folder.name, target))
        foreign = ["torch.o", *options.for_cpu(options.checked(_words(for_linker))).for_linker]
        self.name, self.units = name, units
        self.text = "\n".join(unit.text for unit in units)
        built = linking.link(units, foreign, None, folder.name, target, names_all=True)
        self.built = built._replace(profiled_code=functools.partial(_profiled, name, units, built))


def compiled(name: str, files: Sequence[File], given: Flags) -> list[Unit]:
    """Those with kernels come first, so that a profile has their own line numbers."""
    target = clang.host_target()

    def compile(file: File) -> Unit:
        if (language := inputs.language_of(file.path, ())) is None:
            raise CompileError(f"{file.path} is not a source file")
        after = _NEEDS_LIBRARY if file is files[0] and language is not Language.C else ""
        source = _source(name, file, _options(file, language, given), after)
        return compile_unit(source, language, folder, target)

    with cache.scratch_directory() as folder, build_pool(os.cpu_count()) as pool:
        flags.prepare(folder)
        runtime = pool.submit(machine_code.torch_object, folder, target)  # For the cache.
        units = [*pool.map(compile, files)]
        runtime.result()
    return sorted(units, key=lambda unit: not unit.device)


def _profiled(name: str, units: Sequence[Unit], built: Built) -> str:
    def again(unit: Unit) -> Unit:
        file, words = (
            File(unit.file, unit.text, Path(unit.file).name in _IMPLICIT),
            (*unit.options, profiled_unit.OPTION, "-w"),
        )
        return compile_unit(_source(name, file, words), Language.CUDA, folder, clang.host_target())

    with cache.scratch_directory() as folder:
        flags.prepare(folder)
        fresh = [again(unit) if unit.device else unit for unit in units]
        return linking.device_code_of(fresh, built, folder)


def _options(file: File, language: Language, given: Flags) -> tuple[str, ...]:
    if language is Language.CUDA:
        own = _for_nvcc(_words(given.for_cuda), file.text)
    else:
        own = [*map(_for_host, _words(given.for_cpp))]
    folders = [Path(file.path).parent, *given.include_paths]
    words = options.checked([*(f"-I{folder}" for folder in folders), *own])
    is_chosen = language is Language.C or any("std=c++" in word for word in words)
    return words if is_chosen else (*words, _STANDARD)


def _source(name: str, file: File, words: tuple[str, ...], after: str = "") -> Source:
    text, parts = source_text(file.text), (Part(1, Path(file.path).name),)
    source = Source(text, "", after, (), words, None, True, file.path, parts)
    own = headers.included(text, [*map(Path, flags.folders_of(source))])
    implicit = _IMPLICIT[parts[0].name] if file.has_implicit_headers else ""
    texts = implicit, text, *(header for _, header in own)
    first = _TORCH if any(map(_USES_TORCH.search, texts)) else ""  # So that it is precompiled.
    before = f"{first}{implicit}\n#define TORCH_EXTENSION_NAME {name}"
    return dataclasses.replace(source, before=before)


def _words(given: Iterable[str]) -> list[str]:
    """PyTorch joins them into a command line, so one may hold several."""
    return shlex.split(" ".join(given), posix=os.name != "nt")


def _for_nvcc(words: list[str], text: str) -> list[str]:
    """A file's own `#undef` would come too late, after the precompiled header."""
    kept = [x for x in _FOR_NVCC if f"-U{x}" not in words and not re.search(rf"undef\s+{x}", text)]
    return [*(f"-D{x}" for x in kept), *(x for x in words if not x.startswith("-U__CUDA_NO_"))]


def _for_host(word: str) -> str:
    """An option of the C++ compiler, as nvcc would be given it."""
    is_common = word.startswith(("-I", "-D", "-U", "-O", "-std=c++")) or word[0] not in "-/"
    return word if is_common else f"-Xcompiler={word}"
