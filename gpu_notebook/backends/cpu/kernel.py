"""A kernel that is compiled for `cpu`, with all that its launches need."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

from gpu_notebook.backends.counts import Choice, Counted
from gpu_notebook.backends.cpu import scratch
from gpu_notebook.backends.cpu.builds import Build, Builds
from gpu_notebook.backends.cpu.children import Family
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.cpu.packing import Packed
from gpu_notebook.backends.cpu.variables import Variables
from gpu_notebook.backends.interface import Argument, CooperativeShape, Function, LaunchShape
from gpu_notebook.backends.signature import Signature
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.gang import MAX_THREADS
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.emulator.options import device_options
from gpu_notebook.toolchain.source import Source


class CompiledKernel(Function):
    def __init__(
        self,
        builds: Builds,
        signature: Signature,
        source: Source,
        variables: Variables,
        machine: Machine,
        family: Family,
    ) -> None:
        self.signature, self.source = signature, source
        self.variables, self.machine, self.family = variables, machine, family
        self.builds, self.warned, compiled = builds, builds.warned, builds.usual
        self.gpu = device_options(source.options).gpu
        self.static_shared_bytes = compiled.static_shared_bytes
        self.max_threads = min(compiled.max_threads or MAX_THREADS, MAX_THREADS)
        self._has_children = abi.Service.ISSUE in compiled.tables.services
        self.is_cooperative = compiled.tables.wants_cooperation

    def max_cooperative_blocks(self, shape: LaunchShape) -> int | None:
        if not self.is_cooperative:
            return None
        return scratch.blocks_at_once(self.builds.usual, shape, self.source)

    def may_write(self, position: int) -> bool:
        tables = self.builds.usual.tables
        return tables.follows_pointers or any(
            region and region.space is Space.BUFFER and region.key == position and use.writes
            for region, use in zip(tables.regions, tables.uses, strict=False)
        )

    def pack(self, build: Build, shape: LaunchShape, is_trial: bool = False) -> Packed:
        heap = self.machine.device_heap
        shape = CooperativeShape(*shape) if self.is_cooperative else shape
        return Packed(build, shape, self.signature, self.source, self.variables, heap, is_trial)

    @abstractmethod
    def counted(self, shape: LaunchShape, arguments: Sequence[Argument], chosen: Choice) -> Counted:
        """Profile a launch that is to take effect, with its children."""
