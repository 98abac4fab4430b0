"""How much memory is free, within a container's limit if there is one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

# For each version of Linux's control groups: the limit, the use, and the cache that can be dropped.
_NAMES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


class Memory(NamedTuple):
    free: int
    total: int


def memory(root: Path = Path("/")) -> Memory:
    """`root` is the folder that holds `proc` and `sys`."""
    system = psutil.virtual_memory()
    found = [Memory(system.available, system.total), *_of_control_groups(root)]
    return Memory(min(each.free for each in found), min(each.total for each in found))


def _of_control_groups(root: Path) -> Iterator[Memory]:
    """Of each group around this process that has a limit."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controller, path = line.split(":", 2)
        if controller in _NAMES:
            group = PurePosixPath(path.lstrip("/"))
            for folder in group, *group.parents:
                with suppress(OSError, ValueError, KeyError):  # No limit is no file, or "max".
                    yield _read(root / "sys/fs/cgroup" / controller / folder, *_NAMES[controller])


def _read(folder: Path, limit: str, use: str, cache: str) -> Memory:
    total, used = (int((folder / name).read_text()) for name in (limit, use))
    statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    return Memory(max(total - used + int(statistics[cache]), 0), total)
