"""Users' kernels on a software adapter. They run in a worker, on copies of their arrays.

A launch that fails or is interrupted therefore changes nothing.
"""

from __future__ import annotations

import functools
import mmap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gpu_notebook.backends import streams
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.backends.interface import NULL_PAGE, Argument, Buffer, Launcher, LaunchShape
from gpu_notebook.backends.opencl import overruns
from gpu_notebook.backends.opencl.build import Build
from gpu_notebook.backends.opencl.function import OpenClFunction, packer, work_sizes
from gpu_notebook.backends.opencl.worker import Fault, Worker
from gpu_notebook.backends.signature import Kind, Parameter, Signature
from gpu_notebook.cpu_runtime.processes import WorkerDied

_ALIGNMENTS = (16, 128)  # That of `float4`, and that of the widest type.
_SMALL_BYTES = 1 << 20  # Up to here, a second set of copies costs less than a second message.


class _Array(NamedTuple):
    """One buffer, however many parameters it was passed for."""

    buffer: Buffer
    parameter: Parameter  # One that is not `const`, if there is any.


class _Launch(NamedTuple):
    shape: LaunchShape
    arrays: list[_Array]
    arguments: list[tuple[str, Any]]  # As the worker takes them.
    printed: bytearray


class IsolatedFunction(OpenClFunction):
    def __init__(self, program: Build, symbol: str, signature: Signature, worker: Worker) -> None:
        super().__init__(program, symbol, signature)
        self.only_enqueues = False
        self._program, self._symbol, self._worker = program, symbol, worker
        self._alignment = 1  # What a trial's arrays need: 16 after a cast to `float4*`.
        self._packers = [packer(parameter) for parameter in signature.parameters]

    def launcher(self, shape: LaunchShape) -> Launcher:
        launch: Callable[[Sequence[Argument]], Any] = functools.partial(self.time, shape)
        return launch

    def time(self, shape: LaunchShape, arguments: Sequence[Argument]) -> float:
        self.check_sizes(arguments)
        launch = self._prepare(shape, arguments)
        try:
            with self.queue.lock, self.queue.translated():
                return self._launch(launch)
        except Fault as fault:
            raise self._explain(fault, launch, arguments).error() from None
        except WorkerDied as death:
            raise overruns.crash(self.signature.name, str(death)).error() from None
        finally:
            streams.show(launch.printed)

    def _prepare(self, shape: LaunchShape, arguments: Sequence[Any]) -> _Launch:
        launch = _Launch(shape, [], [], bytearray())
        slots: dict[tuple[int, int], int] = {}
        given = zip(self.signature.parameters, self._packers, arguments, strict=True)
        for parameter, pack, value in given:
            if parameter.type.kind is Kind.LOCAL:
                launch.arguments.append(("local", value))
            elif not parameter.is_pointer:
                launch.arguments.append(("bytes", pack(value).hex()))
            elif value is None:
                launch.arguments.append(("slot", None))
            else:
                slot = slots.setdefault((value.address, value.nbytes), len(slots))
                if slot == len(launch.arrays):
                    launch.arrays.append(_Array(value, parameter))
                elif not parameter.is_const:
                    launch.arrays[slot] = _Array(value, parameter)
                launch.arguments.append(("slot", slot))
        return launch

    def _launch(self, launch: _Launch) -> float:
        """A crash that names no array may only mean that a trial's arrays were misaligned."""
        alignment = self._alignment
        spare = [-array.buffer.nbytes % mmap.PAGESIZE for array in launch.arrays]
        while True:
            starts = [n - n % alignment for n in spare] if self._program.has_trials else []
            try:
                seconds = self._try_and_run(launch, starts)
            except (Fault, WorkerDied) as failure:
                is_named = isinstance(failure, Fault) and _array_at(failure, launch)
                wider = [size for size in _ALIGNMENTS if any(start % size for start in starts)]
                if is_named or not wider:
                    raise
                launch.printed.clear()
                alignment = wider[0]
            else:
                self._alignment = alignment  # Only now is it known to have been the cause.
                self._worker.trim()
                return seconds

    def _try_and_run(self, launch: _Launch, trial: list[int]) -> float:
        real = [0] * len(launch.arrays)
        if not any(trial):
            return self._run(launch, [real])
        nbytes = sum(array.buffer.nbytes for array in launch.arrays)
        if nbytes <= _SMALL_BYTES and not self._program.prints:
            return self._run(launch, [trial, real])
        self._run(launch, [trial])
        launch.printed.clear()
        return self._run(launch, [real])

    def _run(self, launch: _Launch, runs: Sequence[list[int]]) -> float:
        """In one message, each with slots of its own. Gives the seconds of the last.

        A run says how many bytes into its slot each array lies. The real one has only zeros.
        """
        arrays, count = launch.arrays, len(launch.arrays)
        slots = self._worker.slots([array.buffer.nbytes for array in arrays] * len(runs))
        starts = [start for run in runs for start in run]
        copies, places, canaries = [], [], {}
        for number, (slot, start) in enumerate(zip(slots, starts, strict=True)):
            buffer, parameter = arrays[number % count]
            copies.append(slot[start : start + buffer.nbytes])
            places.append((start, buffer.nbytes, not parameter.is_const))
            if (end := start + buffer.nbytes) < slot.size:
                canaries[number] = overruns.canary(parameter.type, slot.size - end)
                slot.data[end:] = canaries[number]
        self.queue.read(zip([array.buffer for array in arrays], copies, strict=False))
        for first, second in zip(copies, copies[count:], strict=False):
            second[:] = first
        by_run = [places[n * count : (n + 1) * count] for n in range(len(runs))]
        request = self._symbol, work_sizes(launch.shape), by_run, launch.arguments
        try:
            seconds = self._worker.run(self._program, request, launch.printed)
        except Fault as fault:
            if fault.slot is not None and fault.slot < len(slots):
                fault.slot %= count
            raise
        for number, canary in canaries.items():
            if (found := slots[number][-len(canary) :].tobytes()) != canary:
                changed = next(n for n, byte in enumerate(canary) if found[n] != byte)
                raise Fault(number % count, copies[number].size + changed, is_write=True)
        if not any(runs[-1]):
            results = zip(arrays, copies[-count:], strict=True)
            self.queue.write(
                (buffer, copy) for (buffer, parameter), copy in results if not parameter.is_const
            )
        return seconds

    def _explain(self, fault: Fault, launch: _Launch, arguments: Sequence[Argument]) -> FaultReport:
        name = self.signature.name
        if array := _array_at(fault, launch):
            place = array.parameter, array.buffer.nbytes, fault.offset
            return overruns.out_of_bounds(name, launch.shape, *place, fault.is_write)
        given = zip(self.signature.parameters, arguments, strict=True)
        nulls = [parameter for parameter, value in given if value is None]
        if nulls and fault.slot is None and not NULL_PAGE <= fault.offset < 2**64 - NULL_PAGE:
            return overruns.null_pointer(name, nulls)
        return overruns.crash(name, "a bad address")


def _array_at(fault: Fault, launch: _Launch) -> _Array | None:
    """The array that a fault missed. Inside one that may be written, it was only misaligned."""
    if fault.slot is None or fault.slot >= len(launch.arrays):
        return None
    array = launch.arrays[fault.slot]
    is_inside = 0 <= fault.offset < array.buffer.nbytes
    return None if is_inside and not array.parameter.is_const else array
