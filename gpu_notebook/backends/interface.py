"""The small interface that every device implements."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.signature import Parameter, Signature, ValueType
from gpu_notebook.codegen.dialects import CUDA, Dialect
from gpu_notebook.codegen.ir import Kernel
from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.errors import DeviceError
from gpu_notebook.support import gpus
from gpu_notebook.support.interrupts import Cleanup
from gpu_notebook.toolchain.diagnostics import Diagnostic
from gpu_notebook.toolchain.source import Source

if TYPE_CHECKING:
    from gpu_notebook.backends.counts import Choice, Counted
    from gpu_notebook.backends.textures import Texels

Dim3 = tuple[int, int, int]
NULL_PAGE = 1 << 20  # An address nearer to 0 than this is from a null pointer.


class LaunchShape(NamedTuple):
    grid: Dim3
    block: Dim3
    shared_bytes: int


class CooperativeShape(LaunchShape):
    """That of a launch whose blocks are all under way at once, and may synchronise."""


@dataclass(frozen=True)
class Limits:
    """By default those of the GPU that `cpu` stands in for."""

    threads_per_block: int = gpus.THREADS_PER_BLOCK
    block: Dim3 = gpus.MAX_BLOCK
    grid: Dim3 = gpus.MAX_GRID
    shared_bytes: int = gpus.DEFAULT.block_shared_bytes  # Static and dynamic together, for a block.


@dataclass(frozen=True)
class Description:
    """A device for people: what it is in a few words, and facts by name."""

    hardware: str
    facts: Mapping[str, str]


class Buffer:
    """Memory on a device. It is freed with its last reference."""

    __slots__ = ("__weakref__", "address", "nbytes", "owner")

    def __init__(self, address: int, nbytes: int, owner: Any) -> None:
        self.address = address  # As this process sees it; equal addresses are the same memory.
        self.nbytes = nbytes
        self.owner = owner  # The device's own handle, which keeps the memory alive.


class PointerField(NamedTuple):
    offset: int
    name: str  # For messages: `a.elements`.
    buffer: Buffer  # Until a launch is bound, whatever stands for one.
    itemsize: int


class Struct(NamedTuple):
    """A struct passed by value. The device writes each pointer's address into a copy of `data`."""

    data: bytes
    pointers: tuple[PointerField, ...] = ()


class Stray(NamedTuple):
    """A pointer that a whole program passes, though it is to none of the device's memory."""

    address: int
    what: str  # For messages: "a null pointer".


# A checked argument. A pointer is a Buffer or None. A parameter whose type has a dtype is a Python
# number that fits it; any other is a Struct.
Argument = Buffer | Struct | Stray | bool | int | float | None


class Reaching(list[Argument]):
    """Arguments that hold the addresses of other arrays, as the device's kernels see them."""

    reached: Sequence[PointerField] = ()


def pointer_fields(arguments: Sequence[Argument]) -> list[PointerField]:
    """The pointers that they hold."""
    fields = [field for each in arguments if isinstance(each, Struct) for field in each.pointers]
    return [*fields, *arguments.reached] if isinstance(arguments, Reaching) else fields


Launcher = Callable[[Sequence[Argument]], None]


class Function(ABC):
    """A kernel that is ready to launch."""

    static_shared_bytes: int
    max_threads: int  # In one block: `__launch_bounds__` or registers may lower the limit.
    only_enqueues = False  # Whether a launch needs nothing of the host, so a graph can hold it.
    gpu: gpus.Gpu | None = None  # The one that it was compiled for, on a device that stands in.

    @abstractmethod
    def launcher(self, shape: LaunchShape) -> Launcher:
        """A callable that launches with a shape that is valid and not empty.

        It may return before the kernel ends. What the kernel prints goes to `sys.stdout`.
        """

    def max_cooperative_blocks(self, shape: LaunchShape) -> int | None:
        """How many such blocks the GPU holds at once, if the kernel's launches need all to fit."""
        return None

    def may_write(self, position: int) -> bool:
        """False if its code is known to write nothing through that parameter."""
        return True

    def bound(self, shape: LaunchShape, arguments: Sequence[Argument]) -> Callable[[], None]:
        """A launch that will be repeated."""
        return functools.partial(self.launcher(shape), arguments)

    @abstractmethod
    def time(self, shape: LaunchShape, arguments: Sequence[Argument]) -> float:
        """Launch once, wait, and return the seconds that it took."""

    def profile(self, shape: LaunchShape, arguments: Sequence[Argument], chosen: Choice) -> Counted:
        """Launch once and count. Only `cpu` is asked."""
        raise NotImplementedError


