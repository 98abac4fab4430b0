"""What the kernels need of Numba's inside. It has no public way to be given another back end."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from numba.core import cgutils, typed_passes
from numba.core.base import BaseContext
from numba.core.compiler_machinery import register_pass
from numba.cuda import codegen, compiler, dispatcher, target
from numba.cuda.cudadrv import nvvm

from gpu_notebook.standins.for_numba.kernels import refusals

Implementation = Callable[[Any, Any], Any]  # Takes a builder and the arguments' values.


class _Nvvm:
    """The front end asks it how data is laid out."""

    data_layout = nvvm._datalayout_i128
    supported_ccs = nvvm.COMPUTE_CAPABILITIES

    def get_version(self) -> tuple[int, int]:
        return 2, 0

    def get_ir_version(self) -> tuple[int, int, int, int]:
        return 2, 0, 3, 1


def replace_lowering(
    lowering: type,
    choose: Callable[[Any, Any, Any, Callable[[Any, Any], Implementation]], Implementation],
    compile_ir: Callable[..., bytes],
) -> None:
    """`choose` gets a context, a function, a signature, and Numba's way to implement those."""

    @register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
        _name = "gpu_notebook_lowering"
        lowering_class = lowering

    def get_function(context: Any, function: Any, signature: Any, _firstcall: bool = True) -> Any:
        def own(function: Any, signature: Any) -> Any:
            return BaseContext.get_function(context, function, signature, _firstcall)

        # Numba calls itself again once it has loaded more implementations.
        return choose(context, function, signature, own) if _firstcall else own(function, signature)

    unfolded = dispatcher.CUDADispatcher.get_call_template

    def get_call_template(function: Any, arguments: Any, keywords: Any) -> Any:
        """As in the numba-cuda package. Numba 0.68 cannot call its own `max` without this."""
        _, folded = function._compiler.fold_argument_types(arguments, keywords)
        return unfolded(function, folded, {})

    through_integers = cgutils.pointer_add

    def pointer_add(builder: Any, pointer: Any, offset: Any, return_type: Any = None) -> Any:
        """Older versions add to an integer, which hides the array that a pointer is from."""
        if not builder.module.triple.startswith("nvptx"):
            return through_integers(builder, pointer, offset, return_type)
        offset = cgutils.intp_t(offset) if isinstance(offset, int) else offset
        moved = builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [offset])
        return builder.bitcast(moved, return_type or pointer.type)

    cgutils.pointer_add = pointer_add
    nvvm.NVVM = _Nvvm
    nvvm.compile_ir = compile_ir
    compiler.NativeLowering = Lowering
    target.CUDATargetContext.get_function = get_function
    dispatcher.CUDADispatcher.get_call_template = get_call_template


def replace_kernels(kernel: type, edition: Callable[[], str]) -> None:
    """With `cache=True`, Numba keeps them apart from a real GPU's and from another `edition`'s."""

    def threads_per_block(launch: Any, specialized: Any) -> int:
        (only,) = specialized.overloads.values()
        return int(launch.thread_per_block or only.max_threads_per_block)

    @functools.wraps(dispatcher._LaunchConfiguration.__call__)
    def launch(shape: Any, *arguments: Any) -> None:
        """It leaves none of Numba's frames between a warning or an error and the user's line."""
        function = shape.dispatcher
        try:
            if function._specialized:
                (chosen,) = function.overloads.values()
            else:
                chosen = function._cuda_call(*arguments)
            chosen.launch(arguments, shape.griddim, shape.blockdim, shape.stream, shape.sharedmem)
        except (Exception, KeyboardInterrupt) as error:
            refusals.hide_frames(error)
            raise

    for_a_gpu = codegen.JITCUDACodegen.magic_tuple
    codegen.JITCUDACodegen.magic_tuple = lambda self: (*for_a_gpu(self), edition())
    dispatcher._Kernel = kernel
    dispatcher._LaunchConfiguration.__call__ = launch
    dispatcher.ForAll._compute_thread_per_block = threads_per_block


def module_of(library: Any) -> Any:
    """The llvmlite module of one compiled function."""
    return library._module


def declare_variable(lower: Any, name: str) -> None:
    lower._alloca_var(name, lower.typeof(name))


def definitions(function_ir: Any, variable: Any) -> list[Any]:
    """What is assigned to it. Numba's public lookup would pass over the variables between."""
    return list(function_ir._definitions.get(variable.name, []))


def user_names(function: Any, parameters: Sequence[str]) -> tuple[str, Sequence[str]]:
    """A kernel's and its parameters'. A ufunc's kernel is Numba's, around the user's function."""
    if not function.__name__.startswith(("__gufunc_", "__vectorized_")):
        return function.__name__, parameters
    core = function.__globals__["__core__"].py_func
    return core.__name__, [*inspect.signature(core).parameters, "out"][: len(parameters)]
