"""Launching a compiled kernel in the worker."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

from gpu_notebook.backends import faults
from gpu_notebook.backends.counts import Choice
from gpu_notebook.backends.cpu import (
    checking,
    findings,
    output,
    trials,
)
from gpu_notebook.backends.cpu.builds import Build
from gpu_notebook.backends.cpu.footprints import Footprint
from gpu_notebook.backends.cpu.kernel import CompiledKernel
from gpu_notebook.backends.cpu.packing import Image, Packed
from gpu_notebook.backends.cpu.profiling import Counter, Total
from gpu_notebook.backends.cpu.sampling import Trials
from gpu_notebook.backends.cpu.screening import Screen
from gpu_notebook.backends.cpu.stalls import Watch
from gpu_notebook.backends.cpu.tuning import Untuned
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    LaunchShape,
    PointerField,
    pointer_fields,
)
from gpu_notebook.backends.selection import checks_everything
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.processes import WorkerDied
from gpu_notebook.cpu_runtime.worker import Worker
from gpu_notebook.emulator import modes
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.modes import Mode
from gpu_notebook.errors import CompileError, DeviceError, KernelError, KernelWarning
from gpu_notebook.support import debugging, reruns

_AFTER_A_CRASH = (
    "Your variables are intact, but arrays that it writes may hold part of its results."
)


class CpuLaunch:
    """Launches at one shape. Any children are left in the mailbox."""

    _is_in_family = False

    def __init__(
        self, function: CompiledKernel, mode: Mode, shape: LaunchShape, may_screen: bool = True
    ) -> None:
        self._function, self._shape = function, shape
        if may_screen and not self._is_in_family:
            mode = function.builds.leading(mode, shape)
        self._use(build := function.builds.for_shape(mode, shape))
        tables = self.tables
        self._screen = Screen(build.compiled, shape) if tables.is_screened else None
        is_watched = tables.is_checked or tables.is_screened or tables.probes
        is_final = is_watched or abi.Service.ISSUE in tables.services
        self._untuned = None if is_final else Untuned(function.builds.tuning, build.compiled, shape)
        self.seconds = 0.0
        self._builds = function.builds
        self._satisfied: Trials | None = None  # The kernel's trials, once they cover this shape.

    def __call__(self, arguments: Sequence[Argument], counter: Counter | None = None) -> None:
        machine, is_checked = self._function.machine, self.tables.is_checked
        if machine.observer and not (counter or self._is_in_family) and self._observed(arguments):
            return None
        if self._screen:
            return self._screened(self._screen, arguments)
        if (checks_everything.get() or machine.check) and not counter and self._needs_checker():
            return self._with_checker(arguments)
        if self._satisfied is not self._builds.trials and not (
            is_checked or machine.check is False
        ):
            self._try_if_due(arguments)
        if (untuned := self._untuned) and untuned.is_due_before(arguments):
            if interim := machine.interim:
                interim.seconds += untuned.expected
            self._tune()
        if machine.unwritten.partial:
            self._note_writes(arguments)
        if (interim := machine.interim) and is_checked:
            interim.seconds = math.inf  # The checker is nearly all runtime.
        with machine.lock:
            worker = machine.worker()
            try:
                fields = self._packed.write(worker, arguments)
                if is_checked:
                    values = [*arguments, *(field.buffer for field in fields)]
                    checking.prepare(worker, self.tables, self._shape, values)
                if counter:
                    counter.prepare(worker)
                start = time.perf_counter()
                if self._packed.may_spin:
                    self._watch.launch(worker)
                else:
                    worker.launch()
                self.seconds = time.perf_counter() - start
            except WorkerDied as death:
                raise self._crash(death) from None
            finally:
                if worker.mailbox.output_bytes:
                    machine.show(output.take(worker.mailbox))
            if worker.mailbox.failed or is_checked:
                self._report(worker, arguments, fields)
            work_seconds = worker.mailbox.work_nanoseconds * 1e-9
        if (untuned := self._untuned) and untuned.is_due_after(self.seconds, work_seconds):
            self._tune()
        if interim:
            interim.seconds += self.seconds

    def image(self, arguments: Sequence[Argument]) -> Image | None:
        """What another process may put in the mailbox, if nothing else is to be done around it."""
        tables, machine = self.tables, self._function.machine
        is_plain = not (
            tables.is_checked or self._screen or tables.services or self._packed.may_spin
        )
        may_use_heap = tables.follows_pointers and machine.device_heap.buffer
        is_tried = self._satisfied is self._builds.trials
        is_final = self._untuned is None or self._untuned.is_negligible
        if not is_plain or may_use_heap or tables.prints or not is_tried or not is_final:
            return None
        with machine.lock:
            return self._packed.image(machine.worker(), arguments)

    def finish(self, arguments: Sequence[Argument]) -> None:
        """Wait for a launch that another process has begun from its `image`."""
        with self._function.machine.lock:
            worker = self._function.machine.worker()
            try:
                worker.launch(has_begun=True)
            except WorkerDied as death:
                raise self._crash(death) from None
            if worker.mailbox.failed:
                fields = pointer_fields(arguments)
                self._report(worker, arguments, fields)

    def arrays(self, arguments: Sequence[Argument]) -> list[tuple[Buffer, bool]]:
        """Those among the arguments, each with whether the kernel may write it."""
        found = [
            (buffer, is_written)
            for position, is_written in self._packed.writes.items()
            if isinstance(buffer := arguments[position], Buffer)
        ]
        fields = pointer_fields(arguments)
        return found + [(field.buffer, self.tables.uses[-1].writes) for field in fields]

    def footprint(self, arguments: Sequence[Argument], effort: int = 1) -> Footprint:
        """What the launch would touch if it ran now: in a sample, unless all is to be checked.

        The sample has the budget of `effort` trials.
        """
        function, machine = self._function, self._function.machine
        with machine.preparing():
            packed = self._for_trial()
            try:
                with machine.lock:
                    wanted = None if function.source.check else effort
                    return trials.footprint(machine, packed, arguments, wanted)
            except WorkerDied as death:
                raise self._crash(death) from None

    def _use(self, build: Build) -> None:
        function, compiled = self._function, build.compiled
        name, source = function.signature.name, function.source
        watch = Watch(name, source, compiled, self._shape, function.warned)
        packed = function.pack(build, self._shape)
        self._packed, self.tables, self._watch = packed, compiled.tables, watch

    def _tune(self) -> None:
        """Nobody has asked for it, so launches go on even if it cannot be had."""
        function, machine = self._function, self._function.machine
        try:
            with machine.preparing():
                build = self._builds.tuned(self._shape)
                with machine.lock:
                    build.addresses(machine.worker())
                    self._use(build)
        except Exception as error:  # Also a bug of ours, since the first build is right.
            if debugging.is_on():
                raise
            title, name = "optimising failed, so it will run slowly", function.signature.name
            what = f"{type(error).__name__}: {error}"
            faults.FaultReport("crash", title, name, what=what).warn(function.warned)
        self._untuned = None

    def _needs_checker(self) -> bool:
        """Whether it is asked for, though this code was built without."""
        function = self._function
        is_default = function.machine.check and function.source.check is None
        return bool(checks_everything.get() or is_default) and not self.tables.is_checked

    def _observed(self, arguments: Sequence[Argument]) -> bool:
        """If the observer wants it, the launch is done by the profiler's build."""
        function, shape, observer = self._function, self._shape, self._function.machine.observer
        if observer is None or not observer.wants(function, shape):
            return False
        counted = function.counted(shape, arguments, Choice(0, 0))
        observer.take(function.signature.name, function.source.text, shape, counted)
        return True

    def _note_writes(self, arguments: Sequence[Argument]) -> None:
        unwritten = self._function.machine.unwritten
        if self.tables.uses[-1].writes:  # Through a pointer that may lead anywhere.
            unwritten.partial.clear()
        for position, is_written in self._packed.writes.items():
            if is_written and isinstance(buffer := arguments[position], Buffer):
                unwritten.filled(buffer, buffer.nbytes)

    def _try_if_due(self, arguments: Sequence[Argument]) -> None:
        """Its warnings come before the launch, which may hang or fail for that very reason."""
        function, tried = self._function, self._builds.trials
        if tried is None or not tried.is_due(self._shape):
            self._satisfied = tried
            return
        try:
            with function.machine.preparing():
                reports = self._try(tried, arguments)
        except WorkerDied as death:
            raise self._crash(death) from None
        if reports:
            reruns.before_rerun(self._builds.forget_trials)
        try:
            for report in reports:
                report.warn(function.warned)
        except KernelWarning:  # A filter has made an error of it, so a second try must fail too.
            self._builds.forget_trials()
            raise

    def _try(self, tried: Trials, arguments: Sequence[Argument]) -> list[faults.FaultReport]:
        """Nobody has asked for it, so the launch goes ahead even if it cannot be had."""
        machine, name = self._function.machine, self._function.signature.name
        with machine.lock:
            if not tried.is_due(self._shape):  # Another thread has been quicker.
                return []
            machine.worker()  # Without one there can be no launch either.
            try:
                reports, was_idle, steps = trials.check(machine, self._for_trial(), arguments)
                if untuned := self._untuned:
                    untuned.note_trial(steps)
            except (CompileError, DeviceError) as error:
                title, was_idle = "the default check failed", False
                reports = [faults.FaultReport("crash", title, name, what=str(error))]
            tried.add(self._shape, was_idle)
        return reports

    def _for_trial(self) -> Packed:
        function = self._function
        build = function.builds.for_shape(modes.TRIAL, self._shape)
        return function.pack(build, self._shape, is_trial=True)

    def _crash(self, death: WorkerDied) -> KernelError:
        return faults.crash(self._function.signature.name, str(death), _AFTER_A_CRASH).error()

    def _screened(self, screen: Screen, arguments: Sequence[Argument]) -> None:
        machine = self._function.machine
        if machine.unwritten.partial:
            self._note_writes(arguments)
        with machine.lock:
            worker = machine.worker()
            try:
                fields = self._packed.write(worker, arguments)
                values = [*arguments, *(field.buffer for field in fields)]
                is_clean, self.seconds = screen.passes(machine, worker, values), screen.seconds
            except WorkerDied as death:
                raise self._crash(death) from None
            finally:
                if worker.mailbox.output_bytes:
                    machine.show(output.take(worker.mailbox))
            if not is_clean:
                self._with_checker(arguments, may_screen=False)
            elif machine.interim:
                machine.interim.seconds += self.seconds

    def _with_checker(self, arguments: Sequence[Argument], may_screen: bool = True) -> None:
        launch = CpuLaunch(self._function, modes.CHECK, self._shape, may_screen)
        launch(arguments)
        self.seconds = launch.seconds

    def _report(
        self, worker: Worker, arguments: Sequence[Argument], fields: Sequence[PointerField]
    ) -> None:
        function, tables, mailbox = self._function, self.tables, worker.mailbox
        launch = self._packed.finished(arguments, fields)
        found = mailbox.checks.findings[: mailbox.checks.count] if tables.is_checked else []
        if tables.is_checked:
            worker.shadow(1)  # This frees the history.
        if report := findings.first_error(launch, found, bool(mailbox.failed)):
            raise report.error()
        if mailbox.failed:
            raise launch.report(mailbox.fault).error()
        for report in findings.warnings(launch, found):
            report.warn(function.warned)


def count(
    function: CompiledKernel, shape: LaunchShape, arguments: Sequence[Argument], total: Total
) -> Tables:
    """Profile one grid. Gives the tables by which any children in the mailbox are known."""
    launch = CpuLaunch(function, modes.PROFILE, shape)
    counter = Counter(function.machine, launch.tables, shape, total.chosen)
    launch(arguments, counter)
    total.add(counter.result(function.signature, arguments))
    return launch.tables
