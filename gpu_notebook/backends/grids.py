"""Generated kernels on any device that compiles CUDA C++.

The `cuda` device adds cuBLAS and graphs to this. The tests run it on `cpu` as well.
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
    Launcher,
    LaunchShape,
    Program,
    Struct,
    UserLaunch,
)
from gpu_notebook.backends.signature import Kind, Parameter, Signature, ValueType
from gpu_notebook.backends.stepping import LaunchReplay
from gpu_notebook.codegen import ir, pipeline
from gpu_notebook.codegen.dialects import CUDA
from gpu_notebook.codegen.dialects.cuda import OPTIONS
from gpu_notebook.codegen.passes import chaining
from gpu_notebook.codegen.passes.chaining import Chain
from gpu_notebook.codegen.passes.teams import THREADS
from gpu_notebook.codegen.pipeline import ENTRY
from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.support import dtypes
from gpu_notebook.toolchain.source import Source

Run = Callable[[Sequence[Buffer]], None]

_BLOCKS_TO_FILL = 128  # About as many as a large GPU has multiprocessors.
_WIDEST_LOAD = 16  # Bytes.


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


def source(kernels: Sequence[ir.Kernel | None]) -> str:
    """For people. Each tiled matmul is in fact compiled on its own."""
    chains = _distinct(chain for _, chain in chaining.chains(kernels))
    chains += _distinct((k,) for k in kernels if k and k.matmul and k.matmul.is_tiled)
    return CUDA.unit([_print(f"kernel{n}", chain).text for n, chain in enumerate(chains)])


def kernel_source(kernel: ir.Kernel, number: int = 0) -> str:
    """Without the library. It is empty for a call of cuBLAS."""
    is_blas = kernel.matmul and not kernel.matmul.is_tiled
    return "" if is_blas else _print(f"kernel{number}", (kernel,)).text


def _distinct(chains: Iterable[Chain]) -> list[Chain]:
    return [chain for chain in dict.fromkeys(chains) if chain]


def _print(name: str, chain: Chain, lifts: bool = False) -> pipeline.Printed:
    return pipeline.print_kernels(CUDA, name, chain, lifts, _BLOCKS_TO_FILL)


class GridReplay(LaunchReplay):
    def __init__(self, device: Device, calls: Sequence[Call | UserLaunch]) -> None:
        kernels = [_fitted(*call) if isinstance(call, Call) else None for call in calls]
        chains = list(chaining.chains(kernels))
        launchers = _compile_together(device, _distinct(chain for _, chain in chains))
        launches: list[tuple[range, Callable[[], object]]] = []
        for numbers, chain in chains:
            call = calls[numbers[0]]
            if isinstance(call, UserLaunch):
                launch = call.function.bound(call.shape, call.arguments)
            elif chain:
                made = [calls[number] for number in numbers]
                buffers = [b for one in made if isinstance(one, Call) for b in one.buffers]
                launch = functools.partial(launchers[chain], buffers)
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


def _compile_together(device: Device, chains: Sequence[Chain]) -> dict[Chain, Run]:
    if not chains:
        return {}
    named = {f"kernel{number}": chain for number, chain in enumerate(chains)}
    printed = {name: _print(name, chain) for name, chain in named.items()}
    signatures = {
        name: signature(name, [dtype for kernel in chain for dtype in kernel.buffers])
        for name, chain in named.items()
    }
    functions = _build(device, [each.text for each in printed.values()]).functions(signatures)
    return {chain: _launcher(functions[name], printed[name]) for name, chain in named.items()}


def _compile_alone(device: Device, kernel: ir.Kernel, lifts: bool) -> Run:
    printed = _print(ENTRY, (kernel,), lifts)
    function = _function_of(device, printed.text, kernel.buffers, len(printed.numbers))
    launch, numbers = _launcher(function, printed), Struct(printed.numbers)
    return (lambda buffers: launch([*buffers, numbers])) if printed.numbers else launch


@functools.lru_cache(maxsize=2048)
def _function_of(device: Device, text: str, buffers: tuple[str, ...], nbytes: int) -> Function:
    return _build(device, [text]).functions({ENTRY: signature(ENTRY, buffers, nbytes)})[ENTRY]


def _build(device: Device, functions: Sequence[str]) -> Program:
    return device.build(Source(CUDA.unit(functions), options=OPTIONS))


def signature(name: str, buffers: Sequence[str], struct_bytes: int = 0) -> Signature:
    """Of a generated function, which may take a struct of numbers after its buffers."""
    types = [ValueType(d.itemsize, d.itemsize, d) for d in map(np.dtype, buffers)]
    parameters = [Parameter(f"b{n}", "", type, True) for n, type in enumerate(types)]
    if struct_bytes:
        parameters.append(Parameter("n", "", ValueType(struct_bytes, 8, None, Kind.STRUCT)))
    return Signature(name, tuple(parameters))


def _launcher(function: Function, printed: pipeline.Printed) -> Launcher:
    return function.launcher(LaunchShape((printed.blocks, 1, 1), (THREADS, 1, 1), 0))
