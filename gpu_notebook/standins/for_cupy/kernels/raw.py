"""`cupy.RawKernel` and `cupy.RawModule`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.errors import CompileError
from gpu_notebook.standins.for_cupy.cuda.pointers import MemoryPointer, UnownedMemory
from gpu_notebook.standins.for_cupy.errors import lacking
from gpu_notebook.standins.for_cupy.kernels import compiling
from gpu_notebook.standins.for_cupy.kernels.errors import JitifyException
from gpu_notebook.standins.for_cupy.kernels.memoize import memoize
from gpu_notebook.standins.for_cupy.kernels.modules import Function, Module, driver_error
from gpu_notebook.standins.runtime import devices, launching, memory
from gpu_notebook.standins.runtime.errors import INVALID_VALUE, CudaError
from gpu_notebook.support import gpus
from gpu_notebook.support.tracebacks import (
    drop_frames,
    public,
    user_error,
    warn_user,
    warnings_go_to,
)

_FILE_NOT_FOUND = 301
_CUCOMPLEX = re.compile(r"^[ \t]*#\s*include\s*[<\"]cuComplex\.h[>\"]", re.M)
_RELOCATABLE = re.compile(r"-dc|--device-c|--?(rdc|relocatable-device-code)=true")
_WARN_OF_UNUSED = '#pragma clang diagnostic warning "-Wunused-variable"\n'


class _Source(NamedTuple):
    """All that decides what a module does. As in CuPy, equal ones share their variables."""

    code: str | None
    path: str | None
    options: tuple[str, ...]
    backend: str
    translate_cucomplex: bool
    name_expressions: tuple[str, ...] | None
    jitify: bool


def _source(code: Any, options: Any, backend: str, translates: bool, jitify: Any) -> _Source:
    for name, value, kind in ("code", code, str), ("options", options, tuple):
        if not isinstance(value, kind | None):
            wanted = f"expected {kind.__name__}, got {type(value).__name__}"
            raise TypeError(f"Argument '{name}' has incorrect type ({wanted})")
    if jitify:
        warn_user("jitify=True is deprecated, and CuPy 15 will not have it.", DeprecationWarning)
    elif jitify is not None:
        text = "The jitify argument is deprecated. Avoid passing `jitify=False`."
        warn_user(text, DeprecationWarning)
    return _Source(code, None, options or (), backend, bool(translates), None, bool(jitify))


@memoize(for_each_device=True)
def _module_of(source: _Source) -> Module:
    return _compile(_as_cupys(source))


def _as_cupys(source: _Source) -> _Source:
    added = (compiling.ON_DEVICE,) if source.backend == "nvrtc" else ()
    return source._replace(options=source.options + added)


def with_nvrtc(code: str, options: tuple[str, ...], expressions: Sequence[str]) -> Module:
    """A new module, for another library that compiles with NVRTC. Raises CompileException."""
    return _compile(_Source(code, None, options, "nvrtc", False, tuple(expressions), False))


def _compile(source: _Source, before: str = "") -> Module:
    code, path, options, backend, translates, expressions, jitify = source
    if code is None:
        if not Path(path or "").is_file():
            raise driver_error(_FILE_NOT_FOUND, f"there is no file {path}")
        raise lacking("RawModule(path=...), whose PTX or cubin only a GPU can run,")
    if backend not in ("nvrtc", "nvcc"):
        raise ValueError(f"Invalid backend {backend}: it is 'nvrtc' or 'nvcc'")
    text = code
    if translates:
        text = _CUCOMPLEX.sub("#include <cupy/cuComplex_bridge.h>", text)
        before += compiling.HEADERS
    try:
        compiled = compiling.build(
            text, options, before, is_nvrtc=backend == "nvrtc" and not jitify
        )
        if not any(map(_RELOCATABLE.fullmatch, options)):
            _refuse_children(compiled)
    except CompileError as error:
        if jitify:
            raise user_error(JitifyException(str(error))) from None
        raise compiling.failure(error, code, "kern.cu", options, backend) from None
    try:
        return Module(compiled, expressions or ())
    except CompileError as error:
        raise compiling.failure(error, code, "kern.cu", options, backend) from None


def _refuse_children(compiled: Any) -> None:
    for kernel in filter(lambda x: hasattr(x, "_function"), compiled._kernels.values()):
        if abi.Service.ISSUE in launching.function_of(kernel).builds.usual.tables.services:
            raise CompileError(f"{kernel.name} launches a kernel, which needs options=('-dc',)")


def _attribute(read: Callable[[Any], int]) -> Any:
    """Reading one may compile the kernel."""
    return property(public(read))


class _Compiled:
    """What both classes have."""

    _source: _Source

    code = property(lambda self: self._source.code)
    file_path = property(lambda self: self._source.path)
    options = property(lambda self: self._source.options)
    backend = property(lambda self: self._source.backend)
    name_expressions = property(lambda self: self._source.name_expressions)

    @public
    def compile(self, log_stream: TextIO | None = None) -> None:
        """Compile now, and not at the first use. The compiler's warnings go to `log_stream`."""
        if log_stream is None:
            _module_of(self._source)
            return
        token = warnings_go_to.set(lambda text, _: print(f"warning: {text}", file=log_stream))
        try:
            _compile(_as_cupys(self._source), _WARN_OF_UNUSED)
        finally:
            warnings_go_to.reset(token)


