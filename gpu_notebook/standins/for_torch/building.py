"""Building an extension: its files become one program, whose `main` serves Python's calls."""

from __future__ import annotations

import os
import re
import shlex
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gpu_notebook.errors import CompileError
from gpu_notebook.kernels.inputs import source_text
from gpu_notebook.programs import options
from gpu_notebook.programs.building import flags, headers, inputs, linking, machine_code
from gpu_notebook.programs.building.flags import Language
from gpu_notebook.programs.building.units import Unit, compile_unit
from gpu_notebook.toolchain import cache, clang
from gpu_notebook.toolchain.files import read_source
from gpu_notebook.toolchain.pools import build_pool
from gpu_notebook.toolchain.source import Part, Source

_USES_TORCH = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<](torch|ATen|c10|pybind11)/', re.MULTILINE)
_TORCH = f"#include <{flags.TORCH_H}>\n"
_STANDARD = "-std=c++20"
# So that an extension which uses little of C++ has the library that its `main` needs.
_NEEDS_LIBRARY = "void* __gn_allocate() { return new char; }"
_NO_EFFECT = re.compile(r"-U__CUDA_NO_\w+")  # PyTorch defines those macros, and we do not.


class File(NamedTuple):
    path: str
    text: str
    includes: str = ""  # What `load_inline` puts before it.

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
        self.built = linking.link(units, foreign, None, folder.name, target, names_all=True)


def compiled(name: str, files: Sequence[File], given: Flags) -> list[Unit]:
    """Those with kernels come first, so that a profile has their own line numbers."""
    target = clang.host_target()
    sources = [_source(name, file, given, is_first=file is files[0]) for file in files]
    with cache.scratch_directory() as folder, build_pool(os.cpu_count()) as pool:
        flags.prepare(folder)
        runtime = pool.submit(machine_code.torch_object, folder, target)  # For the cache.
        units = [*pool.map(lambda each: compile_unit(*each, folder, target), sources)]
        runtime.result()
    return sorted(units, key=lambda unit: not unit.device)


def _source(name: str, file: File, given: Flags, is_first: bool) -> tuple[Source, Language]:
    language = inputs.language_of(file.path, ())
    if language is None:
        raise CompileError(f"{file.path} is not a source file")
    own = (
        _words(given.for_cuda)
        if language is Language.CUDA
        else map(_for_host, _words(given.for_cpp))
    )
    folders = [Path(file.path).parent, *map(Path, given.include_paths)]
    words = options.checked([*(f"-I{folder}" for folder in folders), *own])
    if language is not Language.C and not any("std=c++" in word for word in words):
        words += (_STANDARD,)
    text = source_text(file.text)
    texts = [text, *(header for _, header in headers.included(text, folders))]
    uses_torch = file.includes or any(map(_USES_TORCH.search, texts))
    before = f"{_TORCH if uses_torch else ''}{file.includes}\n#define TORCH_EXTENSION_NAME {name}"
    after = _NEEDS_LIBRARY if is_first and language is not Language.C else ""
    parts = (Part(1, Path(file.path).name),)
    return Source(text, before, after, (), words, None, True, file.path, parts), language


def _words(given: Iterable[str]) -> list[str]:
    """PyTorch joins them into a command line, so one may hold several."""
    words = shlex.split(" ".join(given), posix=os.name != "nt")
    return [word for word in words if not _NO_EFFECT.fullmatch(word)]


def _for_host(word: str) -> str:
    """An option of the C++ compiler, as nvcc would be given it."""
    is_common = word.startswith(("-I", "-D", "-U", "-O", "-std=c++")) or word[0] not in "-/"
    return word if is_common else f"-Xcompiler={word}"
