"""The exceptions of CUDA's runtime and driver, as CuPy has them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from gpu_notebook.standins.runtime import errors, publishing

_T = TypeVar("_T")


class _StatusError(RuntimeError):
    """`cause` is what a GPU would leave you to find out."""

    def __init__(self, status: int, cause: str = "") -> None:
        self.status, self._cause = status, cause
        words = [self._name(), errors.name_and_text(status)[1], cause]
        super().__init__(": ".join(filter(None, words)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.status, self._cause)

    def _name(self) -> str:
        return errors.name_and_text(self.status)[0]


class CUDARuntimeError(_StatusError):
    __module__ = "cupy.cuda.runtime"


class CUDADriverError(_StatusError):
    __module__ = "cupy.cuda.driver"

    def _name(self) -> str:
        return errors.driver_name(self.status)


def published(module: str) -> Callable[[_T], _T]:
    return publishing.publisher(module, lambda error: CUDARuntimeError(error.status, error.cause))


def refusing(module: str, names: str) -> Callable[[str], Any]:
    return publishing.refusing(module, "CuPy", names)
