"""In the worker: shared memory between wide stretches that may not be touched, and the faults."""

from __future__ import annotations

import ctypes
import mmap
import signal
import sys
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from gpu_notebook.cpu_runtime.worker_main import map_at

_REACH = 1 << 36  # Of a 32-bit index into `float4`s.
_MIN_REACH = 1 << 20  # With less, it would catch too little to be worth running.
_word = ctypes.c_void_p


class Access(IntEnum):
    """The values are those of `mprotect`."""

    NONE = 0
    READ = 1
    WRITE = 3


class Guarded:
    """Only the pages that `allow` names can be touched, and nothing else lies near them.

    `memory` is a descriptor or, on Windows, a name.
    """

    def __init__(self, memory: int | str, size: int) -> None:
        self._reach, self._size = _REACH, size
        while (first := _reserve(2 * self._reach + size)) is None:
            if self._reach <= _MIN_REACH:
                raise OSError(f"there is no room for {size:,} bytes")
            self._reach //= 16  # The address space is small, or `ulimit -v` is set.
        self.address = first + self._reach
        _map(memory, self.address, size, self._reach)
        self._allowed = size, Access.WRITE

    def allow(self, nbytes: int, access: Access) -> None:
        """The first bytes, which are whole pages."""
        if (nbytes, access) != self._allowed:
            protect(self.address + nbytes, max(self._allowed[0] - nbytes, 0), Access.NONE)
            protect(self.address, nbytes, access)
            self._allowed = nbytes, access

    def surrounds(self, address: int) -> bool:
        return -self._reach <= address - self.address < self._size + self._reach

    def close(self) -> None:
        _release(self.address, self._size, self._reach)


def _checked(succeeded: object) -> None:
    if not succeeded:
        raise OSError("the system refused to map or protect memory")


if sys.platform == "win32":
    _system = ctypes.WinDLL("kernel32")
    _system.VirtualAlloc.restype = _word
    _COMMIT, _RESERVE, _RELEASE = 0x1000, 0x2000, 0x8000
    _PROTECTIONS = {Access.NONE: 1, Access.READ: 2, Access.WRITE: 4}
    _ACCESS_VIOLATION, _RESUME, _PASS_ON = 0xC0000005, -1, 0

    class _Exception(ctypes.Structure):
        _fields_ = (("code", ctypes.c_uint32), ("other", _word * 4), ("address", ctypes.c_size_t))

    def _reserve(size: int, address: int = 0) -> int | None:
        none = _PROTECTIONS[Access.NONE]
        return _system.VirtualAlloc(_word(address), _word(size), _RESERVE, none) or None

    def _map(memory: int | str, address: int, size: int, reach: int) -> None:
        """A view cannot lie inside a reservation, so that is replaced by one on each side."""
        _system.VirtualFree(_word(address - reach), _word(), _RELEASE)
        map_at(address, size, memory)
        _checked(_reserve(reach, address - reach) and _reserve(reach, address + size))

    def _release(address: int, size: int, reach: int) -> None:
        _system.UnmapViewOfFile(_word(address))
        for side in address - reach, address + size:
            _system.VirtualFree(_word(side), _word(), _RELEASE)

    def protect(address: int, size: int, access: Access) -> None:
        place, wanted = (_word(address), _word(size)), _PROTECTIONS[access]
        _checked(
            not size
            or _system.VirtualProtect(*place, wanted, ctypes.byref(ctypes.c_uint32()))
            or _system.VirtualAlloc(*place, _COMMIT, wanted)
        )

    def catcher(on_fault: Callable[[int], None]) -> Callable[[], object]:
        @ctypes.WINFUNCTYPE(ctypes.c_long, ctypes.POINTER(ctypes.POINTER(_Exception)))
        def handler(pointers: Any) -> int:
            if pointers[0][0].code != _ACCESS_VIOLATION:
                return _PASS_ON
            on_fault(pointers[0][0].address)
            return _RESUME

        _system.AddVectoredExceptionHandler(True, handler)
        return lambda: handler  # No driver can replace it, so it only has to be kept.

else:
    _system = ctypes.CDLL(None)
    _system.mmap.restype = _word
    _FAILED = _word(-1).value
    # Of `sigaction` and `siginfo_t`: the size of the mask, SA_SIGINFO, and the address's word.
    _MASK_BYTES, _WITH_INFO, _ADDRESS = (4, 0x40, 3) if sys.platform == "darwin" else (128, 4, 2)
    _Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.POINTER(ctypes.c_size_t), _word)

    class _Action(ctypes.Structure):
        _fields_ = (
            ("handler", _Handler),
            ("mask", ctypes.c_char * _MASK_BYTES),
            ("flags", ctypes.c_int),
            ("unused", _word),
        )

    def _reserve(size: int) -> int | None:
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        found: int = _system.mmap(_word(), _word(size), Access.NONE, flags, -1, _word())
        return None if found == _FAILED else found

    def _map(memory: int | str, address: int, size: int, reach: int) -> None:
        map_at(address, size, memory, replaces=True)

    def _release(address: int, size: int, reach: int) -> None:
        _system.munmap(_word(address - reach), _word(2 * reach + size))

    def protect(address: int, size: int, access: Access) -> None:
        _checked(not size or _system.mprotect(_word(address), _word(size), access) == 0)

    def catcher(on_fault: Callable[[int], None]) -> Callable[[], object]:
        """Gives a function to call before each kernel, since compilers set handlers of their own.

        `on_fault(address)` runs on the thread that faulted, which tries again if it returns.
        """
        handler = _Handler(lambda _, info, __: on_fault(info[_ADDRESS]))
        action = ctypes.pointer(_Action(handler, b"", _WITH_INFO))
        return lambda: [_system.sigaction(n, action, None) for n in (signal.SIGSEGV, signal.SIGBUS)]
