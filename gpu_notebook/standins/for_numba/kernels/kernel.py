"""One of a dispatcher's kernels: a Python function, compiled for some types of arguments."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, TextIO

from numba import cuda
from numba.core import config, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.itanium_mangler import prepend_namespace
from numba.cuda.compiler import compile_cuda
from numba.cuda.descriptor import cuda_target

from gpu_notebook.backends.cpu.function import CpuFunction
from gpu_notebook.backends.cpu.scratch import blocks_at_once
from gpu_notebook.backends.faults import Thread
from gpu_notebook.backends.interface import Dim3, LaunchShape
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.errors import KernelError
from gpu_notebook.standins.for_numba.driver import mirrors, new_memory
from gpu_notebook.standins.for_numba.kernels import linking, private, ptx, refusals
from gpu_notebook.standins.for_numba.kernels.arguments import Arguments
from gpu_notebook.standins.for_numba.kernels.variants import Variants
from gpu_notebook.standins.runtime import clock
from gpu_notebook.support import gpus
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.support.wording import counted


class Kernel:
    """It has the methods of Numba's own class, which the dispatcher calls."""

    objectmode, entry_point = False, None
    _result: Any = None  # Of Numba's compiler. These two are lost in its cache.
    _type_annotation: Any = None
    max_threads_per_block = gpus.THREADS_PER_BLOCK

    def __init__(
        self,
        py_func: Callable[..., None],
        argtypes: Sequence[Any],
        link: Sequence[str] | None = None,
        debug: bool = False,
        lineinfo: bool = False,
        inline: bool = False,
        fastmath: bool = False,
        extensions: Sequence[Any] | None = None,
        max_registers: int | None = None,
        opt: bool = True,
        device: bool = False,
    ) -> None:
        if device:
            raise user_error(RuntimeError("Cannot compile a device function as a kernel"))
        capability = cuda.get_current_device().compute_capability
        nvvm_options = {"fastmath": fastmath, "opt": 3 if opt else 0}
        options = debug, lineinfo, inline, fastmath, nvvm_options, capability
        with clock.paused(), global_compiler_lock:
            try:
                result = compile_cuda(py_func, types.void, argtypes, *options)
            except Exception as error:
                refusals.explain(error)
                raise
            linked = linking.link(result, raises=bool(debug))
            name, self._names = private.user_names(py_func, result.fndesc.args)
            self._variants = Variants(name, linked, bool(fastmath), link or ())
        self._result, self._type_annotation = result, result.type_annotation
        self.signature, self._nvvm_options = result.signature, nvvm_options
        self.entry_name = prepend_namespace(result.fndesc.llvm_func_name, ns="cudapy")
        self.argument_types = tuple(result.signature.args)
        self.debug, self.lineinfo, self.extensions = debug, lineinfo, extensions or []
        self.cooperative = "@cudaCGGetIntrinsicHandle" in linked.code

    def bind(self) -> None:
        """The emulator compiles at the first launch, when it knows the arrays' layouts."""
        if config.DUMP_LLVM or config.DUMP_ASSEMBLY:  # Numba prints them as it makes them.
            self.inspect_asm() if config.DUMP_ASSEMBLY else self.inspect_llvm()

    def launch(
        self, args: Sequence[Any], grid: Dim3, block: Dim3, stream: Any = 0, shared_bytes: int = 0
    ) -> None:
        if len(args) != len(self._names):
            name, count = self._variants.name, len(self._names)
            raise TypeError(f"{name} takes {counted(count, 'argument')}, but got {len(args)}")
        if stream and not hasattr(stream, "handle"):
            raise AttributeError(
                f"{type(stream).__name__!r} object has no attribute 'handle': the third value in "
                "kernel[grid, block, stream, bytes] is one of Numba's streams, or 0"
            )
        arguments = Arguments(self._variants.name, stream, self.extensions)
        for each in zip(self._names, self.argument_types, args, strict=True):
            arguments.add(*each)
        launcher = self._variants.launcher(tuple(arguments.forms), grid, block, shared_bytes)
        new_memory.before_launch(arguments.values, arguments.afterwards)
        mirrors.reconcile()
        try:
            launcher(arguments.values)
        except KernelError as error:
            if error.kind != "exception":
                raise
            raise user_error(self._raised(error)) from None
        finally:
            mirrors.reconcile()
        for action in arguments.afterwards:
            action()

    def _raised(self, error: KernelError) -> BaseException:
        """The exception that has stopped a thread, in Numba's words."""
        report = error._report
        assert report is not None
        assert isinstance(report.who, Thread)
        type, arguments, place = self._variants.linked.exceptions[int(report.title)]
        where = ""
        if place:
            where = f"In function {place[0]!r}, file {Path(place[1]).absolute()}, line {place[2]}, "
        thread, block = (list(position or ())[::-1] for position in report.who)
        prefix = f"{where}tid={thread} ctaid={block}"
        raised = type(f"{prefix}: {arguments[0]}", *arguments[1:]) if arguments else type(prefix)
        if line := report.lines[0]:
            raised.add_note(f"On line {report.source.label(line)}:{report.source.quote(line)}")
        return raised

    @functools.cached_property
    def _function(self) -> CpuFunction:
        return self._variants.for_any_arguments()

    @property
    def shared_mem_per_block(self) -> int:
        return self._function.static_shared_bytes

    @property
    def const_mem_size(self) -> int:
        regions = filter(None, self._function.builds.usual.tables.regions)
        return sum(region.size or 0 for region in regions if region.space is Space.CONSTANT)

    @property
    def local_mem_per_thread(self) -> int:
        """All of its local arrays. A GPU's compiler may keep a small one in registers."""
        return self._variants.linked.local_bytes

    @property
    def regs_per_thread(self) -> NoReturn:
        ptx.refuse("count of registers")

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        threads = math.prod(blockdim) if isinstance(blockdim, tuple) else blockdim
        shape = LaunchShape((1, 1, 1), (int(threads), 1, 1), dynsmemsize)
        return blocks_at_once(self._function.builds.usual, shape, self._function.source)

    @functools.cached_property
    def library(self) -> Any:
        """With Numba's own entry, as a GPU would get it."""
        if (result := self._result) is None:
            ptx.refuse("code to show for a kernel from the cache of `cache=True`")
        code = result.type_annotation.func_id.code
        options = self.debug, self.lineinfo, self._nvvm_options, code.co_filename
        context, line = result.target_context, code.co_firstlineno
        return context.prepare_cuda_kernel(result.library, result.fndesc, *options, line)[0]

    @property
    def _codelibrary(self) -> Any:
        return self.library

    @property
    def type_annotation(self) -> Any:
        return self._type_annotation

    def inspect_llvm(self) -> str:
        return str(self.library.get_llvm_str())

    def inspect_types(self, file: TextIO | None = None) -> None:
        if self.type_annotation is None:
            raise ValueError("Type annotation is not available")
        rows = f"{self.entry_name} {self.argument_types}", "-" * 80, self.type_annotation, "=" * 80
        print(*rows, sep="\n", file=file or sys.stdout)

    def inspect_asm(self, cc: tuple[int, int] | None = None) -> str:
        return str(self.library.get_asm_str(cc=cc))

    def inspect_sass(self) -> NoReturn:
        ptx.refuse("SASS")

    inspect_sass_cfg = inspect_sass

    # The rest is what `cache=True` needs.
    @property
    def codegen(self) -> Any:
        return cuda_target.target_context.codegen()

    def _reduce_states(self) -> dict[str, Any]:
        if self._variants.linked_code:
            raise user_error(RuntimeError("Cannot pickle CUDACodeLibrary with linking files"))
        lost = "_result", "_type_annotation", "library", "_function"
        return {name: value for name, value in vars(self).items() if name not in lost}

    @classmethod
    def _rebuild(cls, **states: Any) -> Kernel:
        kernel = cls.__new__(cls)
        vars(kernel).update(states)
        return kernel
