"""What drivers write to the process's own streams, which a notebook shows late or not at all."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from gpu_notebook.backends import cell_output
from gpu_notebook.backends.stepping import deferring
from gpu_notebook.support.locks import new_lock

_STANDARD_HANDLES = (-11, -12)  # Windows' numbers for output and for errors.

_lock = new_lock()
_drivers_files: list[IO[bytes]] = []


@contextmanager
def captured(into: bytearray, descriptors: tuple[int, ...] = (1, 2)) -> Iterator[None]:
    """What is written to some descriptors, and to the file of `loading_driver`."""
    flush = _c_library().fflush
    # An interrupt while they are swapped would leave the streams redirected for good.
    with deferring(may_hang=True), _lock, tempfile.TemporaryFile() as file:
        flush(None)
        saved = {descriptor: os.dup(descriptor) for descriptor in descriptors}
        try:
            for descriptor in saved:
                os.dup2(file.fileno(), descriptor)
            yield
        finally:
            flush(None)
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)
            for each in file, *_drivers_files:
                each.seek(0)
                into += each.read()
                each.seek(0)
                each.truncate()


@contextmanager
def loading_driver() -> Iterator[None]:
    """In a notebook on Windows, what is loaded meanwhile prints to a file from then on.

    A driver that has a C library of its own knows nothing of our descriptors. It keeps the handles
    that it found when it was loaded.
    """
    if sys.platform != "win32" or sys.stdout is sys.__stdout__:
        yield
    else:
        import msvcrt

        api = ctypes.WinDLL("kernel32")
        api.GetStdHandle.restype = ctypes.c_void_p
        with _lock:
            if not _drivers_files:
                _drivers_files.append(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            ours = msvcrt.get_osfhandle(_drivers_files[0].fileno())
            saved = {number: api.GetStdHandle(number) for number in _STANDARD_HANDLES}
            try:
                for number in saved:
                    api.SetStdHandle(number, ctypes.c_void_p(ours))
                yield
            finally:
                for number, original in saved.items():
                    api.SetStdHandle(number, ctypes.c_void_p(original))


@contextmanager
def forwarded() -> Iterator[bytearray]:
    """Send what drivers print on to `sys.stdout`. After the block, what it gives has the bytes."""
    printed = bytearray()
    try:
        with captured(printed):
            yield printed
    finally:
        show(printed)


@functools.cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


def show(printed: bytearray) -> None:
    """What a kernel has printed."""
    if printed:
        cell_output.show(printed.decode(errors="replace").replace("\r\n", "\n"), sys.stdout)
