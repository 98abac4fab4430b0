"""The worker process, in which users' C++ runs.

It is run by path and imports only the standard library, so that it starts in milliseconds.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import mmap
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from enum import IntEnum, auto
from typing import Any

STACK_BYTES = 16 << 20
WAKE = b"."
_MAP_FIXED = 0x10  # On Linux and macOS.


class Signal(IntEnum):
    NONE = 0
    ASLEEP = auto()
    LAUNCH = auto()
    MESSAGE = auto()
    DONE = auto()


def send(link: socket.socket, message: Any) -> None:
    data = json.dumps(message).encode()
    link.sendall(len(data).to_bytes(4, "little") + data)


def receive(link: socket.socket) -> Any:
    return json.loads(read(link, int.from_bytes(read(link, 4), "little")))


def read(link: socket.socket, count: int, meanwhile: Callable[[], None] | None = None) -> bytes:
    """Exactly `count` bytes. The link's timeout only lets interrupts through, and `meanwhile`."""
    data = b""
    while len(data) < count:
        try:
            part = link.recv(count - len(data))
        except TimeoutError:
            part = None
        if part:
            data += part
        elif part is not None:
            raise ConnectionError("the other process has gone")
        elif meanwhile:
            meanwhile()
    return data


def address_of(memory: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def function_address(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


def libm() -> ctypes.CDLL:
    names = {"linux": "libm.so.6", "darwin": "libSystem.B.dylib", "win32": "ucrtbase"}
    return ctypes.CDLL(names[sys.platform])


def _libm_name(name: str) -> str:
    is_bessel = name in ("j0", "j1", "y0", "y1")
    return f"_{name}" if is_bessel and sys.platform == "win32" else name


def unloader() -> Any:
    """The built-in function that unloads a library, given its handle."""
    return getattr(sys.modules["_ctypes"], "FreeLibrary" if sys.platform == "win32" else "dlclose")


def map_at(place: int, size: int, memory: str | int, replaces: bool = False) -> int:
    """Python's mmap takes no address; 0 is any. `memory` is a descriptor or, on Windows, a name."""
    word = ctypes.c_void_p
    if sys.platform == "win32":
        system, read_and_write = ctypes.windll.kernel32, 6
        system.OpenFileMappingW.restype = system.MapViewOfFileEx.restype = word
        handle = word(system.OpenFileMappingW(read_and_write, False, memory))
        found = system.MapViewOfFileEx(handle, read_and_write, 0, 0, word(size), word(place))
        system.CloseHandle(handle)
    else:
        system, read_and_write = ctypes.CDLL(None), mmap.PROT_READ | mmap.PROT_WRITE
        system.mmap.restype = word
        flags = mmap.MAP_SHARED | (_MAP_FIXED if replaces else 0)
        found = system.mmap(word(place), word(size), read_and_write, flags, memory, word())
    if found in (None, word(-1).value) or place not in (0, found):
        raise OSError(f"there is no room for {size:,} bytes at {place:#x}")
    return int(found)


class Server:
    """Each public method answers the message of its name."""

    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._libraries: dict[int, tuple[ctypes.CDLL, Any]] = {}
        self._scratch = self._shadow = mmap.mmap(-1, 1)
        self._scratch_stride = 0
        self._libm = libm()

    def start(self, path: str, cores: int) -> None:
        """Serve launches with this runtime. The threads of an earlier one sleep on."""
        runtime = ctypes.CDLL(path)
        start_pool(runtime, cores)
        runtime.gn_serve.argtypes = (ctypes.c_uint64,) * 3
        self._run_launches = runtime.gn_serve

    def map(self, name: str, size: int, place: int = 0) -> int:
        """A segment, at `place` or else anywhere."""
        if sys.platform == "win32":
            return map_at(place, size, name)
        _, (descriptor,), _, _ = socket.recv_fds(self._link, 1, 1)
        try:
            return map_at(place, size, descriptor)
        finally:
            os.close(descriptor)

    def unmap(self, size: int, place: int) -> None:
        if sys.platform == "win32":
            ctypes.windll.kernel32.UnmapViewOfFile(ctypes.c_void_p(place))
        else:
            ctypes.CDLL(None).munmap(ctypes.c_void_p(place), ctypes.c_size_t(size))

    def load(self, path: str, functions: list[str]) -> tuple[int, int]:
        """The address of a kernel, and that of a table of the C library's `functions`."""
        library = ctypes.CDLL(path)
        addresses = [function_address(self._libm, _libm_name(name)) for name in functions]
        table = (ctypes.c_uint64 * len(addresses))(*addresses)
        entry = function_address(library, "gn_kernel")
        self._libraries[entry] = library, table
        return entry, ctypes.addressof(table)

    def unload(self, entry: int) -> None:
        library, _ = self._libraries.pop(entry)
        unloader()(library._handle)

    def reserve(self, stride: int, cores: int) -> None:
        """Give each core so many bytes of scratch."""
        self._scratch, self._scratch_stride = mmap.mmap(-1, stride * cores), stride

    def shadow(self, size: int, is_dense: bool) -> int:
        """So many bytes of zeros for the checker, in place of the last."""
        if sys.platform == "linux":  # There, private pages are quicker, and may be huge.
            self._shadow = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
            with contextlib.suppress(OSError):
                self._shadow.madvise(mmap.MADV_HUGEPAGE if is_dense else mmap.MADV_NOHUGEPAGE)
        else:
            self._shadow = mmap.mmap(-1, size)
        return address_of(self._shadow)

    def _answer(self) -> None:
        method, *arguments = receive(self._link)
        try:
            reply = {"result": getattr(self, method)(*arguments)}
        except (OSError, AttributeError, OverflowError) as error:
            reply = {"error": str(error)}
        send(self._link, reply)

    def _serve(self) -> None:
        path, cores, *mailbox = receive(self._link)
        place = self.map(*mailbox)
        self.start(path, cores)
        send(self._link, {"result": place})
        while True:
            signal = self._run_launches(place, address_of(self._scratch), self._scratch_stride)
            if signal == Signal.ASLEEP:
                read(self._link, 1)
            elif signal == Signal.DONE:
                self._link.sendall(WAKE)
            else:
                self._answer()


def start_pool(runtime: ctypes.CDLL, cores: int) -> None:
    """Lend the runtime Python's portable locks and snprintf, which need no GIL, and threads."""
    python = ctypes.pythonapi
    python.PyThread_allocate_lock.restype = ctypes.c_void_p
    locks = [ctypes.c_void_p(python.PyThread_allocate_lock()) for _ in range(cores)]
    for lock in locks:
        python.PyThread_acquire_lock(lock, 1)
    names = ("PyThread_acquire_lock_timed", "PyThread_release_lock", "PyOS_snprintf")
    system = (ctypes.c_void_p * 3)(*(function_address(python, name) for name in names))
    runtime.gn_start(system, (ctypes.c_void_p * cores)(*locks), cores)
    for core in range(1, cores):
        threading.Thread(target=runtime.gn_help, args=(core,), daemon=True).start()


def _serve_until_closed(link: socket.socket) -> None:
    try:
        Server(link)._serve()
    except ConnectionError:
        pass
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    os._exit(1)


def connect(setup: dict[str, Any]) -> socket.socket:
    """The link to the notebook."""
    if sys.platform == "win32":
        link = socket.fromshare(bytes.fromhex(setup["link"]))
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold every tensor.
        link = socket.socket(fileno=setup["link"])
    link.settimeout(None)
    return link


def end_with(parent: int) -> None:
    """Exit when the notebook does, whatever a kernel is doing on another thread."""
    if sys.platform == "win32":
        sys.stdin.buffer.read()
    else:  # Not the pipe's end, which a fork of the notebook would hold open.
        while os.getppid() == parent:
            time.sleep(0.25)
    os._exit(0)


def main() -> None:
    setup = json.loads(sys.stdin.buffer.readline())
    threading.stack_size(STACK_BYTES)
    threading.Thread(target=_serve_until_closed, args=(connect(setup),), daemon=True).start()
    end_with(setup["parent"])


if __name__ == "__main__":
    main()
