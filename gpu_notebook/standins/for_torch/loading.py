"""From an extension's sources to its module and its operators."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from gpu_notebook.errors import CompileError
from gpu_notebook.programs.building import objects
from gpu_notebook.standins.for_torch import building, modules, operators
from gpu_notebook.standins.for_torch.building import Extension, File, Flags
from gpu_notebook.standins.for_torch.running import Process
from gpu_notebook.standins.runtime import clock
from gpu_notebook.support import emulated


class _BuildError(CompileError, RuntimeError):
    """PyTorch raises a RuntimeError."""


_BuildError.__name__ = _BuildError.__qualname__ = "CompileError"
_BuildError.__module__ = "gpu_notebook"


def build(name: str, files: Sequence[File], flags: Flags) -> Extension:
    if not (isinstance(name, str) and name.isidentifier()):
        raise ValueError(f"an extension's name must be an identifier, not {name!r}")
    if not files:
        raise ValueError(f"the extension {name} has no sources")
    try:
        with clock.paused():
            return Extension(name, building.compiled(name, files, flags), flags.for_linker)
    except CompileError as error:
        raise _failure(name, error) from None


def start(extension: Extension, is_module: bool = True) -> ModuleType | None:
    try:
        process = Process(extension)  # That compiles its kernels.
    except CompileError as error:
        raise _failure(extension.name, error) from None
    operators.register(extension.name, process, extension.text)
    return modules.module_of(extension.name, process, extension.text) if is_module else None


def built(name: str, path: str, for_linker: Sequence[str]) -> dict[str, Any]:
    """The members of a module that setups.py has written."""
    if not emulated.replaces_libraries():
        raise ImportError(f"{name} was built for the emulated GPU: use %gpuemulate first")
    extension = Extension(name, objects.units_in(Path(path)) or [], for_linker)
    members = vars(start(extension))
    return {key: value for key, value in members.items() if not key.startswith("__")}


def _failure(name: str, error: CompileError) -> CompileError:
    return _BuildError(f"Error building extension '{name}':\n{error}", error.line)
