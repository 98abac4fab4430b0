"""The Module of OpenCL C source, and its kernels."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NoReturn, cast

from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.backends.opencl.device import OpenClDevice
from gpu_notebook.backends.selection import for_opencl, place_of
from gpu_notebook.errors import DeviceError
from gpu_notebook.frontends.cuda.variables import Variables
from gpu_notebook.frontends.opencl.launch import OpenClCompiled, OpenClLaunch
from gpu_notebook.kernels import pickling
from gpu_notebook.kernels.kernel import Kernel
from gpu_notebook.kernels.launch import Launch
from gpu_notebook.kernels.module import Module

if TYPE_CHECKING:
    from gpu_notebook.frontends.opencl.unit import OpenClUnit

# What `defines` makes of NumPy's dtypes, where OpenCL C has another word.
_CUDA_TYPE = re.compile(r"(?<= )(?:long (long)|__(half))$", re.M)


def compile_opencl(
    text: str, macros: str, options: tuple[str, ...], device: str | None, check: bool = False
) -> OpenClModule:
    if check:
        raise DeviceError("the checker runs only on cpu, which cannot run OpenCL C")
    found = cast(OpenClDevice, for_opencl(device))
    from gpu_notebook.frontends.opencl.unit import OpenClUnit  # PyOpenCL is now known to work.

    return OpenClModule(OpenClUnit(found, text, _CUDA_TYPE.sub(r"\1\2", macros), options), device)


def _rebuild(device: str | None, text: str, macros: str, options: tuple[str, ...]) -> OpenClModule:
    settings = cast(OpenClDevice, for_opencl(device)), text, macros, options
    from gpu_notebook.frontends.opencl.unit import OpenClUnit

    return OpenClModule(pickling.received.get(settings, lambda: OpenClUnit(*settings)), device)


class OpenClModule(Module):
    """Compiled OpenCL C. `module["name"]` is a kernel, and iterating gives their names."""

    def __init__(self, unit: OpenClUnit, named: str | None) -> None:
        program, signatures = unit.memo.get("program", unit.compile)
        self._unit, self._named_device = unit, named
        self._variables, self._warned, self._kernels = Variables(unit, program), set(), {}
        functions = unit.memo.get("kernels", lambda: program.functions(signatures))
        for symbol, function in functions.items():
            name = signatures[symbol].name
            compiled = OpenClCompiled(unit.device, function, signatures[symbol], self._variables)
            self._kernels[name] = OpenClKernel(self, name, compiled)
        self._warn(program)

    def _recipe(self) -> pickling.Recipe:
        source = self._unit.source
        settings = source.text, source.before, source.options
        return pickling.Recipe(_rebuild, self._named_device, settings)

    def _scalar_names(self) -> list[str]:
        return []

    def _scalar_function(self, name: str, keeps_nan: bool) -> NoReturn:
        raise DeviceError("a ufunc is written in CUDA C++, or in JavaScript, which runs on opencl")

    def _place(self) -> str:
        return place_of(self._unit.device)


class OpenClKernel(Kernel):
    """An OpenCL kernel. Launch it as `kernel[groups, group_size](*args)`."""

    _compiled: OpenClCompiled

    def _new_launch(self, shape: LaunchShape) -> Launch:
        return OpenClLaunch(self._compiled, shape)
