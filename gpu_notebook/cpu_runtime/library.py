"""Building our own C++ into libraries that import nothing, and loading those."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gpu_notebook.codegen.dialects.library import header
from gpu_notebook.toolchain import cache, clang, permission

_FLAGS = clang.flags("""
    -std=c++20 -O2 -vectorize-loops -vectorize-slp -fgnuc-version=4.2.1 -ffreestanding -fno-builtin
    -fno-rtti -relaxed-aliasing -fvisibility=hidden -mno-stack-arg-probe -Wall -Werror
""")


def build_parts(
    declarations: str,
    names: Sequence[str],
    target: clang.Target,
    flags: Sequence[str] = (),
    after: str = "",
) -> bytes:
    """A library of some headers in `native/`, with C++ text before and `after` them."""
    return plan_parts(declarations, names, target, flags, after).result()


def plan_parts(
    declarations: str, names: Sequence[str], target: clang.Target, flags: Sequence[str], after: str
) -> clang.LibraryBuild:
    parts = as_one_file(Path(__file__).with_name("native"), names)
    text = "\n".join([declarations, header("host.h"), parts, after])
    return clang.LibraryBuild(text, "c++", [*_FLAGS, *flags], target)


def as_one_file(folder: Path, names: Sequence[str]) -> str:
    """Some headers in a row, each with its own name and lines in messages."""
    return "\n".join(
        f'#line 1 "{name}.h"\n{(folder / f"{name}.h").read_text(encoding="utf-8")}'
        for name in names
    )


@contextmanager
def loading(code: bytes) -> Iterator[Path]:
    """A file for the block to load a library from. Raises DeviceError if the system refuses."""
    with cache.temporary_file(code) as path, permission.needed_to("load compiled code"):
        yield path


def open_library(code: bytes) -> ctypes.CDLL:
    with loading(code) as path:
        return ctypes.CDLL(str(path))
