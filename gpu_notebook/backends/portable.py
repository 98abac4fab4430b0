"""Tapes on the devices that run OpenCL C or WGSL, where each kernel is a launch of its own."""

from __future__ import annotations

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gpu_notebook.backends import grids
from gpu_notebook.backends.adapters import Adapter
from gpu_notebook.backends.interface import (
    Buffer,
    Call,
    Device,
    Function,
    Program,
    Replay,
    Struct,
    UserLaunch,
)
from gpu_notebook.backends.stepping import LaunchReplay
from gpu_notebook.codegen import ir, pipeline
from gpu_notebook.codegen.passes.teams import THREADS
from gpu_notebook.codegen.pipeline import Code, Printed
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.locks import new_lock

MAX_BUFFERS = 28  # Metal has 31 for all purposes, and wgpu takes some.
_MAX_PARAMETER_BYTES = 1024  # That OpenCL promises.
_POINTER_BYTES = 8
_POSITION_WORK = 256  # Work counts the multiplications of a matmul.
_MIN_FIXED_WORK = 1 << 26  # A smaller kernel is better shared than compiled for its sizes.
_MAX_SUBMITTED_WORK = 1 << 32  # 40 ms at 100 billion a second. Metal allows a few hundred.


class Bound(NamedTuple):
    """A kernel's buffers as the device takes them."""

    memories: Sequence[Buffer]
    bindings: tuple[int, ...]  # The memory of each buffer,
    starts: Sequence[int]  # and the byte at which it starts there.


class PortableProgram(Program):
    """It has no PTX and no variables."""

    def __init__(self, device_name: str) -> None:
        self._device_name = device_name
        self.warnings, self.kernels, self.symbols, self.variables = [], [], {}, []

    def ptx(self) -> NoReturn:
        raise DeviceError(f"PTX is only for cuda and cpu; for {self._device_name}, show the source")

    def variable(self, symbol: str) -> NoReturn:
        raise KeyError(symbol)

    initial_value = variable


class PortableDevice(Device):
    shares_programs: bool  # Whether one source may hold several entries.

    def __init__(self, name: str, adapter: Adapter, max_buffers: int) -> None:
        self.name, self.adapter = name, adapter
        self.tuning = grids.tuning(has_blas=False, max_buffers=min(max_buffers, MAX_BUFFERS))
        # Rough counts of compute units, which WebGPU does not tell.
        self._blocks_to_fill = 96 if adapter.kind == "discrete" else 32
        self._work = self._unstarted_work = 0
        # Work that may be queued: more keeps the device busier, but delays an interrupt.
        self._max_work = 1 << (31 if adapter.kind == "software" else 35)
        self._functions: dict[Code, Function] = {}
        self._compiling = new_lock()

    @abstractmethod
    def bind(self, buffers: Sequence[Buffer]) -> Bound: ...

    def view(self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        raise BufferError(f"memory on {self.name} cannot be shared; `.numpy()` gives a copy")

    def source(self, kernels: Sequence[ir.Kernel | None]) -> str:
        return grids.unit(self.dialect, dict.fromkeys(map(self._unbound, filter(None, kernels))))

    def kernel_source(self, kernel: ir.Kernel, number: int = 0) -> str:
        return self._unbound(kernel).text

    def replay(self, calls: Sequence[Call | UserLaunch], tf32: bool) -> Replay:
        prepared, steps, print_once = [], [], functools.cache(self._print)
        for kernel, buffers in (call for call in calls if isinstance(call, Call)):
            bound = self.bind(buffers)
            prepared.append((print_once(kernel, bound.bindings, _is_small(kernel)), bound))
        launches = iter(self._launches(prepared))
        batches = _batches([_work(c.kernel) if isinstance(c, Call) else 0 for c in calls])
        for number, call in enumerate(calls):
            function, shape, arguments = call if isinstance(call, UserLaunch) else next(launches)
            launch = function.bound(shape, arguments)
            if number in batches:
                launch = functools.partial(self._paced, batches[number], launch)
            steps.append((range(number, number + 1), launch))
        return LaunchReplay(self, calls, steps)

    def launcher(self, kernel: ir.Kernel) -> grids.Run:
        printed = pipeline.cached(functools.partial(self._print, kernel, lifts=True))
        work = _work(kernel)

        def run(buffers: Sequence[Buffer]) -> None:
            bound = self.bind(buffers)
            ((function, shape, arguments),) = self._launches([(printed(bound.bindings), bound)])
            self._pace(work)
            function.launcher(shape)(arguments)

        return run

    def _pace(self, work: int) -> None:
        """Queued work outlasts an interrupt, and a driver may time a submission as a whole."""
        if self._work > self._max_work:
            self.synchronize()
            self._work = self._unstarted_work = 0
        elif self._unstarted_work + work > _MAX_SUBMITTED_WORK:
            self.start()
            self._unstarted_work = 0
        self._work += work
        self._unstarted_work += work

    def _paced(self, work: int, launch: Callable[[], None]) -> None:
        self._pace(work)
        launch()

    def _unbound(self, kernel: ir.Kernel) -> Code:
        """As if no two of its buffers shared a memory."""
        return self._print(kernel, tuple(range(len(kernel.buffers))), _is_small(kernel)).code

    def _print(self, kernel: ir.Kernel, bindings: tuple[int, ...], lifts: bool) -> Printed:
        aliases = {n: bindings.index(binding) for n, binding in enumerate(bindings)}
        fill = self._blocks_to_fill
        printed = pipeline.print_kernels(self.dialect, [kernel], lifts, fill, aliases)
        nbytes = printed.code.struct_bytes + _POINTER_BYTES * len(bindings)
        return self._print(kernel, bindings, False) if nbytes > _MAX_PARAMETER_BYTES else printed

    def _launches(self, prepared: Sequence[tuple[Printed, Bound]]) -> list[UserLaunch]:
        launches = []
        with self._compiling:
            if len(self._functions) > grids.MAX_FUNCTIONS:
                self._functions.clear()
            if new := [each.code for each, _ in prepared if each.code not in self._functions]:
                self._compile(list(dict.fromkeys(new)))
            for (code, numbers, blocks), bound in prepared:
                struct = Struct(np.array(bound.starts, "u8").tobytes() + numbers)
                function, shape = self._functions[code], grids.shape_of(self, blocks)
                launches.append(UserLaunch(function, shape, [*bound.memories, struct]))
        return launches

    def _compile(self, codes: list[Code]) -> None:
        for group in [codes] if self.shares_programs else [[code] for code in codes]:
            functions = grids.build(self, *group)
            limit = min(function.max_threads for function in functions)
            if limit < THREADS:
                raise DeviceError(
                    f"tensors need groups of {THREADS} threads, and {self.name} allows only {limit}"
                )
            self._functions.update(zip(group, functions, strict=True))


def _work(kernel: ir.Kernel) -> int:
    if matmul := kernel.matmul:
        return math.prod(kernel.shape) * matmul.depth // matmul.parts
    return math.prod(kernel.shape) // kernel.parts * _POSITION_WORK


def _batches(works: Sequence[int]) -> dict[int, int]:
    """Runs of calls that one submission may hold: the work of each, by its first call."""
    batches, first = {0: 0}, 0
    for number, work in enumerate(works):
        if batches[first] + work > _MAX_SUBMITTED_WORK:
            first = number
        batches[first] = batches.get(first, 0) + work
    return batches


def _is_small(kernel: ir.Kernel) -> bool:
    return _work(kernel) < _MIN_FIXED_WORK
