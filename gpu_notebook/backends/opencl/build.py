"""OpenCL C built for one adapter, and the driver's log as diagnostics."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import pyopencl as cl

from gpu_notebook.backends.opencl import private
from gpu_notebook.backends.opencl.queue import Queue
from gpu_notebook.errors import CompileError
from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.source import APPENDED_FILE, USER_FILE, Source

_COMMENT_OR_PRINTF = re.compile(r"//[^\n]*|/\*.*?\*/|(printf)", re.S)
_LANGUAGE = re.compile(r"-cl-std=\S+")
# Every current driver's compiler is a clang.
_SEVERITY = r"(?:fatal )?(?P<severity>error|warning): "
_PLACE = r"(?P<file>.+?):(?P<line>\d+):(?P<column>\d+)(?: <Spelling=[^>]*>)?: "
_USUAL = re.compile(f"{_PLACE}{_SEVERITY}(?P<message>.*)")
_POCL = re.compile(f"{_SEVERITY}{_PLACE}(?P<message>.*)")
_UNDEFINED = re.compile(r"Cannot find symbol (\w+)")
_MAX_LOG = 2000
_FROM_CUDA = {
    "threadIdx": "get_local_id(0)",
    "blockIdx": "get_group_id(0)",
    "blockDim": "get_local_size(0)",
    "gridDim": "get_num_groups(0)",
    "__global__": "__kernel",
    "__shared__": "__local",
    "__syncthreads": "barrier(CLK_LOCAL_MEM_FENCE)",
}


class Build:
    """`has_trials` says whether each launch is tried first, as `overruns.py` explains."""

    def __init__(self, queue: Queue, source: Source, wants_trials: bool) -> None:
        self.queue = queue
        self.kernels: list[str] = []
        self.prints = any(_COMMENT_OR_PRINTF.findall(source.before + source.text))
        with queue.translated():
            self._program = private.new_program(queue.context, source.joined())
            try:
                private.build(self._program, " ".join(source.options))
            except cl.Error as error:
                if error.code == cl.status_code.INVALID_BUILD_OPTIONS:
                    said = self._log().strip()[:_MAX_LOG] or " ".join(source.options)
                    message = f"the OpenCL driver does not accept the options: {said}"
                    raise CompileError(message) from None
                if error.code == cl.status_code.BUILD_PROGRAM_FAILURE:
                    raise _failure(self._log(), source) from None
                raise
            self.warnings = _diagnostics(self._log(), source, "warning")
            if self._program.get_info(cl.program_info.NUM_KERNELS):  # Or Intel's driver raises.
                names = self._program.get_info(cl.program_info.KERNEL_NAMES)
                self.kernels = [name for name in names.split(";") if name]
        # A trial run would change global variables.
        self.has_trials = wants_trials and not self._has_variables(source)

    def binary(self) -> bytes:
        """A worker gets this and not the source, since included files may have changed."""
        return bytes(self._program.get_info(cl.program_info.BINARIES)[0])

    def kernel(self, name: str) -> Any:
        with self.queue.translated():
            return cl.Kernel(self._program, name)

    def _has_variables(self, source: Source) -> bool:
        """Intel's driver counts constants among them, and PoCL 3 counts nothing, so both may need
        a second opinion: OpenCL C 1.2 has none.
        """
        options = " ".join(source.options)
        is_suspect = bool(_LANGUAGE.search(options))
        with suppress(cl.Error):  # Before OpenCL 2.0.
            asked = cl.program_build_info.GLOBAL_VARIABLE_TOTAL_SIZE
            is_suspect |= self._program.get_build_info(self.queue.device, asked) > 0
        if is_suspect:
            older = f"{_LANGUAGE.sub('', options)} -cl-std=CL1.2"
            try:
                private.build(private.new_program(self.queue.context, source.joined()), older)
            except cl.Error:
                return True
        return False

    def _log(self) -> str:
        return str(self._program.get_build_info(self.queue.device, cl.program_build_info.LOG))


def _failure(log: str, source: Source) -> CompileError:
    if errors := _diagnostics(log, source, "error"):
        return compile_error(errors, source)
    if found := _UNDEFINED.search(log):
        uses = [use.start() for use in re.finditer(rf"\b{found[1]}\b", source.text)]
        line = source.text.count("\n", 0, uses[-1]) + 1 if uses else None
        return compile_error([Diagnostic(f"`{found[1]}` is used but never defined", line)], source)
    return CompileError(f"the OpenCL driver could not build this:\n{log.strip()[:_MAX_LOG]}")


def _diagnostics(log: str, source: Source, wanted: str) -> list[Diagnostic]:
    found = []
    for text in log.splitlines():
        match = _POCL.match(text) or _USUAL.match(text)
        if match is None or match["severity"] != wanted:
            continue
        file, line, column, message = match.group("file", "line", "column", "message")
        for name, ours in _FROM_CUDA.items():
            if f"'{name}'" in message:
                message += f". That is CUDA; OpenCL C has `{ours}`"
        if file == USER_FILE and 1 <= int(line) <= source.text.count("\n") + 1:
            found.append(Diagnostic(message, int(line), source.column(int(line), int(column))))
        elif file == APPENDED_FILE and not source.after:
            last = source.text.rstrip().count("\n") + 1
            found.append(Diagnostic(f"{message}, at the end of the source", last))
        else:
            found.append(Diagnostic(message))
    return list(dict.fromkeys(found))
