"""One of a dispatcher's kernels: a Python function, compiled for some types of arguments."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TextIO

from numba import cuda
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock
from numba.cuda.compiler import compile_cuda
from numba.cuda.cudadrv.driver import CudaAPIError
from numba.cuda.cudadrv.error import NvvmSupportError

from gpu_notebook.backends.interface import Dim3, Function, Launcher, LaunchShape
from gpu_notebook.backends.selection import resolve
from gpu_notebook.errors import KernelError
from gpu_notebook.kernels import shapes
from gpu_notebook.standins.for_numba.kernels import linking
from gpu_notebook.standins.for_numba.kernels.arguments import Arguments
from gpu_notebook.standins.for_numba.kernels.entry import SYMBOL, Entry, Form
from gpu_notebook.support import emulated
from gpu_notebook.support.tracebacks import drop_frames
from gpu_notebook.toolchain.source import Source

_MAX_SHAPES = 1024  # A kernel keeps the launchers of so many.


def refuse_ptx() -> NoReturn:
    raise NvvmSupportError(
        "the emulated GPU runs no PTX or SASS, and cannot give them: `inspect_llvm` and "
        "`inspect_types` do work"
    )


class Kernel:
    """It has the methods of Numba's own class, which the dispatcher calls."""

    objectmode, entry_point = False, None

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
            raise RuntimeError("Cannot compile a device function as a kernel")
        capability = cuda.get_current_device().compute_capability
        nvvm_options = {"fastmath": fastmath, "opt": 3 if opt else 0}
        with global_compiler_lock:
            result = compile_cuda(
                py_func,
                types.void,
                argtypes,
                debug,
                lineinfo,
                inline,
                fastmath,
                nvvm_options,
                capability,
            )
            self._linked = linking.link(result, raises=bool(debug))
        self.signature, self.library = result.signature, result.library
        self.type_annotation, self.entry_name = result.type_annotation, result.fndesc.llvm_func_name
        self.argument_types = tuple(result.signature.args)
        self.debug, self.lineinfo, self.extensions = debug, lineinfo, extensions or []
        self.cooperative = "@cudaCGGetIntrinsicHandle" in self._linked.code
        self._name, self._names = py_func.__name__, result.fndesc.args
        self._architecture, self._fastmath = 10 * capability[0] + capability[1], bool(fastmath)
        self._functions: dict[tuple[Form, ...], Function] = {}
        self._launchers: dict[tuple[Any, ...], Launcher] = {}

    def bind(self) -> None:
        """The emulator compiles at the first launch, when it knows the arrays' layouts."""

    def launch(
        self, args: Sequence[Any], grid: Dim3, block: Dim3, stream: Any = 0, shared_bytes: int = 0
    ) -> None:
        try:
            arguments = Arguments(stream, self.extensions)
            for name, type, value in zip(self._names, self.argument_types, args, strict=False):
                arguments.add(name, type, value)
            key = tuple(arguments.forms), grid, block, shared_bytes
            launcher = self._launchers.get(key) or self._launcher(*key)
            try:
                launcher(arguments.values)
            except KernelError as error:
                raise self._as_raised(error) from None
            for action in arguments.afterwards:
                action()
        except (Exception, KeyboardInterrupt) as error:
            drop_frames(error)
            raise

    def _launcher(
        self, forms: tuple[Form, ...], grid: Dim3, block: Dim3, shared_bytes: int
    ) -> Launcher:
        function, shape = self._function(forms), LaunchShape(grid, block, int(shared_bytes))
        limits = resolve("cpu").limits
        if found := shapes.violation(shape, limits, function, shapes.CUDA_WORDING, min_blocks=1):
            cause = found[0].format(**found[1], kernel=self._name, device="cpu")
            raise CudaAPIError(
                1, f"Call to cuLaunchKernel results in CUDA_ERROR_INVALID_VALUE: {cause}"
            )
        if len(self._launchers) >= _MAX_SHAPES:
            self._launchers.clear()
        launcher = self._launchers[forms, grid, block, shared_bytes] = function.launcher(shape)
        return launcher

    def _function(self, forms: tuple[Form, ...]) -> Function:
        if forms not in self._functions:
            linked, entry = self._linked, Entry(self._linked, forms)
            code = entry.code(self._architecture, self._fastmath)
            source = Source(
                linked.text, linking.library(), check=None, parts=linked.parts, python_ir=code
            )
            signatures = {SYMBOL: entry.signature(self._name)}
            self._functions[forms] = resolve("cpu").build(source).functions(signatures)[SYMBOL]
        return self._functions[forms]

    def _as_raised(self, error: KernelError) -> BaseException:
        """The exception that a thread has raised, in Numba's words, if that is what stopped it."""
        report = error._report
        if report is None or report.kind != "exception":
            return error
        type, arguments, place = self._linked.exceptions[int(report.title)]
        where = ""
        if place:
            where = f"In function {place[0]!r}, file {os.path.abspath(place[1])}, line {place[2]}, "
        thread, block = report.who
        prefix = f"{where}tid={list(thread[::-1])} ctaid={list(block[::-1])}"
        return type(f"{prefix}: {arguments[0]}", *arguments[1:]) if arguments else type(prefix)

    def best_block_size(self, shared_bytes: int) -> int:
        return 1024

    def inspect_llvm(self) -> str:
        return str(self.library.get_llvm_str())

    def inspect_types(self, file: TextIO | None = None) -> None:
        rows = f"{self.entry_name} {self.argument_types}", "-" * 80, self.type_annotation, "=" * 80
        print(*rows, sep="\n", file=file or sys.stdout)

    def inspect_asm(self, cc: tuple[int, int] | None = None) -> NoReturn:
        refuse_ptx()

    inspect_sass = inspect_sass_cfg = inspect_asm