class Observer(Protocol):
    def wants(self, function: Function, shape: LaunchShape) -> bool: ...

    def take(self, name: str, source: str, shape: LaunchShape, counted: Counted) -> None: ...


class Program(ABC):
    """A compiled translation unit. Kernels and variables go by their symbols (mangled names)."""

    warnings: Sequence[Diagnostic]
    kernels: Sequence[str]  # Every kernel that the unit defines.
    symbols: Mapping[str, str]  # The symbol of each of the source's `expressions`.
    variables: Sequence[str]  # Every `__device__` and `__constant__` variable.

    @abstractmethod
    def initial_value(self, symbol: str) -> bytes:
        """What a variable is initialised with."""

    @abstractmethod
    def variable(self, symbol: str) -> Buffer:
        """The memory of a variable, which belongs to this program."""

    @abstractmethod
    def functions(self, signatures: Mapping[str, Signature]) -> dict[str, Function]:
        """Finish compiling some kernels. Raises CompileError for what the device cannot run."""

    @abstractmethod
    def ptx(self) -> str:
        """The unit as PTX."""


class Call(NamedTuple):
    """A generated kernel with its memory."""

    kernel: Kernel
    buffers: Sequence[Buffer]


class UserLaunch(NamedTuple):
    function: Function
    shape: LaunchShape
    arguments: Sequence[Argument]


class Log(NamedTuple):
    """After step n, `source` is copied to the nth place of its size in `target`."""

    source: Buffer
    target: Buffer


class Replay(ABC):
    """Compiled calls and launches that run in order. It may return before they end."""

    step: Callable[[], object]  # Runs them once, as cheaply as can be.

    @abstractmethod
    def run(self, steps: int, logs: Sequence[Log]) -> None: ...

    @abstractmethod
    def times(self) -> list[tuple[range, float]]:
        """Run once. Gives the calls that each launch makes, and its seconds."""