class RawKernel(_Compiled):
    """A kernel in CUDA C++, which is compiled at its first call."""

    __module__ = "cupy"

    @public
    def __init__(
        self,
        code: str,
        name: str,
        options: tuple[str, ...] = (),
        backend: str = "nvrtc",
        *,
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        jitify: bool | None = None,
    ) -> None:
        self._source = _source(code, options, backend, translate_cucomplex, jitify)
        self.name = self.__name__ = name
        self.enable_cooperative_groups = enable_cooperative_groups
        self._functions: dict[int, Function] = {}  # By device.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_functions": {}}

    def __call__(
        self,
        grid: tuple[int, ...],
        block: tuple[int, ...],
        args: Sequence[Any],
        *,
        shared_mem: int = 0,
        stream: Any = None,
    ) -> None:
        """Launch it. `shared_mem` is a block's dynamic shared memory, in bytes."""
        try:
            self.kernel(grid, block, args, shared_mem, stream, self.enable_cooperative_groups)
        except (Exception, KeyboardInterrupt) as error:
            drop_frames(error)  # As `public` does, without the cost of its call.
            raise

    @property
    @public
    def kernel(self) -> Function:
        if (function := self._functions.get(device := devices.current())) is None:
            function = self._functions[device] = _module_of(self._source).get_function(self.name)
        return function

    @public
    def compile(self, log_stream: TextIO | None = None) -> None:
        """Compile now, and not at the first call. The compiler's warnings go to `log_stream`."""
        super().compile(log_stream)
        _module_of(self._source).get_function(self.name)

    @property
    @public
    def attributes(self) -> dict[str, int]:
        """Those below, by name."""
        return {name: getattr(self, name) for name in _ATTRIBUTES.split()}

    max_threads_per_block = _attribute(lambda self: self.kernel._compiled.max_threads)
    shared_size_bytes = _attribute(lambda self: self.kernel._compiled.static_shared_bytes)
    const_size_bytes = _attribute(lambda self: self._bytes_in(Space.CONSTANT))
    local_size_bytes = _attribute(lambda self: self._bytes_in(Space.LOCAL))
    num_regs = property(lambda self: gpus.ASSUMED_REGISTERS)
    ptx_version = binary_version = _attribute(lambda self: self.kernel._compiled.gpu.architecture)
    cache_mode_ca = 0

    def _bytes_in(self, space: Space) -> int:
        regions = self.kernel._compiled.builds.usual.tables.regions
        return sum(region.size or 0 for region in regions if region and region.space is space)

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        """Set it to launch with more than 48 KB of shared memory."""
        return launching.max_shared(self.kernel._kernel)

    @max_dynamic_shared_size_bytes.setter
    @public
    def max_dynamic_shared_size_bytes(self, nbytes: int) -> None:
        try:
            launching.set_max_shared(self.kernel._kernel, nbytes)
        except CudaError as error:
            raise driver_error(error.status, error.cause) from None

    @property
    def preferred_shared_memory_carveout(self) -> int:
        """A hint, which changes no result."""
        return self.kernel._carveout

    @preferred_shared_memory_carveout.setter
    @public
    def preferred_shared_memory_carveout(self, percent: int) -> None:
        if not -1 <= percent <= 100:
            raise driver_error(INVALID_VALUE, f"the carveout is from -1 to 100, and not {percent}")
        self.kernel._carveout = percent


_ATTRIBUTES = """max_threads_per_block shared_size_bytes const_size_bytes local_size_bytes num_regs
ptx_version binary_version cache_mode_ca max_dynamic_shared_size_bytes
preferred_shared_memory_carveout"""


class RawModule(_Compiled):
    """A source in CUDA C++ with several kernels, templates or variables."""

    __module__ = "cupy"

    @public
    def __init__(
        self,
        *,
        code: str | None = None,
        path: str | None = None,
        options: tuple[str, ...] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        name_expressions: Sequence[str] | None = None,
        jitify: bool | None = None,
    ) -> None:
        if (code is None) == (path is None):
            raise TypeError("Exactly one of `code` and `path` keyword arguments must be given.")
        if (name_expressions is not None or jitify) and (code is None or backend != "nvrtc"):
            raise ValueError("`name_expressions` and `jitify` need `code` and the nvrtc backend")
        expressions = None if name_expressions is None else tuple(name_expressions)
        source = _source(code, options, backend, translate_cucomplex, jitify)
        self._source = source._replace(path=path, name_expressions=expressions)
        self.enable_cooperative_groups = enable_cooperative_groups

    @property
    @public
    def module(self) -> Module:
        found: Module = _module_of(self._source)
        return found

    @public
    def get_function(self, name: str) -> RawKernel:
        """A kernel that is `extern "C"`, or one of the `name_expressions`."""
        kernel = RawKernel("", name, enable_cooperative_groups=self.enable_cooperative_groups)
        kernel._source = self._source
        kernel.compile()
        return kernel

    @public
    def get_global(self, name: str) -> MemoryPointer:
        """A pointer to a `__device__` or `__constant__` variable."""
        data = self.module._variable(name)
        return MemoryPointer(UnownedMemory(memory.address_of(data), data.size, data), 0)
