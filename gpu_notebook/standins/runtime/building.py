"""Compiling a library's CUDA C++ for the emulated GPU, with nvcc's options."""

from __future__ import annotations

from collections.abc import Sequence

from gpu_notebook.errors import CompileError
from gpu_notebook.frontends import languages
from gpu_notebook.frontends.cuda.module import CudaModule
from gpu_notebook.frontends.cuda.parts import parts_of
from gpu_notebook.kernels import inputs
from gpu_notebook.kernels.module import Kernel
from gpu_notebook.programs import options as nvcc_options
from gpu_notebook.standins.runtime import clock, pointers
from gpu_notebook.toolchain.source import Part


def build(
    text: str, options: Sequence[str], before: str = "", parts: tuple[Part, ...] = ()
) -> CudaModule:
    """`before` shifts none of the text's lines. Raises CompileError."""
    try:
        chosen = nvcc_options.for_cpu(nvcc_options.checked(options))
    except ValueError as error:
        raise CompileError(str(error)) from None
    settings = inputs.Settings(
        inputs.source_text(text), chosen.preamble + before, chosen.for_device, parts=parts
    )
    cuda = languages.find("cuda")
    with clock.paused():
        return CudaModule(cuda.build(cuda.device_for("cpu", None), "cpu", settings))


def kernels_by_symbol(module: CudaModule) -> dict[str, Kernel]:
    """As the driver finds them, without templates. Raises CompileError if host code hid one."""
    build = module._build
    parts = build.memo.get("parts", lambda: parts_of(build.device, build.settings))
    if parts.refusal is not None:
        raise parts.refusal
    return {symbol: module._kernels[x.name] for symbol, x in parts.built.signatures.items()}


def variable(module: CudaModule, name: str) -> pointers.Bytes | None:
    """A `__device__` or `__constant__` one. Copies and kernels then take its address."""
    if name not in module._variables.names():
        return None
    data: pointers.Bytes = module._variables._home(name).owner
    pointers.note_variable(data)
    return data
