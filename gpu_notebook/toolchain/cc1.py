"""Running clang's front end on text that includes headers, which may be large or may change."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import uuid
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gpu_notebook.toolchain import cache, clang, files


class Output(NamedTuple):
    text: str
    log: str
    headers: Sequence[str]  # Those that were read, but for the compiler's and the package's.


def precompiled(
    flags: Sequence[str],
    names: Sequence[str],
    version: str,
    folder: str,
    more: Sequence[str] = (),
    after: str = "",
) -> list[str]:
    """Flags that include some headers and text `after` them, precompiled for `clang -cc1 flags`.

    `version` must change with the headers. The flags `more` are no part of the cache's key. Raises
    DeviceError if the headers have an error.
    """
    command = ["clang", "-cc1", *(flag for flag in flags if flag not in ("-emit-llvm", "-S"))]
    command += ["-emit-pch", "-fno-pch-timestamp", "-fpch-instantiate-templates"]
    text = "".join(f"#include <{name}>\n" for name in names) + after

    def build(path: Path) -> None:
        clang.checked([*command, *more, "-o", str(path), "-"], text, folder)

    path = cache.cached_file([clang.identity(), version, *command, text], build, folder)
    return ["-include-pch", str(path), "-fno-validate-pch"]  # Its key does the validating.


def run_cached(
    flags: Sequence[str],
    text: str,
    folder: str,
    check: Callable[[subprocess.CompletedProcess[str]], None] = clang.check,
) -> Output:
    """The output and log of `clang -cc1`, on text whose headers may change.

    An entry holds the digests of the headers that it was made from. If they have changed, the new
    digests are the key of the next entry to try. `flags` must change with the package's own
    headers. `check` raises if clang failed.
    """

    def build() -> bytes:
        own = Path(folder, uuid.uuid4().hex)
        own.mkdir()
        command = ["clang", "-cc1", *flags, "-sys-header-deps", *reporting_to(str(own))]
        result = clang.run(command, text, folder)
        listed, dumps = reports_in(own)
        headers = _digests(listed)
        files.check_headers(headers)
        check(result)
        return json.dumps([result.stdout, result.stderr + dumps, headers]).encode()

    key = [clang.identity(), *flags, text]
    while True:
        output, log, headers = json.loads(cache.cached(key, build))
        if (now := _digests(headers)) == headers:
            return Output(output, log, list(headers))
        key.append(repr(now))


def reporting_to(folder: str) -> list[str]:
    """The last flags of a `clang -cc1` that reads its input and writes its output.

    In the folder it lists the headers that it reads, and leaves any dumps of IR. Among its
    messages, each word of those would be a system call.
    """
    listing, dumps = f"{folder}/headers", f"-ir-dump-directory={folder}"
    return ["-header-include-file", listing, "-mllvm", dumps, "-o", "-", "-"]


def reports_in(folder: Path) -> tuple[list[str], str]:
    """Those headers, and those dumps."""
    dumps = (path.read_text(encoding="utf-8", errors="replace") for path in folder.glob("*.ll"))
    return files.listed_headers(folder / "headers"), "".join(dumps)


def _digests(paths: Iterable[str]) -> dict[str, str]:
    """Of the headers that are not the compiler's or the package's own."""
    ours = clang.executable().resolve().parent, Path(__file__).parents[1]
    digests, standard = {}, tuple(f"{folder}{os.sep}" for folder in ours)
    for path in paths:
        if not path.startswith(standard):
            try:
                digests[path] = hashlib.sha256(Path(path).read_bytes()).hexdigest()
            except OSError:
                digests[path] = ""
    return digests
