"""OpenCL C as a program of the `opencl` device."""

from __future__ import annotations

from collections.abc import Mapping

from gpu_notebook.backends.interface import Function
from gpu_notebook.backends.opencl.build import Build
from gpu_notebook.backends.opencl.function import OpenClFunction
from gpu_notebook.backends.opencl.isolated import IsolatedFunction
from gpu_notebook.backends.opencl.queue import Queue
from gpu_notebook.backends.opencl.worker import Worker
from gpu_notebook.backends.portable import PortableProgram
from gpu_notebook.backends.signature import Signature
from gpu_notebook.toolchain.source import Source


class OpenClProgram(PortableProgram):
    """With a `worker`, its kernels run there. `may_stray` is false if they check their accesses."""

    def __init__(
        self, queue: Queue, source: Source, worker: Worker | None, may_stray: bool = True
    ) -> None:
        super().__init__(queue.name)
        self._worker = worker
        self._build = build = Build(queue, source, wants_trials=bool(worker and may_stray))
        self.warnings, self.kernels, self.kernel = build.warnings, build.kernels, build.kernel

    def functions(self, signatures: Mapping[str, Signature]) -> dict[str, Function]:
        return {
            name: OpenClFunction(self._build, name, signature)
            if self._worker is None
            else IsolatedFunction(self._build, name, signature, self._worker)
            for name, signature in signatures.items()
        }
