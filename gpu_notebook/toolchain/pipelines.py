"""Compilers' processes, which may be started before their input is known.

The `zig` binary takes 4 ms to start on Linux, and a new cell needs it three times or more. So the
commands that each cell runs are started again for the next one, and wait at their input. These
**spares** use no processor, and end with this process, since that closes their input.
"""

from __future__ import annotations

import io
import os
import shutil
import subprocess
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from gpu_notebook.errors import DeviceError
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.weak import WeakKeys
from gpu_notebook.toolchain import cache, permission

FOLDER = "\0"  # In a command, it stands for the folder of its pipeline.
_MAX_SPARES = 4  # A cell reads its text, may run passes again, and has two builds.

Commands = Sequence[Sequence[str]]


class Pipeline:
    """Processes that each read the one before, and a folder for what they write.

    They need no thread of ours to run on. Closing or dropping it ends them, and removes the folder.
    """

    def __init__(self, commands: Commands) -> None:
        self.key, self.folder = _key(commands), cache.work_directory()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._close = weakref.finalize(self, _close, self._processes, self.folder, os.getpid())
        with (
            permission.needed_to("run the compiler"),
            (self.folder / "output").open("wb") as output,
            (self.folder / "log").open("wb") as log,
        ):
            for command in commands:
                earlier = self._processes[-1].stdout if self._processes else None
                process = subprocess.Popen(
                    [word.replace(FOLDER, str(self.folder)) for word in command],
                    stdin=earlier or subprocess.PIPE,
                    stdout=output if command is commands[-1] else subprocess.PIPE,
                    stderr=log,
                    bufsize=0,
                    # As ipykernel exits, it signals its group, and waits until all are reaped.
                    start_new_session=True,
                )
                self._processes.append(process)
                if earlier:
                    earlier.close()
        self._input = cast(io.FileIO, self._processes[0].stdin)
        _inputs[self._input] = None

    def feed(self, text: str) -> None:
        """Raises OSError if the first process has ended."""
        with io.BufferedWriter(self._input) as stream:
            stream.write(text.encode(errors="replace"))

    def result(self) -> subprocess.CompletedProcess[str]:
        """Waits for all of them. The status is that of the first that failed."""
        statuses = [process.wait() for process in self._processes]
        output, log = (self._read(name) for name in ("output", "log"))
        return subprocess.CompletedProcess([], next(filter(None, statuses), 0), output, log)

    def close(self) -> None:
        self._close()

    def _read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8", errors="replace")


_lock = new_lock()
_spares: deque[Pipeline] = deque(maxlen=_MAX_SPARES)
_wanted: deque[Commands] = deque(maxlen=_MAX_SPARES)
_inputs: WeakKeys[io.FileIO, None] = WeakKeys()


def start(commands: Commands, text: str, is_frequent: bool = False) -> Pipeline:
    """Run them on `text`. If that `is_frequent`, `start_spares` starts them for the next time."""
    if is_frequent and (spare := _take_spare(commands)):
        with suppress(OSError):  # Something has ended it, such as an interrupt on Windows.
            spare.feed(text)
            return spare
    pipeline = Pipeline(commands)
    with suppress(OSError):  # Its status and its log will say why.
        pipeline.feed(text)
    return pipeline


def start_spares() -> None:
    """Call it while waiting for one process, when the other cores are idle."""
    with _lock, suppress(DeviceError):  # As at a limit on processes, which a cell may not reach.
        while _wanted:
            _spares.append(Pipeline(_wanted.pop()))


def _take_spare(commands: Commands) -> Pipeline | None:
    key = _key(commands)
    with _lock:
        _wanted.append(commands)
        for spare in _spares:
            if spare.key == key:
                _spares.remove(spare)
                # Some systems remove old temporary files, and leave their folders.
                return spare if (spare.folder / "output").exists() else None
    return None


def _key(commands: Commands) -> object:
    """A process keeps the working folder that it started in, even if another takes its name."""
    try:
        here = Path().stat()
    except OSError:
        return object()  # Equal to no other key.
    return commands, here.st_dev, here.st_ino


def _close(processes: Sequence[subprocess.Popen[bytes]], folder: Path, parent: int) -> None:
    if os.getpid() == parent:  # A fork leaves its parent's alone.
        for process in processes:
            with process:
                process.kill()
        shutil.rmtree(folder, ignore_errors=True)


def _after_fork() -> None:
    """While a fork held an input open, its reader would wait for more."""
    for stream in _inputs:
        stream.close()
    _spares.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
