"""What the kernels need of Numba's inside. It has no public way to be given another back end."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from numba.core import typed_passes
from numba.core.compiler_machinery import register_pass
from numba.cuda import compiler, dispatcher, target
from numba.cuda.cudadrv import nvvm

Implementation = Callable[[Any, Any], Any]  # Takes a builder and the arguments' values.


class _Nvvm:
    """The front end asks it how data is laid out."""

    data_layout = nvvm._datalayout_i128
    supported_ccs = nvvm.COMPUTE_CAPABILITIES

    def get_version(self) -> tuple[int, int]:
        return 2, 0

    def get_ir_version(self) -> tuple[int, int, int, int]:
        return 2, 0, 3, 1


def replace_back_end(
    kernel: type,
    lowering: type,
    choose: Callable[[Any, Any, Any, Callable[[Any, Any], Implementation]], Implementation],
    block_size: Callable[[Any, int], int],
    refuse_ptx: Callable[[], NoReturn],
) -> None:
    """`choose` gets a context, a function, a signature, and Numba's way to implement those."""

    @register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
        _name = "gpu_notebook_lowering"
        lowering_class = lowering

    def get_function(context: Any, function: Any, signature: Any, _firstcall: bool = True) -> Any:
        def own(function: Any, signature: Any) -> Implementation:
            base = super(target.CUDATargetContext, context)
            return base.get_function(function, signature, _firstcall)  # type: ignore[no-any-return]

        # Numba calls itself again once it has loaded more implementations.
        return choose(context, function, signature, own) if _firstcall else own(function, signature)

    def threads_per_block(launch: Any, specialized: Any) -> int:
        (only,) = specialized.overloads.values()
        return launch.thread_per_block or block_size(only, launch.sharedmem)

    nvvm.NVVM = _Nvvm
    nvvm.compile_ir = lambda *_, **__: refuse_ptx()
    compiler.NativeLowering = Lowering
    target.CUDATargetContext.get_function = get_function
    dispatcher._Kernel = kernel
    dispatcher.ForAll._compute_thread_per_block = threads_per_block


def module_of(library: Any) -> Any:
    """The llvmlite module of one compiled function."""
    return library._module


def declare_variable(lower: Any, name: str) -> None:
    lower._alloca_var(name, lower.typeof(name))
