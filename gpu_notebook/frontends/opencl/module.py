"""The Module of OpenCL C source, and its kernels, whose limits are told in OpenCL's own words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, cast

from gpu_notebook.backends.interface import Device, Function, LaunchShape, Struct
from gpu_notebook.errors import CompileError
from gpu_notebook.kernels.arguments import Call, Memory
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.launch import GridKernel
from gpu_notebook.kernels.module import Kernel, Module, Values
from gpu_notebook.kernels.shapes import Wording
from gpu_notebook.support.tracebacks import public

if TYPE_CHECKING:
    from gpu_notebook.backends.opencl.device import OpenClDevice
    from gpu_notebook.backends.opencl.function import OpenClFunction

# What `defines` makes of NumPy's dtypes, where OpenCL C has another word.
_CUDA_TYPE = re.compile(r"(?<= )(?:long (long)|__(half))$", re.M)
_WORK_ITEMS = (
    "a group of {block} has {threads} work-items, and on {device} must have from 1 to "
    "{kernel_limit}. The order is {kernel}[groups, group_size]."
)


class OpenClModule(Module):
    """Compiled OpenCL C. `module["name"]` is a kernel, and iterating gives their names."""

    def _compile(self, values: Values | None) -> dict[str, Kernel]:
        from gpu_notebook.frontends.opencl.unit import OpenClUnit  # It imports PyOpenCL.

        _, device, _, settings, memo = self._build
        unit = OpenClUnit(cast("OpenClDevice", device), settings)
        program, signatures, refusals = memo.get("program", unit.compile)
        functions = memo.get("kernels", lambda: program.functions(signatures))
        self._warn(program, unit.source)
        kernels: list[Kernel] = [OpenClKernel(self, x, signatures[s]) for s, x in functions.items()]
        kernels += [RefusedKernel(self, *pair) for pair in refusals.items()]
        return {kernel.name: kernel for kernel in kernels}

    @staticmethod
    def _prepared(settings: Settings) -> Settings:
        return settings._replace(defines=_CUDA_TYPE.sub(r"\1\2", settings.defines))

    def _destination(self) -> str | None:
        return self._build.named


class RefusedKernel(Kernel):
    """One with a parameter that Python cannot give, such as an image. It stops no other."""

    def __init__(self, module: Module, name: str, refusal: CompileError) -> None:
        super().__init__(module, name)
        self._refusal = refusal

    @public
    def __getitem__(self, shape: Any) -> NoReturn:
        raise CompileError(str(self._refusal), self._refusal.line)

    def _spelled(self) -> str:
        return f"{self._name}(...)"


class OpenClKernel(GridKernel):
    """An OpenCL kernel. Launch it as `kernel[groups, group_size](*args)`."""

    _function: OpenClFunction
    _wording = Wording(
        threads=_WORK_ITEMS,
        block="the group size in dimension {dimension} is {size}; the limit is {limit}.",
        grid="the number of groups in dimension {dimension} is {size}; the limit is {limit}.",
        kernel_threads=_WORK_ITEMS,
        shared="its `__local` variables take {static:,} bytes, and a group on {device} has "
        "{limit:,}.",
    )

    def _check_shape(self, shape: LaunchShape, device: Device, function: Function) -> None:
        if shape.shared_bytes:
            raise ValueError(
                f"{self._name}: OpenCL takes no third number. Declare a `__local` pointer as a "
                f"parameter, and pass `gn.LocalMemory({shape.shared_bytes})` for it."
            )
        required = self._function.required_block
        if any(required) and shape.block != required:
            raise ValueError(
                f"{self._name}: `reqd_work_group_size` asks for groups of {required}, "
                f"not {shape.block}."
            )
        super()._check_shape(shape, device, function)

    def _check_arguments(self, values: Sequence[object]) -> Call:
        call = super()._check_arguments(values)
        for checked in call.checked:
            if isinstance(checked, Struct) and checked.pointers:
                raise TypeError(
                    f"{self._name}: `{checked.pointers[0].name}` is an array, but a struct "
                    "cannot hold a pointer in OpenCL. Make it a parameter of its own."
                )
        self._function.check_sizes([x.array if isinstance(x, Memory) else x for x in call.checked])
        return call
