"""Kernels as notebook variables: binding them safely, and retiring those of a failed cell."""

from __future__ import annotations

import keyword
import unicodedata
from collections.abc import Mapping
from typing import Any

from IPython.core.error import UsageError

from gpu_notebook.frontends import languages
from gpu_notebook.kernels.module import Kernel, Module

Kernels = Module | dict[str, Kernel]

CELL_FAILED = (
    "is out of date: the cell that defines it failed the last time it ran. "
    "Fix that cell and run it again."
)

_HINT = "Rename it, or add `--name module` and launch it as module[{name!r}]."


def check_module_name(namespace: dict[str, Any], name: str) -> None:
    if problem := _why_not(namespace, _variable(name)):
        raise UsageError(f"--name {name}: {problem}")


def bind_module(namespace: dict[str, Any], module: Module, name: str) -> None:
    _bind(namespace, {_variable(name): module})


def bind_kernels(namespace: dict[str, Any], kernels: Kernels) -> None:
    """Each under its own name, and all or none."""
    bound: dict[str, Kernel] = {}
    for full in kernels:
        variable = _variable(full.split("::")[-1])
        problem = _why_not(namespace, variable)
        if variable in bound:
            problem = f"so is {bound[variable].name}"
        if problem:
            hint = _HINT.format(name=full)
            raise UsageError(
                f"the kernel {full} would be the variable `{variable}`, but {problem}. {hint}"
            )
        bound[variable] = kernels[full]
    _bind(namespace, bound)


def _bind(namespace: dict[str, Any], bound: Mapping[str, Kernel | Module]) -> None:
    """Tapes that launch what is replaced stop running, unless the new one is the same."""
    for variable, new in bound.items():
        if isinstance(old := namespace.get(variable), Kernel | Module):
            modules = [x.module if isinstance(x, Kernel) else x for x in (old, new)]
            is_same = type(old) is type(new) and Module._is_same(*modules)
            if is_same and not old._definition.outdated:
                new._definition = old._definition
            else:
                old._definition.replace()
    namespace.update(bound)


def retire(namespace: dict[str, Any], cell: str, name: str | None) -> None:
    """After a cell has failed, stop the kernels that it was meant to replace from running."""
    if name is not None:
        if isinstance(old := namespace.get(_variable(name)), Kernel | Module):
            old._definition.retire(CELL_FAILED)
        return
    # The cell's first line may be what is wrong, so its language is not known.
    for language in languages.TABLE.values():
        for variable in language.guess_kernels(cell):
            if isinstance(old := namespace.get(_variable(variable)), Kernel):
                old._definition.retire(CELL_FAILED)


def _variable(name: str) -> str:
    return unicodedata.normalize("NFKC", name)  # As Python reads identifiers.


def _why_not(namespace: dict[str, Any], variable: str) -> str | None:
    if not variable.isidentifier() or keyword.iskeyword(variable):
        return "Python does not allow that name"
    if variable in namespace and not isinstance(namespace[variable], Kernel | Module):
        kind = type(namespace[variable]).__name__
        return f"that would replace a value of type {kind} (`del {variable}` frees the name)"
    return None
