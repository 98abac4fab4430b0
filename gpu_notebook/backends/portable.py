"""Tapes on the devices that run OpenCL C or WGSL: one launch for each kernel."""

from __future__ import annotations

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gpu_notebook.backends import grids
from gpu_notebook.backends.adapters import Adapter
from gpu_notebook.backends.interface import (
    Buffer,
    Call,
    Device,
    Function,
    LaunchShape,
    Program,
    Replay,
    Struct,
    UserLaunch,
)
from gpu_notebook.backends.signature import Signature
from gpu_notebook.backends.stepping import LaunchReplay
from gpu_notebook.codegen import ir, pipeline
from gpu_notebook.codegen.passes.teams import THREADS
from gpu_notebook.codegen.pipeline import ENTRY, Printed
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.support.locks import new_lock
from gpu_notebook.toolchain.source import Source

MAX_BUFFERS = 28  # Metal has 31 for all purposes, and wgpu takes some.

_MAX_PARAMETER_BYTES = 1024  # That OpenCL promises.
_BYTES_PER_BUFFER = 16  # Its pointer and its start.
_POSITION_WORK = 256  # Work counts the multiplications of a matmul.
_MIN_FIXED_WORK = 1 << 26  # A smaller kernel is better shared than compiled for its sizes.
_MAX_SUBMITTED_WORK = 1 << 32  # 40 ms at 100 billion a second. Metal allows a few hundred.
_MAX_FUNCTIONS = 2048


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
        self._functions: dict[str, Function] = {}
        self._compiling = new_lock()

    @abstractmethod
    def bind(self, buffers: Sequence[Buffer]) -> Bound: ...

    def view(self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        raise BufferError(f"memory on {self.name} cannot be shared; `.numpy()` gives a copy")

    def source(self, kernels: Sequence[ir.Kernel | None]) -> str:
        texts = dict.fromkeys(self.kernel_source(kernel) for kernel in kernels if kernel)
        return self._unit(texts)

    def kernel_source(self, kernel: ir.Kernel, number: int = 0) -> str:
        return self._print(kernel, tuple(range(len(kernel.buffers))), _is_small(kernel)).text

    def replay(self, calls: Sequence[Call | UserLaunch], tf32: bool) -> Replay:
        prepared = {}
        print_once = functools.cache(self._print)
        for number, call in enumerate(calls):
            if isinstance(call, Call):
                bound = self.bind(call.buffers)
                prepared[number] = (
                    print_once(call.kernel, bound.bindings, _is_small(call.kernel)),
                    bound,
                )
        launches = dict(zip(prepared, self._launches(list(prepared.values())), strict=True))
        steps = []
        batches = _batches([_work(c.kernel) if isinstance(c, Call) else 0 for c in calls])
        for number, call in enumerate(calls):
            function, shape, arguments = call if isinstance(call, UserLaunch) else launches[number]
            launch = function.bound(shape, arguments)
            if number in batches:
                launch = functools.partial(self._paced, batches[number], launch)
            steps.append((range(number, number + 1), launch))
        return LaunchReplay(self, calls, steps)

    def launcher(self, kernel: ir.Kernel) -> Callable[[Sequence[Buffer]], None]:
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

    def _print(self, kernel: ir.Kernel, bindings: tuple[int, ...], lifts: bool) -> Printed:
        aliases = {n: bindings.index(binding) for n, binding in enumerate(bindings)}
        printed = pipeline.print_kernels(
            self.dialect, ENTRY, [kernel], lifts, self._blocks_to_fill, aliases
        )
        nbytes = len(printed.numbers) + _BYTES_PER_BUFFER * len(bindings)
        return self._print(kernel, bindings, False) if nbytes > _MAX_PARAMETER_BYTES else printed

    def _unit(self, texts: Iterable[str]) -> str:
        """Functions are printed under one name, so that equal ones have equal texts."""
        return self.dialect.unit(
            [text.replace(f" {ENTRY}", f" {ENTRY}{n}") for n, text in enumerate(texts)]
        )

    def _launches(self, prepared: Sequence[tuple[Printed, Bound]]) -> list[UserLaunch]:
        launches = []
        with self._compiling:
            if len(self._functions) > _MAX_FUNCTIONS:
                self._functions.clear()
            self._compile({p.text: (p, b) for p, b in prepared if p.text not in self._functions})
            for printed, bound in prepared:
                numbers = Struct(np.array(bound.starts, "u8").tobytes() + printed.numbers)
                shape, function = self._shape(printed.blocks), self._functions[printed.text]
                launches.append(UserLaunch(function, shape, [*bound.memories, numbers]))
        return launches

    def _compile(self, new: dict[str, tuple[Printed, Bound]]) -> None:
        """Together where that can be, since each build has a large fixed cost."""
        for group in [list(new)] if self.shares_programs and new else [[text] for text in new]:
            signatures = {
                f"{ENTRY}{n}": _signature(f"{ENTRY}{n}", *new[text]) for n, text in enumerate(group)
            }
            functions = self.build(Source(self._unit(group))).functions(signatures)
            limit = min(function.max_threads for function in functions.values())
            if limit < THREADS:
                raise DeviceError(
                    f"tensors need groups of {THREADS} threads, and {self.name} allows only {limit}"
                )
            self._functions.update(zip(group, functions.values(), strict=True))

    def _shape(self, blocks: int) -> LaunchShape:
        rows = ceil_divide(blocks, self.limits.grid[0])
        return LaunchShape((ceil_divide(blocks, rows), rows, 1), (THREADS, 1, 1), 0)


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


def _signature(name: str, printed: Printed, bound: Bound) -> Signature:
    nbytes = 8 * len(bound.starts) + len(printed.numbers)
    return grids.signature(name, ["uint8"] * len(bound.memories), nbytes)
