"""Write a GPU kernel in a notebook cell and run it on an NVIDIA GPU or on any CPU."""

import importlib as _importlib
import typing as _typing

# Imported now, so that the function `devices` replaces the subpackage of that name once and for
# all. Python binds a subpackage only when it first loads it.
from gpu_notebook.devices.selection import device, devices, synchronize, use
from gpu_notebook.errors import CompileError, CompileWarning, DeviceError, Error, KernelError

if _typing.TYPE_CHECKING:
    from gpu_notebook.devices.report import capabilities
    from gpu_notebook.kernels.kernel import Kernel
    from gpu_notebook.kernels.module import Module, compile
    from gpu_notebook.kernels.timing import Timing
    from gpu_notebook.tape.creation import empty, empty_like, tensor, zeros, zeros_like
    from gpu_notebook.tape.tensor import Tensor

__all__ = [
    "CompileError",
    "CompileWarning",
    "DeviceError",
    "Error",
    "Kernel",
    "KernelError",
    "Module",
    "Tensor",
    "Timing",
    "capabilities",
    "compile",
    "device",
    "devices",
    "empty",
    "empty_like",
    "synchronize",
    "tensor",
    "use",
    "zeros",
    "zeros_like",
]

# Names that load on first use, and their modules.
_LAZY = {
    "Kernel": "kernels.kernel",
    "Module": "kernels.module",
    "Tensor": "tape.tensor",
    "Timing": "kernels.timing",
    "capabilities": "devices.report",
    "compile": "kernels.module",
    "empty": "tape.creation",
    "empty_like": "tape.creation",
    "load_ipython_extension": "magics.extension",
    "tensor": "tape.creation",
    "unload_ipython_extension": "magics.extension",
    "zeros": "tape.creation",
    "zeros_like": "tape.creation",
}

if not _typing.TYPE_CHECKING:  # A type checker would let any misspelt name pass.

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(_importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
        globals()[name] = value
        return value


def __dir__() -> list[str]:
    return list(__all__)
