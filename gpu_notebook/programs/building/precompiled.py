"""Precompiled headers, since reading the libraries takes most of the time of a program's build.

One holds `program.h` and the C++ libraries that a file includes at its top. The file's own
`#include` of each then does nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gpu_notebook.emulator.options import SETTING
from gpu_notebook.errors import DeviceError
from gpu_notebook.programs import text
from gpu_notebook.programs.building import flags, headers
from gpu_notebook.programs.building.flags import Language
from gpu_notebook.toolchain import cc1
from gpu_notebook.toolchain.source import Source

_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')
_LIBRARY = re.compile(r"(?!cassert|cerrno|cmath|cstd|cstring|ctime)\w+|(bits|thrust|cub|cuda)/.+")
# Each brings in nearly all that comes with it. Such a header is 45 MB, so programs share one.
_BROAD = ("cub/cub.cuh", "thrust/device_vector.h")
_PASSED_OVER = re.compile(r"\s*(#\s*(define|pragma)\b.*[^\\]|using\s+namespace[\w\s:]+;\s*)?")
_SETTING = re.compile(rf"#\s*(define|undef)\s+({SETTING})")


def including(source: Source, language: Language, given: Sequence[str], folder: str) -> list[str]:
    """Flags that include what a file starts with, for a clang that has the flags `given`."""
    always = [flags.PROGRAM_H.name] if language is Language.CUDA else []
    libraries = list(dict.fromkeys(_leading(source))) if language is not Language.C else []
    if broad := [name for name in _BROAD if name in libraries]:
        libraries = broad
    if f"<{flags.TORCH_H}>" in source.before:
        libraries = [flags.TORCH_H, *broad]
    if libraries:
        with suppress(DeviceError):  # The error is wanted with the user's line.
            return cc1.precompiled(given, [*always, *libraries], flags.version(), folder)
    return cc1.precompiled(given, always, flags.version(), folder) if always else []


def _leading(source: Source) -> Iterator[str]:
    """The libraries that are included before any condition, setting or code."""
    folders = [*map(Path, flags.folders_of(source))]
    first = [source.before, *(header for _, header in headers.included(source.before, folders))]
    if any(map(_SETTING.search, first)):
        return
    for row, code in zip(
        source.text.split("\n"), text.code_of(source.text).split("\n"), strict=True
    ):
        if code.strip() and (found := _INCLUDE.match(row)):
            own = [header for _, header in headers.included(row, folders)]
            if any(map(_SETTING.search, own)):
                return
            if not own and _LIBRARY.fullmatch(found[1]):
                yield found[1]
        elif _SETTING.search(code) or not _PASSED_OVER.fullmatch(code):
            return