class Device(ABC):
    """Creating a device raises DeviceError, with the cause and the cure, if it cannot work."""

    name: str
    limits: Limits
    tuning: Tuning

    # Its capabilities. Code outside `backends` asks these, and never tests a device's name.
    user_languages: frozenset[str] = frozenset(["js"])  # Those of `gn.compile` that it runs.
    runs_in_page = False  # Whether it is in the browser, where it keeps no memory between calls.
    has_checker = False  # Whether it has the checker and the profiler.
    uses_numpy = False  # Whether NumPy can compute on its `view`s, for operations outside tapes.
    array_library: str | None = None  # The module of its `view`s. None if it cannot give any.
    program_compiler: Literal["clang", "nvcc"] | None = None  # For programs with a main().
    dlpack_type: int  # DLPack's number for this kind of device.
    dialect: Dialect = CUDA  # What `build` takes.
    lacks: frozenset[str] = frozenset()  # The dtypes that its tensors cannot have.

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def allocate(self, nbytes: int) -> Buffer:
        """Uninitialised memory, aligned to 256 bytes. Raises MemoryError."""

    @abstractmethod
    def upload(self, buffer: Buffer, array: NDArray[Any]) -> None:
        """Copy an array of any strides to the start of `buffer`, in C order."""

    @abstractmethod
    def download(self, buffer: Buffer, array: NDArray[Any]) -> None:
        """Fill an array of any strides from the start of `buffer`, after all earlier launches."""

    @abstractmethod
    def copy(self, target: Buffer, source: Buffer) -> None:
        """Copy all of `source` to the start of `target`."""

    @abstractmethod
    def build(self, source: Source) -> Program:
        """Compile source in its language. Raises CompileError."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all launches, and raise what went wrong in them."""

    @abstractmethod
    def source(self, kernels: Sequence[Kernel | None]) -> str:
        """The code that `replay` compiles for some calls. None stands for a user's launch."""

    @abstractmethod
    def replay(self, calls: Sequence[Call | UserLaunch], tf32: bool) -> Replay: ...

    def allocate_result(self, nbytes: int) -> Buffer:
        """Memory that is about to be written, all of it."""
        return self.allocate(nbytes)

    def kernel_source(self, kernel: Kernel, number: int = 0) -> str:
        """The code of a tape's nth kernel, without the library. Only a device with tapes has it."""
        raise NotImplementedError

    def texture(self, texels: Texels) -> tuple[Argument, object]:
        """The argument for a `cudaTextureObject_t`, and what must outlive its use."""
        raise DeviceError(f"{self.name} has no textures: use cpu or cuda")

    def restoring(self, buffers: Sequence[Buffer]) -> Cleanup[None]:
        """For any number of `with` blocks, each of which leaves some buffers as they are now."""
        saved = [(buffer, self.allocate(buffer.nbytes)) for buffer in buffers]
        for buffer, copy in saved:
            self.copy(copy, buffer)

        def restore() -> None:
            for buffer, copy in saved:
                self.copy(buffer, copy)

        return Cleanup(restore, None)

    def run_once(self, program: Program, symbol: str, array: NDArray[Any]) -> None:
        """Have one thread of a kernel update an array of numbers, its only parameter."""
        element = ValueType(array.itemsize, array.itemsize, array.dtype)
        signature = Signature(symbol, (Parameter("array", "", element, is_pointer=True),))
        function = program.functions({symbol: signature})[symbol]
        buffer = self.allocate(array.nbytes)
        self.upload(buffer, array)
        function.launcher(LaunchShape((1, 1, 1), (1, 1, 1), 0))([buffer])
        self.download(buffer, array)

    def find_compiler(self) -> None:  # noqa: B027
        """Raises DeviceError if it can hold tensors but can build no kernel."""

    def in_each_fork(self, action: Callable[[], object]) -> None:  # noqa: B027
        """Have a forked child call `action`, if and when it has its own copy of the memory."""

    def check_by_default(self, check: bool | None) -> None:  # noqa: B027
        """Set the `check` of every kernel that was compiled with None. It needs a checker."""

    def observe(self, observer: Observer | None) -> None:  # noqa: B027
        """Have the launches that `observer` wants profiled as they run. It needs a profiler."""

    def start(self) -> None:  # noqa: B027
        """Begin any launches that it has held back."""

    def stop_launches(self) -> None:  # noqa: B027
        """End other threads' launches, if it can. They raise KernelError there."""

    def launcher(self, kernel: Kernel) -> Callable[[Sequence[Buffer]], None]:
        """Runs one kernel, compiled for any size. A device that `uses_numpy` needs none."""
        raise NotImplementedError

    def part(self, buffer: Buffer, start: int, end: int) -> Buffer:
        """Some of a buffer's bytes."""
        return Buffer(buffer.address + start, end - start, buffer)

    def mark_unwritten(self, buffer: Buffer) -> None:  # noqa: B027
        """For a checker, which can then tell if a kernel reads it before anything writes it."""

    def zero(self, buffer: Buffer) -> None:
        """Fill a buffer with zero bytes."""
        self.upload(buffer, np.broadcast_to(np.uint8(0), (buffer.nbytes,)))

    def view(self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        """A buffer as an array of the device's own library, which can export it by DLPack."""
        return np.ndarray(shape, dtype, buffer.owner)

    def holds(self, address: int) -> bool:
        """Whether an address of the host is in its memory, so that kernels can use it in place."""
        return False

    def borrow(self, value: object, dtypes: Container[np.dtype[Any]]) -> Buffer | None:
        """The memory of a contiguous array of the device's own library that has one of `dtypes`.

        None for any other value. This is a shortcut for launches, so it must be quick.
        """
        return None
