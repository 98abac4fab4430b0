"""Launching a compiled kernel in the worker."""

from __future__ import annotations

import ctypes
import dataclasses
import struct
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gpu_notebook.backends import faults
from gpu_notebook.backends.counts import Choice, Counted
from gpu_notebook.backends.cpu import checking, findings, footprints, output, scratch, trials
from gpu_notebook.backends.cpu.builds import Build, Builds
from gpu_notebook.backends.cpu.faults import FinishedLaunch
from gpu_notebook.backends.cpu.footprints import Footprint
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.cpu.profiling import Counter
from gpu_notebook.backends.cpu.stalls import Watch
from gpu_notebook.backends.cpu.variables import Variables
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Function,
    LaunchShape,
    PointerField,
    Struct,
)
from gpu_notebook.backends.selection import checks_everything
from gpu_notebook.backends.signature import Signature
from gpu_notebook.backends.structured import struct_code
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.processes import WorkerDied
from gpu_notebook.cpu_runtime.worker import Worker
from gpu_notebook.emulator import modes
from gpu_notebook.emulator.analysis.divergence import MAX_THREADS
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.emulator.modes import Mode
from gpu_notebook.emulator.options import device_options
from gpu_notebook.toolchain.source import Source

_REGIONS, _PARAMETERS = abi.Mailbox.regions.offset, abi.Mailbox.parameters.offset
_EXTENT = struct.Struct("<QQ")
_SAMPLED = "This was found in a sample of one launch; `--check` (`check=True`) checks everything."
_AFTER_A_CRASH = (
    "Your variables are intact, but arrays that it writes may hold part of its results."
)


class CpuFunction(Function):
    def __init__(
        self,
        builds: Builds,
        signature: Signature,
        source: Source,
        variables: Variables,
        machine: Machine,
    ) -> None:
        self.signature, self.source = signature, source
        self.variables, self.machine = variables, machine
        self.builds, self.warned, compiled = builds, builds.warned, builds.usual
        self.gpu = device_options(source.options).gpu
        self.static_shared_bytes = compiled.static_shared_bytes
        self.max_threads = min(compiled.max_threads or MAX_THREADS, MAX_THREADS)

    def launcher(self, shape: LaunchShape) -> CpuLaunch:
        launch, tried = self.launch_in(self.builds.mode, shape), self.builds.trials
        launch.may_need_trial = tried is not None
        return launch

    def launch_in(self, mode: Mode, shape: LaunchShape) -> CpuLaunch:
        return CpuLaunch(self, self.builds.for_shape(mode, shape), shape)

    def time(self, shape: LaunchShape, arguments: Sequence[Argument]) -> float:
        launch = self.launcher(shape)
        launch(arguments)
        return launch.seconds

    def profile(self, shape: LaunchShape, arguments: Sequence[Argument], chosen: Choice) -> Counted:
        launch = self.launch_in(modes.PROFILE, shape)
        counter = Counter(self.machine, launch.tables, shape, chosen)
        launch(arguments, counter)
        return counter.result(self.signature, arguments)


