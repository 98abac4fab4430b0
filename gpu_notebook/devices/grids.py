"""Generated kernels on any device that compiles CUDA C++.

The `cuda` device adds cuBLAS and graphs to this. The tests run it on `cpu` as well.
"""

from __future__ import annotations

import dataclasses
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpu_notebook.codegen import cuda, ir
from gpu_notebook.devices.interface import (
    Buffer,
    Call,
    Device,
    Function,
    LaunchShape,
    Log,
    Replay,
    Struct,
    UserLaunch,
)
from gpu_notebook.devices.signature import Kind, Parameter, Signature, ValueType
from gpu_notebook.devices.stepping import run_steps
from gpu_notebook.toolchain.source import Source

TUNING = ir.Tuning(
    longest_row=8192, longest_column=128, least_product=1 << 17, fuses_products=False
)

_MOST_CHAINED = 32
_MOST_CHAINED_BUFFERS = 400  # A launch takes 4 KB of parameters.


class _Entry(NamedTuple):
    """A `__global__` function. Its buffers are those of its kernels, one after another."""

    name: str
    kernels: tuple[ir.Kernel, ...]

    @property
    def buffers(self) -> list[str]:
        return [dtype for kernel in self.kernels for dtype in kernel.buffers]

    @property
    def blocks(self) -> int:
        return cuda.geometry(self.kernels[0]).blocks if len(self.kernels) == 1 else 1


def source(kernels: Sequence[ir.Kernel | None]) -> str:
    entries = list(dict.fromkeys(entry for _, entry in _launches(kernels) if entry))
    distinct = dict.fromkeys(kernel for entry in entries for kernel in entry.kernels)
    names = {kernel: f"kernel{number}" for number, kernel in enumerate(distinct)}
    texts = [cuda.function(name, kernel) for kernel, name in names.items()]
    for entry in entries:
        calls, first = [], 0
        for kernel in entry.kernels:
            numbers = range(first, first := first + len(kernel.buffers))
            calls.append((names[kernel], cuda.geometry(kernel).blocks, numbers))
        texts.append(cuda.entry(entry.name, entry.buffers, calls))
    return "\n".join([cuda.prelude(), *texts])


def _launches(kernels: Sequence[ir.Kernel | None]) -> Iterator[tuple[range, _Entry | None]]:
    """The calls that each launch makes. Small kernels in a row share one, which saves its cost."""
    entries: dict[tuple[ir.Kernel, ...], _Entry] = {}
    start = 0
    while start < len(kernels):
        first = kernels[start]
        if first is None or first.product:
            yield range(start, start := start + 1), None
            continue
        chain = _chain(kernels[start : start + _MOST_CHAINED]) or (first,)
        entry = entries.setdefault(chain, _Entry(f"launch{len(entries)}", chain))
        yield range(start, start := start + len(chain)), entry


def _chain(kernels: Sequence[ir.Kernel | None]) -> tuple[ir.Kernel, ...]:
    chain, buffers = [], 0
    for kernel in kernels:
        if kernel is None or kernel.product or not cuda.is_small(kernel):
            break
        if (buffers := buffers + len(kernel.buffers)) > _MOST_CHAINED_BUFFERS:
            break
        chain.append(kernel)
    return tuple(chain)


class GridReplay(Replay):
    def __init__(self, device: Device, calls: Sequence[Call | UserLaunch]) -> None:
        self._device = device
        kernels = [_fitted(*call) if isinstance(call, Call) else None for call in calls]
        launches = list(_launches(kernels))
        signatures = {e.name: _signature(e.name, e.buffers) for _, e in launches if e}
        functions = _compile(device, source(kernels), signatures) if signatures else {}
        self._launches: list[tuple[range, Callable[[], object]]] = []
        for numbers, entry in launches:
            call = calls[numbers[0]]
            if isinstance(call, UserLaunch):
                launch = functools.partial(call.function.launcher(call.shape), call.arguments)
            elif entry is None:
                launch = functools.partial(self._multiplier(call.kernel), call.buffers)
            else:
                made = [calls[number] for number in numbers]
                buffers = [b for one in made if isinstance(one, Call) for b in one.buffers]
                launch = functools.partial(_launcher(functions[entry.name], entry.blocks), buffers)
            self._launches.append((numbers, launch))
        self._stretches = [launch for _, launch in self._launches]
        self.step = self._step_by_stretches

    def run(self, steps: int, logs: Sequence[Log]) -> None:
        run_steps(self._device, self.step, steps, logs, guards_interrupts=len(self._stretches) > 1)

    def times(self) -> list[tuple[range, float]]:
        return [(numbers, self._time(launch)) for numbers, launch in self._launches]

    def _step_by_stretches(self) -> None:
        for stretch in self._stretches:
            stretch()

    def _multiplier(self, kernel: ir.Kernel) -> Callable[[Sequence[Buffer]], None]:
        return self._device.launcher(kernel)

    def _time(self, launch: Callable[[], object]) -> float:
        start = time.perf_counter()
        launch()
        return time.perf_counter() - start


def launcher(device: Device, kernel: ir.Kernel) -> Callable[[Sequence[Buffer]], None]:
    """Runs one kernel, with code that serves other sizes too."""

    @functools.cache
    def prepared(is_aligned: bool) -> tuple[Callable[[Sequence[Buffer | Struct]], None], Struct]:
        fitted = dataclasses.replace(kernel, is_aligned=is_aligned)
        text, numbers = cuda.for_any_size(fitted)
        function = _function_for_any_size(device, text, kernel.buffers, len(numbers))
        return _launcher(function, cuda.geometry(fitted).blocks), Struct(numbers)

    def run(buffers: Sequence[Buffer]) -> None:
        launch, numbers = prepared(_fitted(kernel, buffers).is_aligned)
        launch([*buffers, numbers])

    return run


def _fitted(kernel: ir.Kernel, buffers: Sequence[Buffer]) -> ir.Kernel:
    """A `__device__` variable may be aligned to no more than one of its elements."""
    for dtype, buffer in zip(kernel.buffers, buffers, strict=True):
        if buffer.address % (16 if dtype.endswith(("32", "64")) else 4):
            return dataclasses.replace(kernel, is_aligned=False)
    return kernel


@functools.lru_cache(maxsize=2048)
def _function_for_any_size(
    device: Device, text: str, buffers: tuple[str, ...], nbytes: int
) -> Function:
    numbers = Parameter("n", "Numbers", ValueType(nbytes, 8, None, Kind.STRUCT))
    signature = Signature("run", (*_signature("run", buffers).parameters, numbers))
    return _compile(device, f"{cuda.prelude()}\n{text}", {"run": signature})["run"]


def _compile(device: Device, text: str, signatures: dict[str, Signature]) -> dict[str, Function]:
    return device.build(Source(text, options=cuda.OPTIONS)).functions(signatures)


def _signature(name: str, buffers: Sequence[str]) -> Signature:
    types = [ValueType(d.itemsize, d.itemsize, d) for d in map(np.dtype, buffers)]
    return Signature(name, tuple(Parameter(f"b{n}", "", t, True) for n, t in enumerate(types)))


def _launcher(function: Function, blocks: int) -> Callable[[Sequence[Buffer | Struct]], None]:
    return function.launcher(LaunchShape((blocks, 1, 1), (cuda.THREADS, 1, 1), 0))
