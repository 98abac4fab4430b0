"""Compiling and launching. NVRTC's rules are those of CuPy's raw kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cuda_core.devices import Buffer, options_of, stream_of
from gpu_notebook.standins.for_cuda_core.errors import NVRTCError, lacking, published, refusing
from gpu_notebook.standins.for_cupy.cuda.errors import CUDADriverError
from gpu_notebook.standins.for_cupy.kernels.errors import CompileException
from gpu_notebook.standins.for_cupy.kernels.modules import Function, Module
from gpu_notebook.standins.for_cupy.kernels.raw import with_nvrtc
from gpu_notebook.standins.runtime import launching
from gpu_notebook.standins.runtime.errors import NOT_FOUND, CudaError
from gpu_notebook.support.tracebacks import user_error

# The compiler's option for each of ProgramOptions' that takes one value or several.
_VALUES = {
    **{"arch": "-arch=", "std": "-std=", "include_path": "-I", "pre_include": "--pre-include="},
    **{"define_macro": "-D", "undefine_macro": "-U"},
}
_SWITCHES = {
    **{"relocatable_device_code": "-rdc", "fma": "--fmad", "ftz": "--ftz"},
    **{"prec_div": "--prec-div", "prec_sqrt": "--prec-sqrt"},
}
_CHANGE_NO_RESULT = """
name debug lineinfo device_code_optimize ptxas_options max_register_count disable_warnings minimal
extra_device_vectorization device_int128 no_cache brief_diagnostics diag_suppress split_compile
"""
_NUMBERS = (int, float, complex, np.number, np.bool_)
_C_NUMBERS = tuple(map(np.ctypeslib.as_ctypes_type, "?bhiqBHIQfd"))


@published
class ProgramOptions:
    """The compiler's options, as keywords."""

    def __init__(self, **options: Any) -> None:
        for name in options.keys() - {*_VALUES, *_SWITCHES, *_CHANGE_NO_RESULT.split()}:
            if name != "use_fast_math":
                raise lacking(f"The option `{name}` of ProgramOptions")
        vars(self).update(options)

    def _words(self) -> tuple[str, ...]:
        words = []
        for name, value in vars(self).items():
            if name == "use_fast_math" and value:
                words.append("--use_fast_math")
            elif name in _SWITCHES and value is not None:
                words.append(f"{_SWITCHES[name]}={'true' if value else 'false'}")
            elif name in _VALUES and value is not None:
                is_pair = name == "define_macro" and isinstance(value, tuple) and len(value) == 2
                for each in [value] if is_pair or isinstance(value, str) else value:
                    words.append(
                        _VALUES[name] + (each if isinstance(each, str) else "=".join(each))
                    )
        return tuple(words)


@published
class Program:
    """A source in CUDA C++."""

    backend = "NVRTC"

    def __init__(self, code: str, code_type: str, options: Any = None) -> None:
        if code_type.lower() in ("ptx", "nvvm"):
            raise lacking(f"A program in {code_type}, which only a GPU can run,")
        if code_type.lower() != "c++":
            raise user_error(RuntimeError(f"Unsupported code_type={code_type!r}"))
        self._code, self._options = code, options_of(ProgramOptions, options)

    def compile(
        self, target_type: str, name_expressions: Sequence[str] = (), logs: Any = None
    ) -> ObjectCode:
        if target_type == "ltoir":
            raise lacking("Compiling to ltoir")
        if target_type not in ("cubin", "ptx"):
            raise ValueError(f'Unsupported target_type="{target_type}" for NVRTC')
        try:
            return ObjectCode(with_nvrtc(self._code, self._options._words(), name_expressions))
        except CompileException as error:
            text = f"NVRTC_ERROR_COMPILATION, compilation log:\n\n{error}"
            raise user_error(NVRTCError(text)) from None

    def close(self) -> None:
        """It holds nothing."""


@published
class ObjectCode:
    """A compiled program."""

    def __init__(self, module: Module) -> None:
        self._module = module

    def get_kernel(self, name: str) -> Kernel:
        try:
            return Kernel(self._module.get_function(name))
        except CUDADriverError:
            cause = 'A kernel must be `extern "C"`, or among the `name_expressions` of `compile`'
            raise CudaError(NOT_FOUND, f"there is no symbol `{name}`. {cause}.") from None

    @staticmethod
    def from_cubin(*args: Any, **kwargs: Any) -> None:
        raise lacking("Loading compiled code, which only a GPU can run,")

    from_ptx = from_fatbin = from_library = from_ltoir = from_object = from_cubin
    __getattr__ = refusing("ObjectCode", "code code_type get_module handle name symbol_mapping")


@published
class Kernel:
    """What `launch` takes."""

    def __init__(self, function: Function) -> None:
        self._kernel = function._kernel
        self.num_arguments = len(self._kernel._signature.parameters)

    __getattr__ = refusing("Kernel", "arguments_info attributes handle occupancy")


def _three(name: str, given: Any) -> tuple[int, ...]:
    sizes = given if isinstance(given, tuple) else (given,)
    if len(sizes) > 3 or not all(isinstance(size, int) for size in sizes):
        text = f"LaunchConfig.{name} must be an int, or a tuple with up to 3 ints (got {given!r})"
        raise ValueError(text)
    if min(sizes, default=1) < 1:
        raise ValueError(f"LaunchConfig.{name} value must be >= 1 (got {given})")
    return (*sizes, 1, 1, 1)[:3]


@published
class LaunchConfig:
    """The shape of a launch. `cooperative_launch` was the last one's name before version 1."""

    def __init__(
        self,
        grid: Any = None,
        cluster: Any = None,
        block: Any = None,
        shmem_size: int | None = None,
        is_cooperative: bool = False,
        *,
        cooperative_launch: bool = False,
    ) -> None:
        self.grid, self.block = _three("grid", grid), _three("block", block)
        if cluster is not None:
            raise lacking("A cluster of blocks")
        self.cluster, self.shmem_size = None, shmem_size or 0
        self.is_cooperative = is_cooperative or cooperative_launch

    def __repr__(self) -> str:
        return f"LaunchConfig({', '.join(f'{name}={x}' for name, x in vars(self).items())})"


def _argument(value: Any) -> Any:
    if isinstance(value, (*_NUMBERS, Buffer)):
        return value
    if isinstance(value, _C_NUMBERS):
        return np.dtype(type(value)).type(value.value)
    cure = ". Pass its address, as in `x.data.ptr`" if hasattr(value, "shape") else ""
    raise TypeError(f"the argument is of unsupported type: {type(value)}{cure}")


@published
def launch(stream: Any, config: LaunchConfig, kernel: Kernel, *kernel_args: Any) -> None:
    """Arrays are passed by their addresses, and Python's numbers take 64 bits."""
    stream_of(stream)
    if not (isinstance(config, LaunchConfig) and isinstance(kernel, Kernel)):
        raise TypeError("launch takes a stream, a LaunchConfig, a Kernel and then its arguments")
    args, shape = [_argument(each) for each in kernel_args], (config.grid, config.block)
    launching.launch(
        kernel._kernel,
        *shape,
        args,
        config.shmem_size,
        cooperative=config.is_cooperative,
        shared_name="shmem_size",
    )
