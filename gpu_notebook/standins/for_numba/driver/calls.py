"""The driver's calling convention: ctypes values in, results through pointers, and a status."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from numba.cuda.cudadrv.driver import CudaAPIError
from numba.cuda.cudadrv.drvapi import API_PROTOTYPES
from numba.cuda.cudadrv.error import CudaDriverError

from gpu_notebook.standins.runtime.errors import CudaError
from gpu_notebook.support.tracebacks import public, user_error

_F = TypeVar("_F", bound=Callable[..., Any])
_Reference = type(ctypes.byref(ctypes.c_int()))
_SUCCESS, _NOT_INITIALIZED, _NOT_PERMITTED = 0, 3, 800

_functions: dict[str, Callable[..., int]] = {}


class _Thread(threading.local):
    is_in_callback = False


thread = _Thread()
_started_in: list[int] = []  # The process, once there is one.


def start() -> None:
    """A process that has started CUDA cannot hand it on to a fork."""
    _started_in[:] = [os.getpid()]


def exported(*names: str) -> Callable[[_F], _F]:
    """The function takes plain numbers, and returns what the C function stores through pointers.

    It raises `CudaError`, whose cause is added to the message that Numba would give.
    """

    def export(function: _F) -> _F:
        _functions.update({name: _with_c_convention(name, function) for name in names})
        return function

    return export


def refuse(feature: str, *names: str) -> None:
    @exported(*names)
    def refusal(*arguments: object) -> None:
        # Numba would replace the message of some `CudaAPIError`s with the driver's log.
        raise user_error(CudaDriverError(f"the emulated GPU does not have {feature}"))


def library() -> dict[str, Callable[..., int]]:
    """Each function that Numba knows of, by its name."""
    for name in API_PROTOTYPES.keys() - _functions.keys():
        refuse(f"the driver's {name}", name)
    return _functions


def _with_c_convention(name: str, function: Callable[..., Any]) -> Callable[..., int]:
    @public
    def call(*arguments: Any) -> int:
        if _started_in and _started_in[0] != os.getpid():
            return _NOT_INITIALIZED  # Numba then blames the fork.
        outputs, inputs = [], []
        for argument in arguments:
            if type(argument) is _Reference:
                outputs.append(argument._obj)  # type: ignore[attr-defined]
            elif isinstance(argument, ctypes._SimpleCData):
                inputs.append(argument.value or 0)
            else:
                inputs.append(argument)
        try:
            if thread.is_in_callback:
                raise CudaError(_NOT_PERMITTED, "a stream's callback may not call CUDA")
            results = function(*inputs)
        except CudaError as error:
            message = f"Call to {name} results in {error.driver_name}: {error.cause}"
            raise user_error(CudaAPIError(error.status, message)) from None
        if outputs:
            _store(outputs, results if len(outputs) > 1 else [results])
        return _SUCCESS

    call.__name__ = name
    return call


def _store(outputs: list[Any], results: Any) -> None:
    for output, result in zip(outputs, results, strict=True):
        if isinstance(output, ctypes.Array):
            output[:] = result
        else:
            output.value = result
