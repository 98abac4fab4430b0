"""A program's kernels, compiled as a notebook's are but for pointers from C++."""

from __future__ import annotations

import functools
from typing import cast

from gpu_notebook.backends.cpu.builds import Builds
from gpu_notebook.backends.cpu.children import Family
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.cpu.pointer_kernels import Kernel as Kernel
from gpu_notebook.backends.cpu.pointer_kernels import OffsetUnit, ProfiledOffsetUnit
from gpu_notebook.backends.cpu.program import for_each_kernel
from gpu_notebook.backends.cpu.variables import Variables
from gpu_notebook.emulator import cccl
from gpu_notebook.emulator.compiler import Compiled, compile_kernel
from gpu_notebook.emulator.errors import explained
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.modes import TRIAL, Mode, Units, default_mode
from gpu_notebook.kernels.symbols import demangle
from gpu_notebook.programs import library_kernels
from gpu_notebook.programs.built import Built
from gpu_notebook.programs.variables import LaterVariables
from gpu_notebook.support.memo import Memo
from gpu_notebook.toolchain.clang import Target
from gpu_notebook.toolchain.source import Source


class Kernels:
    """Compiles the user's own, so that one that cannot run is refused before the program starts."""

    def __init__(self, built: Built, machine: Machine, target: Target) -> None:
        source, profiled = built.source, functools.partial(_profiled, built)
        self.source, self.machine = source, machine
        self._units = Units(source, built.device_code, OffsetUnit, profiled)
        self.unit = cast(OffsetUnit, self._units.of(default_mode(source)))
        self.variables = Variables(self.unit, machine)
        self._target, self.family = target, Family(self.unit, self.variables, self.get)
        self._own = tuple(symbol for symbol in self.unit.kernels if not cccl.defines(symbol))
        self._slices = Memo()
        self._builds: dict[str, Builds] = {}  # All devices share them.
        self._devices = {0: (self.variables, self.family)}
        self._elsewhere: dict[tuple[str, int], Kernel] = {}  # On the other devices.
        self.symbols: dict[Kernel, str] = {}
        self._by_symbol = for_each_kernel(self._kernel, self._own)

    def variables_on(self, device: int) -> Variables:
        return self._device(device)[0]

    def family_on(self, device: int) -> Family:
        return self._device(device)[1]

    def _device(self, device: int) -> tuple[Variables, Family]:
        if device not in self._devices:
            variables = LaterVariables(self.unit, self.machine, self.variables)
            family = Family(self.unit, variables, functools.partial(self.get, device=device))
            self._devices[device] = variables, family
        return self._devices[device]

    def get(self, symbol: str, device: int = 0) -> Kernel:
        """The caller holds the driver's lock. Raises CompileError for a library's kernel."""
        if device:
            if (symbol, device) not in self._elsewhere:
                self.get(symbol)  # That compiles it.
                self._elsewhere[symbol, device] = self._kernel(symbol, device)
            return self._elsewhere[symbol, device]
        if symbol not in self._by_symbol:
            with self.machine.preparing():
                self._by_symbol[symbol] = self._kernel(symbol)
        return self._by_symbol[symbol]

    def _kernel(self, symbol: str, device: int = 0) -> Kernel:
        with explained(self.source):
            definition = self.unit.as_written(symbol)
        name = found.qualified if (found := demangle(symbol)) else symbol
        variables, family = self._device(device)
        builds = self._builds[symbol] = self._builds.get(symbol) or self.builds(symbol)
        kernel = Kernel(name, definition, builds, self.source, variables, self.machine, family)
        self.symbols[kernel] = symbol
        return kernel

    def builds(self, symbol: str) -> Builds:
        compile = functools.partial(self.compile, symbol)
        if cccl.defines(symbol):
            return library_kernels.builds_of(symbol, self.unit, compile, self.source, self._target)
        return Builds(compile, self.source)

    def compile(self, symbol: str, mode: Mode) -> Compiled:
        with explained(self.source):
            return compile_kernel(self._unit_for(symbol, mode), symbol, self._target, mode)

    def _unit_for(self, symbol: str, mode: Mode) -> Unit:
        """A trial needs clang's passes again, which would take long on all a library's kernels."""
        if mode.name != TRIAL.name or len(self._own) == len(self.unit.kernels):
            return self._units.of(mode)
        wanted = (symbol,) if cccl.defines(symbol) else self._own
        return self._slices.get(wanted, lambda: self._units.only(wanted)).of(mode)


def _profiled(built: Built, source: Source) -> Unit:
    return ProfiledOffsetUnit(source, built.profiled_code() if built.profiled_code else None)
