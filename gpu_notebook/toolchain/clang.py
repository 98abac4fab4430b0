"""Running the clang and the linkers that the ziglang package carries."""

from __future__ import annotations

import functools
import importlib.util
import os
import platform
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from gpu_notebook.errors import DeviceError
from gpu_notebook.toolchain import cache, permission, pipelines
from gpu_notebook.toolchain.pipelines import FOLDER, Pipeline

_ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "arm64": "aarch64", "aarch64": "aarch64"}
_TRIPLES = {"linux": "unknown-linux-gnu", "darwin": "apple-macosx11.0", "win32": "w64-windows-gnu"}
# The oldest systems that what zig links runs on.
_ZIG_SYSTEMS = {"linux": "linux-gnu.2.28", "darwin": "macos.11.0", "win32": "windows-gnu"}
# For arm64, `-O0` alone would choose GlobalISel. Vectors are to get optimised code's selector.
UNOPTIMISED = "-O0", "-mllvm", "-global-isel=false"


@dataclass(frozen=True)
class Target:
    """A machine to build for."""

    architecture: str
    system: str  # As in `sys.platform`.
    cpu: str
    features: tuple[str, ...] = ()  # `+avx2`, `-avx512f`

    @property
    def triple(self) -> str:
        return f"{self.architecture}-{_TRIPLES[self.system]}"

    @property
    def zig_triple(self) -> str:
        return f"{self.architecture}-{_ZIG_SYSTEMS[self.system]}"

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features

    @property
    def vector_bytes(self) -> int:
        if self.has("avx512f"):
            return 64
        return 32 if self.has("avx2") else 16


def flags(text: str) -> tuple[str, ...]:
    """A compiler's flags as they are typed, with comments."""
    return tuple(shlex.split(text, comments=True))


@functools.cache
def executable() -> Path:
    """The `zig` binary. Raises DeviceError if it is not installed."""
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise DeviceError(
            "the cpu device needs the compiler in the ziglang package, which is not installed: "
            "reinstall gpu_notebook with its dependencies"
        )
    return Path(spec.origin).with_name("zig.exe" if sys.platform == "win32" else "zig")


def identity() -> str:
    """Tells one installed compiler from another, for cache keys."""
    status = executable().stat()
    return f"{executable()} {status.st_size} {status.st_mtime_ns}"


def run(
    arguments: Sequence[str], text: str = "", folder: str | None = None, libraries: str = ""
) -> subprocess.CompletedProcess[str]:
    """Run `zig` with `text` as its input. With `folder`, it works and keeps its caches there.

    With `libraries`, the standard libraries that it builds go to that folder instead.
    """
    shared = libraries or folder or ""
    caches = {"ZIG_GLOBAL_CACHE_DIR": shared, "ZIG_LOCAL_CACHE_DIR": folder} if folder else {}
    command = [str(executable()), *arguments]
    with permission.needed_to("run the compiler"):
        return subprocess.run(
            command,
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=folder,
            env={**os.environ, **caches},
        )


def start(commands: pipelines.Commands, text: str, is_frequent: bool = False) -> Pipeline:
    """Start `zig` with each of the commands, in a pipeline that has `text` as its input."""
    return pipelines.start([[str(executable()), *words] for words in commands], text, is_frequent)


def _python_machine() -> str:
    """What this Python is built for, which need not be the hardware: Windows on Arm runs x64."""
    if sys.maxsize < 2**32:
        return "a 32-bit Python"
    if sys.platform == "win32":
        return sysconfig.get_platform().removeprefix("win-")
    else:
        return platform.machine()


