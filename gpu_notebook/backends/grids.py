"""Generated kernels on any device that compiles CUDA C++, and what `portable.py` shares of that.

`cuda` adds cuBLAS and graphs to them, and the tests run them on `cpu` as well.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Sequence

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
from gpu_notebook.codegen import ir, pipeline
from gpu_notebook.codegen.dialects import CUDA, Dialect
from gpu_notebook.codegen.passes import chaining
from gpu_notebook.codegen.passes.teams import THREADS
from gpu_notebook.codegen.pipeline import ENTRY, Code, Printed
from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.support import dtypes
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.toolchain.source import Source

Run = Callable[[Sequence[Buffer]], None]


_BLOCKS_TO_FILL = 128  # About as many as a large GPU has multiprocessors.
_WIDEST_LOAD = 16  # Bytes.
MAX_FUNCTIONS = 2048


def tuning(has_blas: bool, max_buffers: float = math.inf) -> Tuning:
    """Shorter parts of a reduction fill more blocks, but leave more for a second kernel."""
    return Tuning(
        longest_row=8192,
        longest_column=128,
        min_matmul_work=1 << 17,
        fuses_matmuls=False,
        has_blas=has_blas,
        has_tiles=True,
        max_buffers=max_buffers,
    )


def signature(name: str, buffers: Sequence[str], struct_bytes: int = 0) -> Signature:
    """Of a generated function, which may take a struct of numbers after its buffers."""
    types = [ValueType(d.itemsize, d.itemsize, d) for d in map(np.dtype, buffers)]
    parameters = [Parameter(f"b{n}", "", type, True) for n, type in enumerate(types)]
    if struct_bytes:
        parameters.append(Parameter("n", "", ValueType(struct_bytes, 8, None, Kind.STRUCT)))
    return Signature(name, tuple(parameters))


def unit(dialect: Dialect, codes: Iterable[Code]) -> str:
    """Functions are printed under one name, so that equal ones have equal texts."""
    texts = [code.text.replace(f" {ENTRY}", f" {ENTRY}{n}") for n, code in enumerate(codes)]
    return dialect.unit(texts)


def build(device: Device, *codes: Code) -> list[Function]:
    """In one program, since each build has a large fixed cost."""
    names = {f"{ENTRY}{n}": code for n, code in enumerate(codes)}
    signatures = {name: signature(name, x.pointers, x.struct_bytes) for name, x in names.items()}
    source = Source(unit(device.dialect, codes), options=device.dialect.options)
    functions = device.build(source).functions(signatures)
    return [functions[name] for name in names]


_build_once = functools.lru_cache(MAX_FUNCTIONS)(build)


def shape_of(device: Device, blocks: int) -> LaunchShape:
    rows = 1 if device.dialect.has_exact_grid else ceil_divide(blocks, device.limits.grid[0])
    return LaunchShape((ceil_divide(blocks, rows), rows, 1), (THREADS, 1, 1), 0)


def source(kernels: Sequence[ir.Kernel | None]) -> str:
    """For people. Each tiled matmul is in fact compiled on its own."""
    chains = [chain for _, chain in chaining.chains(kernels) if chain]
    chains += [(k,) for k in kernels if k and k.matmul and k.matmul.is_tiled]
    return unit(CUDA, [_print(chain).code for chain in dict.fromkeys(chains)])


def kernel_source(kernel: ir.Kernel, number: int = 0) -> str:
    """Without the library. It is empty for a call of cuBLAS."""
    is_blas = kernel.matmul and not kernel.matmul.is_tiled
    return "" if is_blas else _print([kernel]).code.text


def _print(chain: Sequence[ir.Kernel], lifts: bool = False) -> Printed:
    return pipeline.print_kernels(CUDA, chain, lifts, _BLOCKS_TO_FILL)


class GridReplay(LaunchReplay):
    def __init__(self, device: Device, calls: Sequence[Call | UserLaunch]) -> None:
        kernels = [_fitted(*call) if isinstance(call, Call) else None for call in calls]
        chains = chaining.chains(kernels)
        printed = {chain: _print(chain) for chain in dict.fromkeys(x for _, x in chains if x)}
        built = build(device, *(each.code for each in printed.values())) if printed else []
        functions = dict(zip(printed, built, strict=True))
        launches: list[tuple[range, Callable[[], object]]] = []
        for numbers, chain in chains:
            call = calls[numbers[0]]
            if isinstance(call, UserLaunch):
                launch = call.function.bound(call.shape, call.arguments)
            elif chain:
                made = [calls[number] for number in numbers]
                buffers = [b for one in made if isinstance(one, Call) for b in one.buffers]
                run = functions[chain].launcher(shape_of(device, printed[chain].blocks))
                launch = functools.partial(run, buffers)
            else:
                launch = functools.partial(self._multiplier(device, call.kernel), call.buffers)
            launches.append((numbers, launch))
        super().__init__(device, calls, launches)

    def _multiplier(self, device: Device, kernel: ir.Kernel) -> Run:
        return _compile_alone(device, kernel, lifts=False)


def launcher(device: Device, kernel: ir.Kernel) -> Run:
    """Runs one kernel, with code that serves other sizes too."""
    alignments = _alignments(kernel)

    @pipeline.cached
    def compiled(is_aligned: bool) -> Run:
        fitted = dataclasses.replace(kernel, is_aligned=is_aligned)
        return _compile_alone(device, fitted, lifts=True)

    return lambda buffers: compiled(_are_aligned(buffers, alignments))(buffers)


def _alignments(kernel: ir.Kernel) -> list[int]:
    """What the loads of vectors need."""
    return [min(ir.LANES * dtypes.of(dtype).size, _WIDEST_LOAD) for dtype in kernel.buffers]


def _are_aligned(buffers: Sequence[Buffer], alignments: Sequence[int]) -> bool:
    """A `__device__` variable may be aligned to no more than one of its elements."""
    return not any(buffer.address % n for buffer, n in zip(buffers, alignments, strict=True))


def _fitted(kernel: ir.Kernel, buffers: Sequence[Buffer]) -> ir.Kernel:
    is_aligned = _are_aligned(buffers, _alignments(kernel))
    return kernel if is_aligned else dataclasses.replace(kernel, is_aligned=False)


def _compile_alone(device: Device, kernel: ir.Kernel, lifts: bool) -> Run:
    code, numbers, blocks = _print([kernel], lifts)
    (function,) = _build_once(device, code)
    launch, struct = function.launcher(shape_of(device, blocks)), Struct(numbers)
    return (lambda buffers: launch([*buffers, struct])) if numbers else launch
