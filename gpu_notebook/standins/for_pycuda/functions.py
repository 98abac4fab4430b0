"""Calling a kernel: PyCUDA's rules for arguments, `In` and `Out`, and prepared calls."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.kernels.scalars import described
from gpu_notebook.standins.for_pycuda import contexts, copies
from gpu_notebook.standins.for_pycuda.allocations import (
    DeviceAllocation,
    ManagedAllocation,
    mem_alloc,
)
from gpu_notebook.standins.for_pycuda.constants import function_attribute
from gpu_notebook.standins.for_pycuda.errors import failure, no_textures, published
from gpu_notebook.standins.for_pycuda.streams import check_stream
from gpu_notebook.standins.runtime import clock, devices, launching
from gpu_notebook.standins.runtime.errors import INVALID_HANDLE, INVALID_VALUE
from gpu_notebook.standins.runtime.pointers import Pointer
from gpu_notebook.support import gpus
from gpu_notebook.support.clock import SECOND
from gpu_notebook.support.wording import counted

_CODES = re.compile(r"(\d*)(\S)")
_SIZES = {"n": np.dtype(np.intp), "N": np.dtype(np.uintp)}


class Typed(NamedTuple):
    """Device memory as an argument whose elements' type is known."""

    view: NDArray[Any]

    @property
    def _memory_view(self) -> NDArray[Any]:
        return self.view


@published()
class ArgumentHandler:
    """A host's array as an argument. It has device memory of its own."""

    def __init__(self, ary: Any) -> None:
        self.array = ary
        self.dev_alloc: DeviceAllocation | None = None

    def get_device_alloc(self) -> DeviceAllocation:
        if self.dev_alloc is None:
            if not isinstance(self.array, np.ndarray | np.generic):
                kind = type(self.array).__name__
                raise TypeError(f"{type(self).__name__} takes a NumPy array, not a {kind}")
            self.dev_alloc = mem_alloc(self.array.nbytes)
        return self.dev_alloc

    def pre_call(self, stream: Any) -> None:
        pass


@published()
class In(ArgumentHandler):
    """It is copied to the device before the launch."""

    def pre_call(self, stream: Any) -> None:
        copies.memcpy_htod(self.get_device_alloc(), self.array)


@published()
class Out(ArgumentHandler):
    """It is copied from the device after the launch. The kernel does not see its old values."""

    def post_call(self, stream: Any) -> None:
        copies.memcpy_dtoh(self.array, self.get_device_alloc())


@published()
class InOut(In, Out):
    pass


@published(routine="cuLaunchKernel")
class Function:
    """A kernel. Call it as `function(*args, block=(x, y, z), grid=(x, y))`."""

    def __init__(self, kernel: Any, context: contexts.Context) -> None:
        self._kernel, self._context = kernel, context
        self._types: list[np.dtype[Any] | None] | None = None  # Once prepared; None is a pointer.

    def __call__(
        self,
        *args: Any,
        block: Any = None,
        grid: Any = (1, 1),
        shared: int = 0,
        stream: Any = None,
        texrefs: Sequence[Any] = (),
        time_kernel: bool = False,
    ) -> float | None:
        if block is None:
            raise ValueError("must specify block size")
        if texrefs:
            raise no_textures("`texrefs`")
        values = [_argument(value, position) for position, value in enumerate(args)]
        handlers = [value for value in args if isinstance(value, ArgumentHandler)]
        for handler in handlers:
            handler.pre_call(stream)
        seconds = self._launch(grid, block, values, shared, stream)
        for handler in handlers:
            if hasattr(handler, "post_call"):
                handler.post_call(stream)
        return seconds if time_kernel else None

    def prepare(self, arg_types: Any, texrefs: Sequence[Any] | None = None) -> Function:
        """`arg_types` are as for the `struct` module, as in "Pif", or NumPy's types."""
        if texrefs:
            raise no_textures("`texrefs`")
        if isinstance(arg_types, str):
            arg_types = [arg_types]
        self._types = [found for given in arg_types for found in _types_in(given)]
        return self

    def prepared_call(self, grid: Any, block: Any, *args: Any, shared_size: int = 0) -> None:
        self._launch(grid, block, self._converted(args), shared_size, None)

    def prepared_async_call(
        self, grid: Any, block: Any, stream: Any, *args: Any, shared_size: int = 0
    ) -> None:
        self._launch(grid, block, self._converted(args), shared_size, stream)

    def prepared_timed_call(
        self, grid: Any, block: Any, *args: Any, shared_size: int = 0
    ) -> Callable[[], float]:
        """Gives a function that gives the seconds."""
        seconds = self._launch(grid, block, self._converted(args), shared_size, None)
        return lambda: seconds

    def get_attribute(self, attr: int) -> int:
        compiled, names = launching.function_of(self._kernel), function_attribute
        static, architecture = compiled.static_shared_bytes, devices.gpu().architecture
        known = {
            names.MAX_THREADS_PER_BLOCK: compiled.max_threads,
            names.SHARED_SIZE_BYTES: static,
            names.NUM_REGS: gpus.ASSUMED_REGISTERS,
            names.PTX_VERSION: architecture,
            names.BINARY_VERSION: architecture,
            names.MAX_DYNAMIC_SHARED_SIZE_BYTES: launching.max_shared(self._kernel),
            names.PREFERRED_SHARED_MEMORY_CARVEOUT: -1,
        }
        return known.get(names(attr), 0)

    @published(routine="cuFuncSetAttribute")
    def set_attribute(self, attr: int, value: int) -> None:
        if attr == function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES:
            launching.set_max_shared(self._kernel, value)
        elif attr != function_attribute.PREFERRED_SHARED_MEMORY_CARVEOUT:
            raise failure("cuFuncSetAttribute", INVALID_VALUE, f"{attr} cannot be set")

    def set_cache_config(self, config: int) -> None:
        """A hint."""

    set_shared_config = set_cache_config

    def __getattr__(self, name: str) -> int:
        if name.upper() not in function_attribute.__members__:
            raise AttributeError(f"'Function' object has no attribute {name!r}")
        return self.get_attribute(function_attribute[name.upper()])

    def _launch(
        self, grid: Any, block: Any, values: Sequence[Any], shared: int, stream: Any
    ) -> float:
        if contexts.current("cuLaunchKernel") is not self._context:
            problem = f"{self._kernel.name} was compiled in another context than the current one"
            raise failure("cuLaunchKernel", INVALID_HANDLE, problem)
        check_stream(stream)
        shape = _sizes("grid", grid, 1), _sizes("block", block, 3)
        start = clock.now()
        launching.launch(self._kernel, *shape, values, shared, packed=True, shared_name="shared")
        return (clock.now() - start) / SECOND

    def _converted(self, args: Sequence[Any]) -> list[Any]:
        name, types = self._kernel.name, self._types
        if types is None:
            raise AttributeError(f"{name} has not been prepared: call its `prepare` first")
        if len(args) != len(types):
            wanted = counted(len(types), "argument")
            raise TypeError(f"{name} was prepared for {wanted}, but got {len(args)}")
        return [converted(value, dtype, name) for value, dtype in zip(args, types, strict=True)]


