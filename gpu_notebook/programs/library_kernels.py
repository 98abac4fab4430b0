"""The kernels of Thrust and CUB in a program.

An algorithm brings several, of which one call launches few. So each is compiled when it is first
needed, and kept in the build cache whole: it seldom changes when the program is edited.
"""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path

from gpu_notebook.backends.cpu.builds import Builds
from gpu_notebook.backends.cpu.sampling import Trials
from gpu_notebook.emulator.compiler import Compiled
from gpu_notebook.emulator.emission.tables import Site
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.emulator.llvm.fingerprints import FingerprintedUnit
from gpu_notebook.emulator.modes import RUN, Mode
from gpu_notebook.support import debugging
from gpu_notebook.toolchain import cache, clang
from gpu_notebook.toolchain.source import Source


def builds_of(
    symbol: str,
    unit: FingerprintedUnit,
    compile: Callable[[Mode], Compiled],
    source: Source,
    target: clang.Target,
) -> Builds:
    """The default check tries it only if the user's own code in it touches global memory."""

    def through_cache(mode: Mode) -> Compiled:
        is_kept = mode.name == RUN.name and not debugging.is_on()
        if not (is_kept and (fingerprint := unit.fingerprint(symbol))):
            return compile(mode)
        blocks = f"{mode.any_block} {mode.block} {mode.grid}"
        key = [clang.identity(), _version(), repr(target), blocks, fingerprint]
        compiled: Compiled = pickle.loads(cache.cached(key, lambda: pickle.dumps(compile(mode))))
        return compiled

    builds = Builds(through_cache, dataclasses.replace(source, check=bool(source.check)))
    if source.check is None and any(map(_is_users_access, builds.usual.tables.sites)):
        builds.trials = Trials()
    return builds


def _is_users_access(site: Site) -> bool:
    is_global = site.region is None or site.region.space in (Space.BUFFER, Space.VARIABLE)
    return site.line is not None and bool(site.op) and is_global


@functools.cache
def _version() -> str:
    """A digest of the package's code, since what makes a `Compiled` is spread over most of it."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
