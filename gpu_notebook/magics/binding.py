"""Kernels as notebook variables: binding them safely, and retiring those of a failed cell."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from IPython.core.error import UsageError

from gpu_notebook.frontends import languages
from gpu_notebook.kernels.module import Kernel, Module
from gpu_notebook.ufuncs.ufunc import Ufunc

Kernels = Module | dict[str, Kernel]

_CELL_FAILED = (
    "is out of date: the cell that defines it failed the last time it ran. "
    "Fix that cell and run it again."
)
_DEFINED = re.compile(r"(\w+)\s*\([^;{}]*\)\s*(?:noexcept\s*)?\{|__device__[^;{}(]*?(\w+)\s*\(")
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


def retire(namespace: dict[str, Any], cell: str, name: str | None, has_ufuncs: bool) -> None:
    """After a cell has failed, stop the kernels that it was meant to replace from running."""

    def retire_each(names: Iterable[str], kind: Any) -> None:
        for variable in map(_variable, names):
            if isinstance(namespace.get(variable), kind):
                namespace[variable]._definition.retire(_CELL_FAILED)

    if name is not None:
        return retire_each([name], Kernel | Module)
    for language in languages.TABLE.values():  # The line that names its own may be what is wrong.
        retire_each(language.guess_kernels(cell), Kernel)
    if has_ufuncs:  # Else it may only have a copy of a function.
        retire_each(map("".join, _DEFINED.findall(cell)), Ufunc)


def _variable(name: str) -> str:
    return unicodedata.normalize("NFKC", name)  # As Python reads identifiers.


def _why_not(namespace: dict[str, Any], variable: str) -> str | None:
    if not variable.isidentifier() or keyword.iskeyword(variable):
        return "Python does not allow that name"
    if variable in namespace and not isinstance(namespace[variable], Kernel | Module):
        kind = type(namespace[variable]).__name__
        return f"that would replace a value of type {kind} (`del {variable}` frees the name)"
    return None
