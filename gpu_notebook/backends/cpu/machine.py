"""The device's heap and its worker, which is replaced when it dies."""

from __future__ import annotations

import os
import sys
import time
from contextlib import AbstractContextManager, suppress

from gpu_notebook.backends import cell_output
from gpu_notebook.backends.cpu.device_heap import DeviceHeap
from gpu_notebook.backends.cpu.fills import Fills
from gpu_notebook.backends.cpu.forks import Forks
from gpu_notebook.backends.cpu.interim import Interim
from gpu_notebook.backends.interface import Buffer, Observer
from gpu_notebook.backends.stepping import deferring
from gpu_notebook.cpu_runtime.heap import Heap, address
from gpu_notebook.cpu_runtime.processes import WorkerDied
from gpu_notebook.cpu_runtime.segments import Segment
from gpu_notebook.cpu_runtime.worker import Worker
from gpu_notebook.emulator.runtime import library
from gpu_notebook.support.clock import process_clock
from gpu_notebook.support.locks import new_lock
from gpu_notebook.toolchain import clang

_PAUSE_SECONDS = 0.1  # For the next thread in line to start its launch.
_MAX_ROUNDS = 100  # Each ends one launch, so threads that keep launching cannot hold it for ever.


class Machine:
    check: bool | None = None  # For the kernels whose source leaves it open.
    observer: Observer | None = None
    interim: Interim | None = None

    def __init__(self) -> None:
        self._set_up(Heap())
        self.forks = Forks(self._heap)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._after_fork)

    def _set_up(self, heap: Heap) -> None:
        self.lock = new_lock()  # Held for a launch, which uses every core anyway.
        self._heap = heap
        self._worker: Worker | None = None
        self.unwritten = Fills()
        self.device_heap = DeviceHeap(self.reserve)

    def close(self) -> None:
        if self._worker is not None:
            self._worker.close()

    def allocate(self, nbytes: int) -> Buffer:
        memory = self._heap.allocate(nbytes)
        return Buffer(address(memory), nbytes, memory)

    @property
    def segments(self) -> tuple[Segment, ...]:
        return self._heap.segments

    def holds(self, address: int) -> bool:
        for segment in self._heap.segments:  # noqa: SIM110  # A launch waits for it.
            if 0 <= address - segment.address < segment.size:
                return True
        return False

    def reserve(self, nbytes: int) -> Buffer:
        """Memory that only kernels know of."""
        return self.allocate(nbytes)

    def expect_launches(self) -> None:
        """If the build cache lacks the runtime, start on it."""
        target = clang.host_target()
        if not (self._worker or self.interim or library.planned(target).is_done):
            self.interim = Interim(target)

    def worker(self) -> Worker:
        """The caller holds the lock."""
        if self.interim and self.interim.is_over:
            self._end(self.interim)
        if self._worker is None or not self._worker.is_alive:
            self.close()
            if self._worker is not None:
                self.device_heap.unlock()
            with self.preparing():
                interim, target = self.interim, clang.host_target()
                runtime = interim.runtime() if interim else library.build(target)
                self._worker = Worker(self._heap, runtime)
        return self._worker

    def stop_launches(self) -> None:
        """Those of other threads: the one that is running, and each that waits for it."""
        for _ in range(_MAX_ROUNDS):
            time.sleep(_PAUSE_SECONDS)
            with deferring():
                if self.lock.acquire(blocking=False):
                    self.lock.release()
                    return
                if self._worker is not None:
                    self._worker.process.kill()

    def preparing(self) -> AbstractContextManager[None]:
        """Around work that a GPU would not do, which its clocks must not count."""
        return process_clock.paused()

    def show(self, text: str) -> None:
        """What a kernel printed."""
        cell_output.show(text, sys.stdout)

    def _end(self, interim: Interim) -> None:
        with self.preparing(), suppress(WorkerDied):  # Then the next one starts with it.
            runtime = interim.optimised.result()
            if self._worker is not None and self._worker.is_alive:
                self._worker.change_runtime(runtime)
        self.interim = None

    def _after_fork(self) -> None:
        self._worker = self.interim = None
