"""Replacing a file in one step, and keeping who may read and write it."""

from __future__ import annotations

import ctypes
import errno
import os
import shutil
import stat
import sys
import uuid
from contextlib import suppress
from pathlib import Path

_ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_DACL_SECURITY_INFORMATION = 4
_MAX_DESCRIPTOR_BYTES = 1 << 17  # An access list has at most 64 KiB.


def replace(path: Path, data: bytes) -> None:
    """Whatever happens, a file holds either its old contents or all of the new."""
    old = path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):  # A pipe or a device.
        path.write_bytes(data)
        return
    if old and not (old.st_mode & _ANY_WRITE and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only")
    target = path.resolve()
    partial, mode = target.with_name(f".{uuid.uuid4().hex}.partial"), 0o600 if old else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                _copy_access(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


if sys.platform == "win32":

    def _copy_access(old: Path, new: Path) -> None:
        api, what = ctypes.WinDLL("advapi32", use_last_error=True), _DACL_SECURITY_INFORMATION
        access, size = ctypes.create_string_buffer(_MAX_DESCRIPTOR_BYTES), ctypes.c_ulong()
        # It fails on a drive that has no access lists.
        has_list = api.GetFileSecurityW(str(old), what, access, len(access), ctypes.byref(size))
        if has_list and not api.SetFileSecurityW(str(new), what, access):
            raise ctypes.WinError(ctypes.get_last_error())

else:

    def _copy_access(old: Path, new: Path) -> None:
        """`new` is still empty, and only its owner can open it."""
        wanted = old.stat()
        for owner, group in (-1, wanted.st_gid), (wanted.st_uid, -1):
            with suppress(OSError):  # Only root can give a file away.
                os.chown(new, owner, group)
        if sys.platform == "linux":
            with suppress(OSError):  # What it took from its folder, if anything.
                os.removexattr(new, "system.posix_acl_access")
        with suppress(PermissionError):  # Some network drives have one mode for all files.
            if new.stat().st_gid == wanted.st_gid:
                shutil.copystat(old, new)  # On Linux, with its access list.
            else:  # The old group's rights are not for the new one.
                shared = wanted.st_mode & wanted.st_mode >> 3 & stat.S_IRWXO
                new.chmod(wanted.st_mode & stat.S_IRWXU | shared << 3 | shared)
