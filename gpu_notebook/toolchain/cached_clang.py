"""Running clang through the build cache on text whose headers may change."""

from __future__ import annotations

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from gpu_notebook.toolchain import cache, clang, files


def run_clang(
    flags: Sequence[str],
    text: str,
    folder: str,
    check: Callable[[CompletedProcess[str]], None] = clang.check,
) -> tuple[str, str]:
    """The output and the log of `clang -cc1`. `check` raises if it failed.

    An entry holds the digests of the headers that it was made from. If they have changed, the new
    digests are the key of the next entry to try.
    """

    def build() -> bytes:
        listing = Path(folder, uuid.uuid4().hex)
        listing.touch()
        listed = ["-sys-header-deps", "-header-include-file", str(listing)]
        result = clang.run(["clang", "-cc1", *flags, *listed, "-o", "-", "-"], text, folder)
        headers = _digests(files.listed_headers(listing))
        files.check_headers(headers)
        check(result)
        return json.dumps([result.stdout, result.stderr, headers]).encode()

    key = [clang.identity(), *flags, text]
    while True:
        output, log, headers = json.loads(cache.cached(key, build))
        if (now := _digests(headers)) == headers:
            return output, log
        key.append(repr(now))


def _digests(paths: Iterable[str]) -> dict[str, str]:
    """Of the headers that are not the compiler's own."""
    digests, standard = {}, str(clang.executable().resolve().parent)
    for path in paths:
        if not path.startswith(standard):
            try:
                digests[path] = hashlib.sha256(Path(path).read_bytes()).hexdigest()
            except OSError:
                digests[path] = ""
    return digests