@functools.cache
def host_target() -> Target:
    """This machine, with every instruction set that its CPU has."""
    architecture = _ARCHITECTURES.get(_python_machine())
    if architecture is None or sys.platform not in _TRIPLES:
        raise DeviceError(
            f"the cpu device needs Linux, macOS or Windows on x86-64 or arm64, "
            f"not {sys.platform} on {_python_machine()}"
        )
    triple = Target(architecture, sys.platform, "").triple
    native = "-march=native" if architecture == "x86_64" else "-mcpu=native"
    plan = checked(["clang", "-###", f"--target={triple}", native, "-x", "c", "-S", "-"]).stderr
    pairs = list(pairwise(shlex.split(plan.strip().splitlines()[-1])))
    features = [value for flag, value in pairs if flag == "-target-feature"]
    # Outlined atomics call into a support library, and we link none.
    kept = tuple(feature for feature in features if "outline-atomics" not in feature)
    return Target(architecture, sys.platform, dict(pairs)["-target-cpu"], kept)


def shared_library(
    text: str, language: str, flags: Sequence[str], target: Target, is_frequent: bool = False
) -> bytes:
    """Build code of ours that imports nothing, in clang's `language`, through the cache."""
    return LibraryBuild(text, language, flags, target, is_frequent).result()


class LibraryBuild:
    """The same, which may be started early and left to run. Dropping it stops it."""

    def __init__(
        self,
        text: str,
        language: str,
        flags: Sequence[str],
        target: Target,
        is_frequent: bool = False,
    ) -> None:
        compile = [*_compile_command(target), *flags, "-x", language, "-emit-obj", "-", "-o"]
        self._link: list[str] | None = None
        self._output = "code.library"
        if target.system == sys.platform == "linux":  # This linker starts beside the compiler.
            link = _link_command(target, "/dev/stdin", f"{FOLDER}/code.library")
            commands = [[*compile, "-"], link]
        else:
            commands, self._output = [[*compile, f"{FOLDER}/code.o"]], "code.o"
            self._link = _link_command(target, "code.o", "code.library")
        self._key = [identity(), repr([*commands, self._link]), text]
        self._start = functools.partial(start, commands, text, is_frequent)
        self._running: Pipeline | None = None

    @property
    def is_done(self) -> bool:
        """Whether `result` has no compiler to wait for."""
        if self._running:
            return (self._running.folder / self._output).exists()  # It is renamed when it is whole.
        return cache.has(self._key)

    def start(self) -> None:
        if not (self._running or self.is_done):
            self._running = self._start()

    def result(self) -> bytes:
        early, self._running = self._running, None

        def build() -> bytes:
            if early:
                with suppress(DeviceError, OSError):  # Something may have ended it since.
                    return self._finish(early)
            return self._finish(self._start())

        return cache.cached(self._key, build)

    def _finish(self, running: Pipeline) -> bytes:
        with closing(running):
            check(running.result())
            if self._link:
                checked(self._link, folder=str(running.folder))
            return (running.folder / "code.library").read_bytes()


def _compile_command(target: Target) -> list[str]:
    command = ["clang", "-cc1", "-triple", target.triple, "-target-cpu", target.cpu]
    command += [word for feature in target.features for word in ("-target-feature", feature)]
    if target.has("avx512f"):
        # On Intel, clang would halve each vector, and a tile would no longer fit the registers.
        command.append("-mprefer-vector-width=512")
    return [*command, "-mrelocation-model", "pic", "-pic-level", "2", "-discard-value-names"]


def _link_command(target: Target, code: str, library: str) -> list[str]:
    names = ["-shared", "-o", library, code]
    if target.system == "linux":
        return ["ld.lld", "--no-undefined", "--threads=1", "-z", "noexecstack", *names]
    if target.system == "win32":
        return ["lld-link", "-dll", "-noentry", "-nodefaultlib", f"-out:{library}", code]
    return ["cc", "-target", target.zig_triple, "-nostdlib", *names]


def checked(
    arguments: Sequence[str], text: str = "", folder: str | None = None
) -> subprocess.CompletedProcess[str]:
    result = run(arguments, text, folder)
    check(result)
    return result


def check(result: subprocess.CompletedProcess[str]) -> None:
    """For code of ours, in which an error is not the user's."""
    if result.returncode:
        raise DeviceError(
            f"the compiler failed on generated code, with status {result.returncode}:\n"
            f"{result.stderr[-2000:]}"
        )