def _sizes(what: str, sizes: Any, fewest: int) -> tuple[int, ...]:
    if not (isinstance(sizes, tuple | list) and fewest <= len(sizes) <= 3):
        count = "three" if fewest == 3 else "up to three"
        raise TypeError(f"`{what}` must be a tuple of {count} ints, not {sizes!r}")
    for size in sizes:
        if not isinstance(size, int):
            raise TypeError(f"`{what}` takes Python's ints, not {described(size)}: use `int(...)`")
    return tuple(sizes)


def _argument(value: Any, position: int) -> Any:
    if isinstance(value, np.number | np.void | Pointer) or hasattr(value, "_memory_view"):
        return value
    if isinstance(value, ArgumentHandler):
        allocation = value.get_device_alloc()
        dtype = copies.number_type(value.array) or getattr(value.array, "dtype", None)
        return allocation if dtype is None else Typed(allocation._bytes().view(dtype))
    if isinstance(value, np.ndarray):
        return Typed(value) if isinstance(value.base, ManagedAllocation) else value
    if hasattr(value, "__cuda_array_interface__"):
        return value
    if hasattr(value, "gpudata"):
        return operator.index(value.gpudata)
    cure = " A number needs a NumPy type, as in `np.int32(n)` or `np.float32(x)`."
    raise TypeError(
        f"invalid type on parameter #{position} (0-based): {described(value)}."
        + (cure if isinstance(value, int | float | complex | np.bool_) else "")
    )


def _types_in(given: Any) -> list[np.dtype[Any] | None]:
    if isinstance(given, np.dtype) or (isinstance(given, type) and issubclass(given, np.number)):
        return [np.dtype(given)]
    if not isinstance(given, str):
        return [None]
    found: list[np.dtype[Any] | None] = []
    for count, code in _CODES.findall(given):
        if code == "s":
            found.append(np.dtype(f"V{count or 1}"))
        else:
            found += [None if code == "P" else _SIZES.get(code) or np.dtype(code)] * int(count or 1)
    return found


def converted(value: Any, dtype: np.dtype[Any] | None, kernel: str) -> Any:
    """As packing it would. A `dtype` of None is a pointer."""
    may_be_pointer = dtype is None or (dtype.kind in "iu" and dtype.itemsize == 8)
    if may_be_pointer and isinstance(value, Pointer):
        return value
    if dtype is not None and dtype.kind == "V":
        return value if hasattr(value, "dtype") else np.frombuffer(value, dtype)
    wanted = np.dtype(np.uintp) if dtype is None else dtype
    is_number = isinstance(value, int | float | complex | np.number | np.bool_ | np.ndarray)
    if wanted.kind in "iu" and hasattr(value, "__index__") and not np.ndim(value):
        return wanted.type(operator.index(value))
    if wanted.kind not in "iu" and is_number and not np.ndim(value):
        return wanted.type(value)
    cure = ". Pass its `.gpudata`" if may_be_pointer and hasattr(value, "gpudata") else ""
    kind = "a pointer" if dtype is None else dtype
    raise TypeError(f"{kernel} takes {kind} there, but got {described(value)}{cure}")
