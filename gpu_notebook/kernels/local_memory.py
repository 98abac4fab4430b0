"""The argument for a `__local` pointer."""

from __future__ import annotations

import numbers
import sys
from dataclasses import dataclass

from gpu_notebook.kernels.scalars import BadArgument, described


@dataclass(frozen=True)
class LocalMemory:
    """For a `__local` pointer of an OpenCL kernel: so many bytes, which each work-group gets."""

    __module__ = "gpu_notebook"

    nbytes: int

    def __post_init__(self) -> None:
        if not isinstance(self.nbytes, numbers.Integral) or isinstance(self.nbytes, bool):
            raise TypeError(f"LocalMemory takes a number of bytes, not {described(self.nbytes)}")
        if self.nbytes < 1:
            raise ValueError(f"LocalMemory needs at least one byte, not {self.nbytes}")


def local_bytes(value: object, element_bytes: int) -> int:
    """Takes PyOpenCL's LocalMemory too."""
    pyopencl = sys.modules.get("pyopencl")
    if isinstance(value, LocalMemory):
        nbytes = int(value.nbytes)
    elif pyopencl is not None and isinstance(value, pyopencl.LocalMemory):
        nbytes = value.size
    else:
        raise BadArgument(f"got {described(value)}. Pass `gn.LocalMemory(nbytes)`.")
    if not nbytes or nbytes % element_bytes:
        raise BadArgument(
            f"got {nbytes} bytes, and each element takes {element_bytes}. "
            f"For n elements, pass `gn.LocalMemory(n * {element_bytes})`.",
            ValueError,
        )
    return nbytes
