"""The exceptions of `cuda.core`, and the refusal of what the stand-in lacks."""

from __future__ import annotations

from typing import Any, TypeVar

from gpu_notebook.standins.runtime import publishing
from gpu_notebook.standins.runtime.errors import CudaError
from gpu_notebook.support.tracebacks import user_error

_T = TypeVar("_T")
MODULE = "cuda.core"


class CUDAError(Exception):
    __module__ = MODULE


class NVRTCError(CUDAError):
    __module__ = MODULE


def _translated(error: CudaError) -> CUDAError:
    return CUDAError(f"{error.driver_name}: {error.cause}")


def published(target: _T) -> _T:
    return publishing.publisher(MODULE, _translated)(target)


def lacking(what: str) -> NotImplementedError:
    return user_error(NotImplementedError(f"{what} is not available in the emulated {MODULE}"))


def refusing(owner: str, names: str) -> Any:
    """A class's `__getattr__`, for the attributes that only the real class has."""

    def __getattr__(self: object, name: str) -> Any:
        if name in names.split():
            raise lacking(f"{owner}.{name}")
        raise AttributeError(f"{owner!r} object has no attribute {name!r}")

    return __getattr__