class CpuLaunch:
    """Launches at one shape. All that does not depend on the arguments is packed once."""

    def __init__(self, function: CpuFunction, build: Build, shape: LaunchShape) -> None:
        self._function, self._build, self._shape = function, build, shape
        self.tables = build.compiled.tables
        self._launch, self._own_extents = scratch.lay_out(build.compiled, shape, function.source)
        name, source = function.signature.name, function.source
        self._watch = Watch(name, source, build.compiled, shape, function.warned)
        self._worker: Worker | None = None
        self._header = b""
        self.seconds = 0.0
        self.may_need_trial = False
        regions, offsets = self.tables.regions, build.compiled.parameter_offsets
        entries = {int(r.key): i for i, r in enumerate(regions) if r and r.space is Space.BUFFER}
        self._pointers = [(key, _REGIONS + _EXTENT.size * index) for key, index in entries.items()]
        self._written = [key for key, index in entries.items() if self.tables.uses[index].writes]
        self._values = [
            (position, _PARAMETERS + offsets[position], _packer(parameter.type.dtype))
            for position, parameter in enumerate(function.signature.parameters)
            if position not in entries
        ]

    def __call__(self, arguments: Sequence[Argument], counter: Counter | None = None) -> None:
        machine, is_checked = self._function.machine, self.tables.is_checked
        if checks_everything.get() and not (is_checked or counter):
            return self._with_checker(arguments)
        if self.may_need_trial:
            self._try_if_due(arguments)
        if machine.unwritten.partial:
            self._note_writes(arguments)
        with machine.lock:
            worker = machine.worker()
            try:
                fields = self._write(worker, arguments)
                if is_checked:
                    values = [*arguments, *(field.buffer for field in fields)]
                    checking.prepare(worker, self.tables, self._shape, values)
                if counter:
                    counter.prepare(worker)
                start = time.perf_counter()
                if self._launch.resident:
                    self._watch.launch(worker)
                else:
                    worker.launch()
                self.seconds = time.perf_counter() - start
            except WorkerDied as death:
                name = self._function.signature.name
                raise faults.crash(name, str(death), _AFTER_A_CRASH).error() from None
            finally:
                if worker.mailbox.output_bytes:
                    machine.show(output.take(worker.mailbox))
            if worker.mailbox.failed or is_checked:
                self._report(worker, arguments, fields)

    def arrays(self, arguments: Sequence[Argument]) -> list[tuple[Buffer, bool]]:
        """Those among the arguments, each with whether the kernel may write it."""
        found = [
            (buffer, position in self._written)
            for position, _ in self._pointers
            if isinstance(buffer := arguments[position], Buffer)
        ]
        fields = [field for x in arguments if isinstance(x, Struct) for field in x.pointers]
        return found + [(field.buffer, self.tables.uses[-1].writes) for field in fields]

    def footprint(self, arguments: Sequence[Argument]) -> Footprint:
        """What the launch would touch if it ran now: in a sample, unless all is to be checked."""
        function = self._function
        scope = trials.Scope(wants_footprint=True, is_sample=not function.source.check)
        with function.machine.preparing():
            launch = function.launch_in(modes.TRIAL, self._shape)
            with function.machine.lock:
                worker = function.machine.worker()
                launch._run_trial(worker, arguments, scope)
                return footprints.take(worker.mailbox, launch.tables)

    def _note_writes(self, arguments: Sequence[Argument]) -> None:
        unwritten = self._function.machine.unwritten
        if self.tables.uses[-1].writes:  # Through a pointer that may lead anywhere.
            unwritten.partial.clear()
        for position in self._written:
            if isinstance(buffer := arguments[position], Buffer):
                unwritten.filled(buffer, buffer.nbytes)

    def _try_if_due(self, arguments: Sequence[Argument]) -> None:
        """Its warnings come before the launch, which may hang or fail for that very reason."""
        function, tried = self._function, self._function.builds.trials
        if tried is None or not tried.is_due(self._shape):
            self.may_need_trial = False
            return
        with function.machine.preparing():
            launch = function.launch_in(modes.TRIAL, self._shape)
            with function.machine.lock:
                if not tried.is_due(self._shape):  # Another thread has been quicker.
                    return
                worker = function.machine.worker()
                finished = launch._run_trial(worker, arguments, trials.Scope())
                mailbox, may_write = worker.mailbox, any(use.writes for use in self.tables.uses)
                found = mailbox.checks.findings[: mailbox.checks.count]
                reports = findings.by_default(finished, found, bool(mailbox.failed))
                tried.add(self._shape, was_idle=may_write and not mailbox.trial.has_written)
        for report in reports:
            dataclasses.replace(report, advice=[*report.advice, _SAMPLED]).warn(function.warned)

    def _run_trial(
        self, worker: Worker, arguments: Sequence[Argument], scope: trials.Scope
    ) -> FinishedLaunch:
        """The caller holds the lock. A fault or a crash is left for the launch itself to meet."""
        function, mailbox = self._function, worker.mailbox
        fields: list[PointerField] = []
        mailbox.checks.count = mailbox.trial.touch_bytes = mailbox.trial.is_complete = 0
        with suppress(WorkerDied):
            fields = self._write(worker, arguments)
            arena_bytes = trials.prepare(mailbox, self.tables, self._shape.grid, scope)
            sparse = checking.Sparse(arena_bytes, function.machine.unwritten)
            values = [*arguments, *(field.buffer for field in fields)]
            checking.prepare(worker, self.tables, self._shape, values, sparse)
            worker.launch()
            worker.shadow(1)  # This frees the history.
        return self._finished(arguments, fields)

    def _finished(
        self, arguments: Sequence[Argument], fields: Sequence[PointerField]
    ) -> FinishedLaunch:
        signature, source = self._function.signature, self._function.source
        own = self._launch.own_regions
        return FinishedLaunch(signature, source, self.tables, self._shape, arguments, fields, own)

    def _with_checker(self, arguments: Sequence[Argument]) -> None:
        launch = self._function.launch_in(modes.CHECK, self._shape)
        launch(arguments)
        self.seconds = launch.seconds

    def _report(
        self, worker: Worker, arguments: Sequence[Argument], fields: Sequence[PointerField]
    ) -> None:
        function, tables, mailbox = self._function, self.tables, worker.mailbox
        launch = self._finished(arguments, fields)
        found = mailbox.checks.findings[: mailbox.checks.count] if tables.is_checked else []
        if tables.is_checked:
            worker.shadow(1)  # This frees the history.
        if report := findings.first_error(launch, found, bool(mailbox.failed)):
            raise report.error()
        if mailbox.failed:
            raise launch.report(mailbox.fault).error()
        for report in findings.warnings(launch, found):
            report.warn(function.warned)

    def _write(self, worker: Worker, arguments: Sequence[Argument]) -> list[PointerField]:
        """Put the launch in the mailbox. Gives the pointers that structs hold."""
        if worker is not self._worker:
            self._header, self._worker = self._pack_header(worker), worker
        memory, start = worker.memory, abi.Mailbox.launch.offset
        memory[start : start + len(self._header)] = self._header
        worker.mailbox.failed = 0
        for position, entry in self._pointers:
            buffer = arguments[position]
            if isinstance(buffer, Buffer):
                _EXTENT.pack_into(memory, entry, worker.translate(buffer.address), buffer.nbytes)
        fields: list[PointerField] = []
        for position, place, packer in self._values:
            value = arguments[position]
            if not isinstance(value, Struct):
                packer.pack_into(memory, place, value)
                continue
            memory[place : place + len(value.data)] = value.data
            for field in value.pointers:
                address, launch = worker.translate(field.buffer.address), worker.mailbox.launch
                struct.pack_into("<Q", memory, place + field.offset, address)
                worker.mailbox.regions[launch.region_count] = address, field.buffer.nbytes
                launch.region_count += 1
            fields += value.pointers
        return fields

    def _pack_header(self, worker: Worker) -> bytes:
        """The abi.Launch and the regions that follow it, with null for every buffer."""
        compiled, launch = self._build.compiled, self._launch
        launch.entry, launch.libm = self._build.addresses(worker)
        worker.reserve(launch.end)
        extents = list(self._own_extents)
        for region in compiled.tables.regions[len(extents) :]:
            assert region is not None
            if isinstance(region.key, str):
                address = self._function.variables.address(region.key, worker)
            elif region.space is Space.ARGUMENT:
                offset = compiled.parameter_offsets[region.key]
                address = worker.mailbox_address + _PARAMETERS + offset
            else:
                address = 0
            extents.append((address, region.size or 0))
        assert abi.Mailbox.launch.offset + ctypes.sizeof(launch) == _REGIONS
        return bytes(launch) + b"".join(_EXTENT.pack(*extent) for extent in extents)


def _packer(dtype: Any) -> struct.Struct:
    """For a parameter that is a number."""
    return struct.Struct("<" if dtype is None else f"<{struct_code(dtype)}")
