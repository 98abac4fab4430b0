"""Generated kernels on any device that compiles CUDA C++.

The `cuda` device adds cuBLAS and graphs to this. The tests run it on `cpu` as well.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpu_notebook.backends.interface import (
    Buffer,
    Call,
    Device,
    Function,
    LaunchShape,
    Struct,
    UserLaunch,
)
from gpu_notebook.backends.signature import Kind, Parameter, Signature, ValueType
from gpu_notebook.backends.stepping import LaunchReplay
from gpu_notebook.codegen import cuda, ir, teams, tiles
from gpu_notebook.codegen.shells.base import ENTRY, Printed
from gpu_notebook.codegen.shells.c import CudaShell
from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.toolchain.source import Source

_MAX_CHAINED = 32
_MAX_CHAINED_BUFFERS = 400  # A launch takes 4 KB of parameters.
_BLOCKS_TO_FILL = 128


def tuning(has_blas: bool, max_buffers: float = math.inf) -> Tuning:
    return Tuning(
        longest_row=8192,
        longest_column=128,
        min_matmul_work=1 << 17,
        fuses_matmuls=False,
        has_blas=has_blas,
        has_tiles=True,
        max_buffers=max_buffers,
    )


class _Entry(NamedTuple):
    """A `__global__` function. Its buffers are those of its kernels, one after another."""

    name: str
    kernels: tuple[ir.Kernel, ...]

    @property
    def buffers(self) -> list[str]:
        return [dtype for kernel in self.kernels for dtype in kernel.buffers]

    @property
    def blocks(self) -> int:
        return teams.geometry(self.kernels[0]).blocks if len(self.kernels) == 1 else 1


def source(kernels: Sequence[ir.Kernel | None]) -> str:
    """Each tiled product is compiled on its own."""
    products = dict.fromkeys(k for k in kernels if k and k.matmul and k.matmul.is_tiled)
    return "\n".join([_entries(kernels), *(_tiles(kernel, False).text for kernel in products)])


def kernel_source(kernel: ir.Kernel, number: int = 0) -> str:
    text = source([kernel]).removeprefix(source([]))
    return text.replace("kernel0", f"kernel{number}").replace("launch0", f"launch{number}")


def _entries(kernels: Sequence[ir.Kernel | None]) -> str:
    entries = list(dict.fromkeys(entry for _, entry in _launches(kernels) if entry))
    distinct = dict.fromkeys(kernel for entry in entries for kernel in entry.kernels)
    names = {kernel: f"kernel{number}" for number, kernel in enumerate(distinct)}
    texts = [cuda.function(name, kernel) for kernel, name in names.items()]
    for entry in entries:
        calls, first = [], 0
        for kernel in entry.kernels:
            numbers = range(first, first := first + len(kernel.buffers))
            calls.append((names[kernel], teams.geometry(kernel).blocks, numbers))
        texts.append(cuda.entry(entry.name, entry.buffers, calls))
    return "\n".join([cuda.prelude(), *texts])


def _launches(kernels: Sequence[ir.Kernel | None]) -> Iterator[tuple[range, _Entry | None]]:
    """The calls that each launch makes. Small kernels in a row share one, which saves its cost."""
    entries: dict[tuple[ir.Kernel, ...], _Entry] = {}
    start = 0
    while start < len(kernels):
        first = kernels[start]
        if first is None or first.matmul:
            yield range(start, start := start + 1), None
            continue
        chain = _chain(kernels[start : start + _MAX_CHAINED]) or (first,)
        entry = entries.setdefault(chain, _Entry(f"launch{len(entries)}", chain))
        yield range(start, start := start + len(chain)), entry


def _chain(kernels: Sequence[ir.Kernel | None]) -> tuple[ir.Kernel, ...]:
    chain, buffers = [], 0
    for kernel in kernels:
        if kernel is None or kernel.matmul or not teams.is_small(kernel):
            break
        if (buffers := buffers + len(kernel.buffers)) > _MAX_CHAINED_BUFFERS:
            break
        chain.append(kernel)
    return tuple(chain)


class GridReplay(LaunchReplay):
    def __init__(self, device: Device, calls: Sequence[Call | UserLaunch]) -> None:
        kernels = [_fitted(*call) if isinstance(call, Call) else None for call in calls]
        entries = list(_launches(kernels))
        signatures = {e.name: signature(e.name, e.buffers) for _, e in entries if e}
        functions = _compile(device, _entries(kernels), signatures) if signatures else {}
        launches: list[tuple[range, Callable[[], object]]] = []
        for numbers, entry in entries:
            call = calls[numbers[0]]
            if isinstance(call, UserLaunch):
                launch = call.function.bound(call.shape, call.arguments)
            elif entry is None:
                launch = functools.partial(self._multiplier(device, call.kernel), call.buffers)
            else:
                made = [calls[number] for number in numbers]
                buffers = [b for one in made if isinstance(one, Call) for b in one.buffers]
                launch = functools.partial(_launcher(functions[entry.name], entry.blocks), buffers)
            launches.append((numbers, launch))
        super().__init__(device, calls, launches)

    def _multiplier(self, device: Device, kernel: ir.Kernel) -> Callable[[Sequence[Buffer]], None]:
        return _tiled_launcher(device, kernel, lifts=False)


def launcher(device: Device, kernel: ir.Kernel) -> Callable[[Sequence[Buffer]], None]:
    """Runs one kernel, with code that serves other sizes too."""
    if kernel.matmul:
        return _tiled_launcher(device, kernel, lifts=True)

    @functools.cache
    def prepared(is_aligned: bool) -> tuple[Callable[[Sequence[Buffer | Struct]], None], Struct]:
        fitted = dataclasses.replace(kernel, is_aligned=is_aligned)
        text, numbers = cuda.for_any_size(fitted)
        function = _function_of(device, text, kernel.buffers, len(numbers))
        return _launcher(function, teams.geometry(fitted).blocks), Struct(numbers)

    def run(buffers: Sequence[Buffer]) -> None:
        launch, numbers = prepared(_fitted(kernel, buffers).is_aligned)
        launch([*buffers, numbers])

    return run


def _tiles(kernel: ir.Kernel, lifts: bool) -> Printed:
    shell = CudaShell(kernel, range(len(kernel.buffers)), lifts)
    return tiles.print_product(shell, _BLOCKS_TO_FILL)


def _tiled_launcher(
    device: Device, kernel: ir.Kernel, lifts: bool
) -> Callable[[Sequence[Buffer]], None]:
    text, numbers, blocks = _tiles(kernel, lifts)
    struct = Struct(bytes(8 * len(kernel.buffers)) + numbers)
    launch = _launcher(_function_of(device, text, kernel.buffers, len(struct.data)), blocks)
    return lambda buffers: launch([*buffers, struct])


def _fitted(kernel: ir.Kernel, buffers: Sequence[Buffer]) -> ir.Kernel:
    """A `__device__` variable may be aligned to no more than one of its elements."""
    for dtype, buffer in zip(kernel.buffers, buffers, strict=True):
        if buffer.address % (16 if dtype.endswith(("32", "64")) else 4):
            return dataclasses.replace(kernel, is_aligned=False)
    return kernel


@functools.lru_cache(maxsize=2048)
def _function_of(device: Device, text: str, buffers: tuple[str, ...], nbytes: int) -> Function:
    signatures = {ENTRY: signature(ENTRY, buffers, nbytes)}
    return _compile(device, f"{cuda.prelude()}\n{text}", signatures)[ENTRY]


def _compile(device: Device, text: str, signatures: dict[str, Signature]) -> dict[str, Function]:
    return device.build(Source(text, options=cuda.OPTIONS)).functions(signatures)


def signature(name: str, buffers: Sequence[str], struct_bytes: int = 0) -> Signature:
    """Of a generated entry, which may take a struct of numbers after its buffers."""
    types = [ValueType(d.itemsize, d.itemsize, d) for d in map(np.dtype, buffers)]
    pointers = (Parameter(f"b{n}", "", type, True) for n, type in enumerate(types))
    numbers = Parameter("n", "", ValueType(struct_bytes, 8, None, Kind.STRUCT))
    return Signature(name, (*pointers, *[numbers] * bool(struct_bytes)))


def _launcher(function: Function, blocks: int) -> Callable[[Sequence[Buffer | Struct]], None]:
    return function.launcher(LaunchShape((blocks, 1, 1), (teams.THREADS, 1, 1), 0))
