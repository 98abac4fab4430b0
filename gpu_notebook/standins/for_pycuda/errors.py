"""PyCUDA's exceptions."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from gpu_notebook.standins.runtime import errors, publishing
from gpu_notebook.support.tracebacks import user_error

_T = TypeVar("_T")
DRIVER = "pycuda.driver"
_WORDS = {errors.NOT_FOUND: "named symbol not found"}  # Where the driver's are not the runtime's.


class Error(Exception):
    __module__ = DRIVER


class LogicError(Error):
    __module__ = DRIVER


class LaunchError(Error):
    __module__ = DRIVER


class MemoryError(Error):
    __module__ = DRIVER


class RuntimeError(Error):
    __module__ = DRIVER


class CompileError(Error):
    """`stderr` has the compiler's messages."""

    __module__ = DRIVER

    def __init__(
        self, msg: str, command_line: Sequence[str], stdout: str = "", stderr: str = ""
    ) -> None:
        super().__init__(msg, command_line, stdout, stderr)
        self.msg, self.command_line, self.stdout, self.stderr = msg, command_line, stdout, stderr

    def __str__(self) -> str:
        return f"{self.msg}\n{self.stderr}".rstrip()


def failure(routine: str, status: int, cause: str) -> Error:
    """`routine` is the driver's call, by which users search for the message."""
    kind = MemoryError if status == errors.OUT_OF_MEMORY else LogicError
    words = _WORDS.get(status) or errors.name_and_text(status)[1]
    return user_error(kind(f"{routine} failed: {words} - {cause}"))


def published(module: str = DRIVER, routine: str = "CUDA") -> Callable[[_T], _T]:
    return publishing.publisher(module, lambda error: failure(routine, error.status, error.cause))


def refusing(module: str, names: str) -> Callable[[str], Any]:
    return publishing.refusing(module, "PyCUDA", names)


def lacking(what: str, why: str = "") -> NotImplementedError:
    text = f"{what} is not available in the emulated PyCUDA"
    return user_error(NotImplementedError(f"{text}: {why}" if why else text))


def no_textures(what: str) -> NotImplementedError:
    return lacking(what, "it needs texture references, which CUDA 12 removed")


def refusal(text: str) -> builtins.RuntimeError:
    """Python's RuntimeError, for a mistake of the user's."""
    return user_error(builtins.RuntimeError(text))
