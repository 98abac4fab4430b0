"""Building the emulator's C++, once for each machine."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from gpu_notebook.cpu_runtime import abi_text, library
from gpu_notebook.cpu_runtime.worker_main import Signal
from gpu_notebook.toolchain import clang

# They are compiled as one file, in this order.
_ACCESSES = ("runtime/memory", "runtime/atomics", "runtime/lanes", "runtime/print")
_CHECKER = (
    "checker/copies",
    "checker/order",
    "checker/sparse",
    "checker/findings",
    "checker/cells",
    "checker/packing",
    "checker/unwritten",
    "checker/meetings",
    "checker/checker",
    "checker/footprint",
)
_HEADERS = (
    "runtime/heap",
    *_ACCESSES,
    "runtime/logs",
    "runtime/exchanges",
    *_CHECKER,
    "runtime/services",
    "runtime/threads",
    "runtime/clock",
    "runtime/context",
    "runtime/residents",
    "runtime/cooperative",
    "checker/trial",
    "runtime/pace",
    "runtime/shares",
    "runtime/grid",
)


def build(target: clang.Target) -> bytes:
    """The library that a worker serves launches with."""
    return planned(target).result()


def planned(target: clang.Target, flags: Sequence[str] = ()) -> clang.LibraryBuild:
    parts = "system", "pool", "mailbox"
    return library.plan_parts(
        abi_text.declarations(Signal), parts, target, flags, headers(*_HEADERS)
    )


def headers(*names: str) -> str:
    return library.as_one_file(Path(__file__).parents[1], names)
