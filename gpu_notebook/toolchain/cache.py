"""The build cache: a bounded folder that any number of processes share."""

from __future__ import annotations

import functools
import hashlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import platformdirs

from gpu_notebook.errors import DeviceError

_MAX_BYTES = 256 << 20
_MAX_FILES = 2000
# Listing them all takes 7 ms. So a process trims at its first build, and then each time that it has
# added this share of a limit.
_TRIMMED_AT = 0.02
# Thrust's precompiled headers are this large, and must not push out all the other builds.
_LARGE_BYTES, _MAX_LARGE_BYTES = 24 << 20, 200 << 20
_ABANDONED_SECONDS = 24 * 3600  # No build takes so long.
_SUFFIX = ".built"
_PREFIX = "gpu_notebook-"
_TEMPORARY = ".temporary"
_LOADED = ".loaded"
_WORK = ".work"
_DIGEST_BYTES = 32

_Made = TypeVar("_Made")
_untrimmed: dict[Path, float] = {}  # That share so far, for each folder.


def directory() -> Path:
    """Where builds are kept: `GPU_NOTEBOOK_CACHE`, or the user's cache folder."""
    chosen = os.environ.get("GPU_NOTEBOOK_CACHE")
    folder = chosen or platformdirs.user_cache_dir("gpu_notebook", appauthor=False)
    return Path(folder).absolute()  # The compiler and the worker have other working folders.


def cached(key: Sequence[str], build: Callable[[], bytes]) -> bytes:
    """The bytes stored under `key`, from `build()` if they are missing or damaged.

    `key` must hold everything that the result depends on. A build that raises stores nothing.
    """
    path = _path_of(key)
    with suppress(OSError):
        stored = path.read_bytes()
        data = stored[_DIGEST_BYTES:]
        if hashlib.sha256(data).digest() == stored[:_DIGEST_BYTES]:
            with suppress(OSError):  # It may be read-only, or another user's.
                os.utime(path)
            return data
    data = build()
    # A full or read-only disk costs the next build its speed, and nothing else.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        _write(path.parent, hashlib.sha256(data).digest() + data).replace(path)
        _note_added(path.parent, len(data))
    return data


def has(key: Sequence[str]) -> bool:
    with suppress(OSError):
        return _path_of(key).exists()
    return False


def cached_file(key: Sequence[str], build: Callable[[Path], None], folder: str) -> Path:
    """The same for a large file that a compiler reads where it lies.

    `build` writes it to the path that it is given, in `folder`, where it stays if the cache has no
    room. Only its size is checked, which is all that a crash or a full disk leaves wrong.
    """
    path, size = _path_of(key), [*key, "its size"]
    with suppress(OSError):
        if str(path.stat().st_size).encode() == cached(size, lambda: b"%d" % path.stat().st_size):
            with suppress(OSError):
                os.utime(path)
            return path
    build(made := Path(folder, path.name))
    with suppress(OSError):
        _remove(_path_of(size))
        cached(size, lambda: b"%d" % made.stat().st_size)
        _write(path.parent, made.read_bytes()).replace(path)
        _note_added(path.parent, made.stat().st_size)
        return path
    return made


def _path_of(key: Sequence[str]) -> Path:
    return directory() / (hashlib.sha256(repr(list(key)).encode()).hexdigest() + _SUFFIX)


def scratch_directory() -> tempfile.TemporaryDirectory[str]:
    """A folder for one build's files, removed on exit."""
    with _making_folder():
        return _make_folder(_system_temporary())


def program_directory() -> tempfile.TemporaryDirectory[str]:
    """A folder to build a program in and run it from, removed on exit."""
    return _where_code_runs(_make_folder, _system_temporary, directory)


def work_directory() -> Path:
    """One that the caller removes. It lies outside the cache, which may be full."""
    with _making_folder():
        _remove_abandoned_work(parent := _system_temporary())
        return Path(tempfile.mkdtemp(_WORK, _PREFIX, parent))


