"""Generated kernels on the devices that run them as grids of threads.

The functions and `GridReplay` serve any device that compiles CUDA C++: `cuda` adds cuBLAS and
graphs to them, and the tests run them on `cpu` as well. `PortableDevice` is for OpenCL C and WGSL,
where a kernel's buffers must be bound, and each kernel is a launch of its own.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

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
from gpu_notebook.backends.signature import Kind, Parameter, Signature, ValueType
from gpu_notebook.backends.stepping import LaunchReplay
from gpu_notebook.codegen import ir, pipeline
from gpu_notebook.codegen.dialects import CUDA, Dialect
from gpu_notebook.codegen.passes import chaining
from gpu_notebook.codegen.passes.teams import THREADS
from gpu_notebook.codegen.pipeline import ENTRY, Code, Printed
from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.errors import DeviceError
from gpu_notebook.support import dtypes
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.support.locks import new_lock
from gpu_notebook.toolchain.source import Source

Run = Callable[[Sequence[Buffer]], None]

MAX_BUFFERS = 28  # Metal has 31 for all purposes, and wgpu takes some.

_BLOCKS_TO_FILL = 128  # About as many as a large GPU has multiprocessors.
_WIDEST_LOAD = 16  # Bytes.
_MAX_PARAMETER_BYTES = 1024  # That OpenCL promises.
_POINTER_BYTES = 8
_POSITION_WORK = 256  # Work counts the multiplications of a matmul.
_MIN_FIXED_WORK = 1 << 26  # A smaller kernel is better shared than compiled for its sizes.
_MAX_SUBMITTED_WORK = 1 << 32  # 40 ms at 100 billion a second. Metal allows a few hundred.
_MAX_FUNCTIONS = 2048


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


def _unit(dialect: Dialect, codes: Iterable[Code]) -> str:
    """Functions are printed under one name, so that equal ones have equal texts."""
    texts = [code.text.replace(f" {ENTRY}", f" {ENTRY}{n}") for n, code in enumerate(codes)]
    return dialect.unit(texts)


def _build(device: Device, *codes: Code) -> list[Function]:
    """In one program, since each build has a large fixed cost."""
    names = {f"{ENTRY}{n}": code for n, code in enumerate(codes)}
    signatures = {name: signature(name, x.pointers, x.struct_bytes) for name, x in names.items()}
    source = Source(_unit(device.dialect, codes), options=device.dialect.options)
    functions = device.build(source).functions(signatures)
    return [functions[name] for name in names]


_build_once = functools.lru_cache(_MAX_FUNCTIONS)(_build)


def _shape(device: Device, blocks: int) -> LaunchShape:
    rows = 1 if device.dialect.has_exact_grid else ceil_divide(blocks, device.limits.grid[0])
    return LaunchShape((ceil_divide(blocks, rows), rows, 1), (THREADS, 1, 1), 0)


def source(kernels: Sequence[ir.Kernel | None]) -> str:
    """For people. Each tiled matmul is in fact compiled on its own."""
    chains = [chain for _, chain in chaining.chains(kernels) if chain]
    chains += [(k,) for k in kernels if k and k.matmul and k.matmul.is_tiled]
    return _unit(CUDA, [_print(chain).code for chain in dict.fromkeys(chains)])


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
        built = _build(device, *(each.code for each in printed.values())) if printed else []
        functions = dict(zip(printed, built, strict=True))
        launches: list[tuple[range, Callable[[], object]]] = []
        for numbers, chain in chains:
            call = calls[numbers[0]]
            if isinstance(call, UserLaunch):
                launch = call.function.bound(call.shape, call.arguments)
            elif chain:
                made = [calls[number] for number in numbers]
                buffers = [b for one in made if isinstance(one, Call) for b in one.buffers]
                run = functions[chain].launcher(_shape(device, printed[chain].blocks))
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
    launch, struct = function.launcher(_shape(device, blocks)), Struct(numbers)
    return (lambda buffers: launch([*buffers, struct])) if numbers else launch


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
        self.tuning = tuning(has_blas=False, max_buffers=min(max_buffers, MAX_BUFFERS))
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
        return _unit(self.dialect, dict.fromkeys(map(self._unbound, filter(None, kernels))))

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

    def launcher(self, kernel: ir.Kernel) -> Run:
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
            if len(self._functions) > _MAX_FUNCTIONS:
                self._functions.clear()
            if new := [each.code for each, _ in prepared if each.code not in self._functions]:
                self._compile(list(dict.fromkeys(new)))
            for (code, numbers, blocks), bound in prepared:
                struct = Struct(np.array(bound.starts, "u8").tobytes() + numbers)
                function, shape = self._functions[code], _shape(self, blocks)
                launches.append(UserLaunch(function, shape, [*bound.memories, struct]))
        return launches

    def _compile(self, codes: list[Code]) -> None:
        for group in [codes] if self.shares_programs else [[code] for code in codes]:
            functions = _build(self, *group)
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
