"""The driver's calling convention: ctypes values in, results through pointers, and a status."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from numba.cuda.cudadrv import enums
from numba.cuda.cudadrv.driver import CudaAPIError

from gpu_notebook.support.tracebacks import user_error

_F = TypeVar("_F", bound=Callable[..., Any])
_Reference = type(ctypes.byref(ctypes.c_int()))

FUNCTIONS: dict[str, Callable[..., int]] = {}


class Failure(Exception):
    """`status` is a name such as "INVALID_VALUE". A GPU's driver would not give the `cause`."""

    def __init__(self, status: str, cause: str) -> None:
        self.status, self.cause = f"CUDA_ERROR_{status}", cause


class _State(threading.local):
    is_in_callback = False


state = _State()
_is_forked = False


def _forked() -> None:
    global _is_forked
    _is_forked = True


def refuse_forks() -> None:
    """A process that has started CUDA cannot hand it on."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forked)


def exported(*names: str) -> Callable[[_F], _F]:
    """The function takes plain numbers, and returns what the C function stores through pointers."""

    def export(function: _F) -> _F:
        FUNCTIONS.update({name: _with_c_convention(name, function) for name in names})
        return function

    return export


def _with_c_convention(name: str, function: Callable[..., Any]) -> Callable[..., int]:
    def call(*arguments: Any) -> int:
        if _is_forked:
            return int(enums.CUDA_ERROR_NOT_INITIALIZED)
        outputs, inputs = [], []
        for argument in arguments:
            if type(argument) is _Reference:
                outputs.append(argument._obj)
            elif isinstance(argument, ctypes._SimpleCData):
                inputs.append(argument.value or 0)
            else:
                inputs.append(argument)
        try:
            if state.is_in_callback:
                raise Failure("NOT_PERMITTED", "a stream's callback may not call CUDA")
            results = function(*inputs)
        except Failure as failure:
            message = f"Call to {name} results in {failure.status}: {failure.cause}"
            raise user_error(CudaAPIError(getattr(enums, failure.status), message)) from None
        for output, result in zip(
            outputs, results if len(outputs) > 1 else [results], strict=False
        ):
            if isinstance(output, ctypes.Array):
                output[:] = result
            else:
                output.value = result
        return 0

    call.__name__ = name
    return call