@contextmanager
def _making_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DeviceError(f"cannot make a temporary folder to build in: {error}") from None


@functools.cache
def _remove_abandoned_work(parent: Path) -> None:
    """A process that is killed leaves the folders of its spare compilers."""
    for folder in parent.glob(f"{_PREFIX}*{_WORK}"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                _remove(folder)


@contextmanager
def temporary_file(data: bytes) -> Iterator[Path]:
    """`data` as a file to load a library from. It lies in the cache if it can."""
    path = _where_code_runs(lambda folder: _write(folder, data), directory, _system_temporary)
    try:
        yield path
    finally:
        _discard(path)


def _system_temporary() -> Path:
    return Path(tempfile.gettempdir())


def _where_code_runs(make: Callable[[Path], _Made], *folders: Callable[[], Path]) -> _Made:
    """`make(folder)` for the first folder that can be written and is not mounted `noexec`."""
    reasons = []
    for find in folders:
        try:
            folder = find()
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            if sys.platform == "linux" and os.statvfs(folder).f_flag & os.ST_NOEXEC:
                raise PermissionError(f"{folder} is mounted noexec")
            return make(folder)
        except OSError as error:
            reasons.append(str(error))
    raise DeviceError(
        f"there is no folder to run compiled code from: {'; '.join(reasons)}. Set "
        "GPU_NOTEBOOK_CACHE to a folder in which you may write and run programs."
    )


def _make_folder(parent: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(_TEMPORARY, _PREFIX, parent, ignore_cleanup_errors=True)


def _write(folder: Path, data: bytes) -> Path:
    descriptor, name = tempfile.mkstemp(_TEMPORARY, _PREFIX, folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
    except BaseException:
        _remove(Path(name))
        raise
    return Path(name)


def _discard(path: Path) -> None:
    """Windows can rename a loaded library but not remove it, so it is left to a later call."""
    if not _remove(path):
        with suppress(OSError):
            path.rename(path.with_suffix(_LOADED))
        for earlier in path.parent.glob(f"{_PREFIX}*{_LOADED}"):
            _remove(earlier)


def _remove(path: Path) -> bool:
    """False if it stays, as a file that is open does on Windows."""
    try:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    except OSError:
        return False
    return True


def _note_added(folder: Path, size: int) -> None:
    share = _untrimmed.get(folder, _TRIMMED_AT) + max(1 / _MAX_FILES, size / _MAX_BYTES)
    _untrimmed[folder] = share if share < _TRIMMED_AT else 0
    if share >= _TRIMMED_AT:
        _trim(folder)


def _trim(folder: Path) -> None:
    """Remove what is abandoned, and the least recently used builds beyond the limits."""
    builds, in_use = [], []
    for entry in os.scandir(folder):
        with suppress(OSError):  # Another process may be trimming too.
            status = entry.stat()
            if entry.name.endswith(_SUFFIX):
                builds.append((status.st_mtime, status.st_size, entry.path))
            elif entry.name.startswith(_PREFIX) and entry.name.endswith((_TEMPORARY, _LOADED)):
                is_old = time.time() - status.st_mtime > _ABANDONED_SECONDS
                if not ((is_old or entry.name.endswith(_LOADED)) and _remove(Path(entry.path))):
                    in_use.append(status.st_size)
    large = sorted(build for build in builds if build[1] > _LARGE_BYTES)
    while sum(size for _, size, _ in large) > _MAX_LARGE_BYTES:
        if _remove(Path((oldest := large.pop(0))[2])):
            builds.remove(oldest)
    count = len(in_use) + len(builds)
    total = sum(in_use) + sum(size for _, size, _ in builds)
    for _, size, path in sorted(builds):
        if (total > _MAX_BYTES or count > _MAX_FILES) and _remove(Path(path)):
            count, total = count - 1, total - size
