"""OpenCL C built for one adapter."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import pyopencl as cl

from gpu_notebook.backends.opencl import messages, private
from gpu_notebook.backends.opencl.queue import Queue
from gpu_notebook.toolchain.source import Source

_COMMENT_OR_PRINTF = re.compile(r"//[^\n]*|/\*.*?\*/|(printf)", re.S)
_LANGUAGE = re.compile(r"-cl-std=\S+")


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
                    raise messages.bad_options(self._log(), source) from None
                if error.code == cl.status_code.BUILD_PROGRAM_FAILURE:
                    raise messages.failure(self._log(), source) from None
                raise
            self.warnings = messages.warnings(self._log(), source)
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
