"""A kernel's builds by the emulator, one for each combination of its arrays' layouts."""

from __future__ import annotations

import ctypes
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from numba.cuda.cudadrv import enums
from numba.cuda.cudadrv.driver import CudaAPIError, LinkerError
from numba.cuda.cudadrv.error import NvrtcError

from gpu_notebook.backends.cpu.function import CpuFunction
from gpu_notebook.backends.interface import Dim3, Launcher, LaunchShape
from gpu_notebook.backends.python_words import in_python
from gpu_notebook.backends.selection import resolve
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.errors import CompileError
from gpu_notebook.kernels import shapes
from gpu_notebook.standins.for_numba.kernels import linking, refusals
from gpu_notebook.standins.for_numba.kernels.entry import SYMBOL, Entry, Form, Number, Record
from gpu_notebook.standins.runtime import clock
from gpu_notebook.support import emulated, gpus
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.toolchain.source import Part, Source

_MAX_SHAPES = 1024  # A kernel keeps the launchers of so many.
_WORDING = shapes.CUDA_WORDING._replace(
    threads="a block of {block} has {threads} threads, and must have from 1 to {limit}.",
    grid="the grid's {axis} is {size}, and must be from 1 to {limit}.",
)


class Variants:
    def __init__(
        self, name: str, linked: linking.Linked, fastmath: bool, files: Sequence[str] = ()
    ) -> None:
        """`files` are those of `link=`."""
        self.name, self.linked, self._fastmath = name, linked, fastmath
        self.linked_code = "".join(map(_code_in, files))
        self._functions: dict[tuple[Form, ...], CpuFunction] = {}
        self._launchers: dict[tuple[Any, ...], Launcher] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Variants, (self.name, self.linked, self._fastmath)

    def launcher(self, forms: tuple[Form, ...], grid: Dim3, block: Dim3, shared: int) -> Launcher:
        key = forms, grid, block, shared
        launcher = self._launchers.get(key)
        if launcher is None:
            if isinstance(shared, float):
                cause = f"the size of shared memory is {shared}, and must be an integer"
                raise user_error(ctypes.ArgumentError(f"{self.name}: {cause}"))
            shape = shapes.parse(self.name, (grid, block, shared))
            with clock.paused():
                launcher = self._checked(self._function(forms), shape)
            if len(self._launchers) >= _MAX_SHAPES:
                self._launchers.clear()
            self._launchers[key] = launcher
        return launcher

    def for_any_arguments(self) -> CpuFunction:
        """One that will do for questions about its memory."""
        words = self.linked.parameter_types
        plain = tuple(Record("field", 1) if word == "ptr" else Number("field") for word in words)
        return self._function(next(iter(self._functions), plain))

    def _checked(self, function: CpuFunction, shape: LaunchShape) -> Launcher:
        room = gpus.DEFAULT_SHARED_BYTES - function.static_shared_bytes
        if shape.shared_bytes > room:
            self._refuse(f"it may have {room:,} bytes of dynamic shared memory, and no more.")
        if found := shapes.violation(shape, resolve("cpu").limits, function, _WORDING, 1):
            is_too_large = "blocks" in found[1]
            status = "COOPERATIVE_LAUNCH_TOO_LARGE" if is_too_large else "INVALID_VALUE"
            self._refuse(found[0].format(**found[1], kernel=self.name, device="cpu"), status)
        return function.launcher(shape)

    def _refuse(self, cause: str, status: str = "INVALID_VALUE") -> NoReturn:
        status = f"CUDA_ERROR_{status}"
        message = f"Call to cuLaunchKernel results in {status}: {self.name}: {in_python(cause)}"
        raise user_error(CudaAPIError(getattr(enums, status), message))

    def _function(self, forms: tuple[Form, ...]) -> CpuFunction:
        if forms not in self._functions:
            linked, entry = self.linked, Entry(self.linked, forms)
            source = Source(linked.text, linking.library() + self.linked_code, parts=linked.parts)
            code = entry.code(emulated.gpu().architecture, self._fastmath)
            source = dataclasses.replace(source, check=None, python_ir=code)
            try:
                built = resolve("cpu").build(source).functions({SYMBOL: entry.signature(self.name)})
            except CompileError as error:
                error.args = (f"{in_python(str(error))}\n{refusals.cure(error)}".rstrip(),)
                raise
            function = built[SYMBOL]
            assert isinstance(function, CpuFunction)
            self._functions[forms] = function
        return self._functions[forms]


def _code_in(file: str) -> str:
    path = Path(os.fspath(file))
    if not path.suffix:
        raise user_error(RuntimeError("Don't know how to link file with no extension"))
    if path.suffix in (".ptx", ".cubin", ".fatbin", ".a", ".lib", ".o"):
        message = f"the emulated GPU links only CUDA C++, in `.cu` files, and not {path.name}"
        raise user_error(LinkerError(message))
    if path.suffix != ".cu":
        raise user_error(RuntimeError(f"Don't know how to link file with extension {path.suffix}"))
    text = path.read_text(encoding="utf-8")
    try:
        frontend.emit_ir(Source(text, parts=(Part(1, path.name),)))
    except CompileError as error:
        message = f"NVRTC Compilation failure whilst compiling {path.name}:\n\n{error}"
        raise user_error(NvrtcError(message)) from None
    return f"\n{text}\n"
