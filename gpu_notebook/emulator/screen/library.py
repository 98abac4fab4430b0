"""The screen's own library. It is apart from the runtime, so that only checks wait for it."""

from __future__ import annotations

import functools

from gpu_notebook.cpu_runtime import abi_text, library
from gpu_notebook.emulator.runtime.library import headers
from gpu_notebook.toolchain import clang

STAMP_BYTES = 4
PAGE_CELLS = 256  # So many stamps of global memory have one lock.
LOCK_BYTES = 64  # A cache line, or cores would take each other's.
CORE_BYTES = 128  # Of each core's Screen.
RELEASES_BYTES = 256


@functools.cache
def build(target: clang.Target) -> bytes:
    numbers = f"constexpr u32 {PAGE_CELLS=}, {LOCK_BYTES=}, {CORE_BYTES=}, {RELEASES_BYTES=};"
    own = "screen/stamps", "screen/histories", "screen/releases", "screen/screen"
    code = headers("runtime/heap", "runtime/memory", *own)
    flags = "-Wno-unused", "-Wno-psabi"
    return library.build_parts(abi_text.declarations() + numbers, ["system"], target, flags, code)
