"""A kernel's code in each mode, and what its checks have done so far."""

from __future__ import annotations

import math
from collections.abc import Callable

from gpu_notebook.backends.cpu.sampling import Trials
from gpu_notebook.backends.cpu.tuning import Tuning
from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.worker import Loaded, Worker
from gpu_notebook.emulator import modes
from gpu_notebook.emulator.compiler import Compiled
from gpu_notebook.emulator.modes import Mode
from gpu_notebook.emulator.screen.probes import CannotScreen
from gpu_notebook.support import debugging
from gpu_notebook.support.clock import process_clock
from gpu_notebook.support.weak import WeakKeys
from gpu_notebook.toolchain.pools import build_pool
from gpu_notebook.toolchain.source import Source

_MANY_THREADS = 2048  # Fewer are mostly a test, which optimised code would not repay.
_WHOLE_WARP = LaunchShape((1, 1, 1), (abi.WARP, 1, 1), 0)


class Build:
    """Code for some block shapes, and where workers have loaded it."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled = compiled
        self._loaded: WeakKeys[Worker, Loaded] = WeakKeys()

    def addresses(self, worker: Worker) -> tuple[int, int]:
        if worker not in self._loaded:
            self._loaded[worker] = worker.load(self.compiled.code, self.compiled.tables.libm)
        loaded = self._loaded[worker]
        return loaded.entry, loaded.libm


class Builds:
    """Making it compiles all that a first launch needs. Raises CompileError.

    A program has several functions for one kernel, which share this.
    """

    def __init__(self, compile: Callable[[Mode], Compiled], source: Source) -> None:
        self._compile, self.mode = compile, modes.default_mode(source)
        self._builds: dict[Mode, Build] = {}
        self.trials = Trials() if source.check is None else None
        self.tuning = Tuning()
        self.warned: set[str] = set()
        self._can_screen = True
        with build_pool(1) as pool:
            if self.trials and not debugging.is_on():  # Their dumps would be mixed up.
                pool.submit(self._get, modes.TRIAL)
            self.usual = self._get(self.leading(self.mode, _WHOLE_WARP)).compiled
            pool.wait()

    def for_shape(self, mode: Mode, shape: LaunchShape) -> Build:
        """A mode is compiled at its first use, and again for blocks that do not suit that code."""
        build = self._builds.get(mode)
        if shape.block[0] % abi.WARP and (build is None or build.compiled.gang.needs_whole_warps):
            mode = mode.for_any_block()
        return self._get(mode)

    def leading(self, mode: Mode, shape: LaunchShape) -> Mode:
        """What a launch in that mode runs first: a checked one is screened, if it can be."""
        if mode is modes.CHECK and self._can_screen:
            is_long = math.prod((*shape.grid, *shape.block)) >= _MANY_THREADS
            screened = modes.LONG_SCREEN if is_long else modes.SCREEN
            try:
                self.for_shape(screened, shape)
            except CannotScreen as reason:
                debugging.dump("Not screened", reason.__str__)
                self._can_screen = False
            else:
                return screened
        return mode

    def tuned(self, shape: LaunchShape) -> Build:
        return self._get(modes.RUN.tuned(shape.grid, shape.block))

    def forget_trials(self) -> None:
        """The next launch is tried as if it were the first."""
        self.trials = Trials()

    def _get(self, mode: Mode) -> Build:
        if mode not in self._builds:
            with process_clock.paused():
                self._builds[mode] = Build(self._compile(mode))
        return self._builds[mode]
