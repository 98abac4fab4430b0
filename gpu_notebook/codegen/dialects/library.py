"""A dialect's library of functions, of which a program gets only those that it calls.

A function whose name ends in `_T` stands for each dtype that has none of its own: `op_abs_T` gives
`op_abs_i32`, with the type of int32 for T.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from importlib import resources

from gpu_notebook.support import dtypes

# Comments, a line at the margin, and the lines that continue it.
_DEFINITION = re.compile(r"^(?://.*\n)*\w[^(\n]*?(\w+)\(.*\n(?:[ }#].*\n)*", re.MULTILINE)
_CALL = re.compile(r"\b(\w+)\(")


@functools.cache
def header(name: str) -> str:
    return resources.files("gpu_notebook.codegen").joinpath("include", name).read_text("utf-8")


class Library:
    def __init__(self, text: str, type: Callable[[str], str]) -> None:
        self._type = type
        self._definitions: dict[str, str] = {}
        for match in _DEFINITION.finditer(text):  # Overloads come together.
            self._definitions[match[1]] = self._definitions.get(match[1], "") + match[0]

    def function(self, op: str, dtype: dtypes.DType) -> str | None:
        """The name of its function for an operation, if it has one."""
        name = f"op_{op}_{dtype.short}"
        return name if name in self._definitions or f"op_{op}_T" in self._definitions else None

    def link(self, text: str) -> str:
        """The text after the functions that it needs, each after those that it calls."""
        needed: dict[str, str] = {}
        self._gather(text, needed)
        return "\n".join([*needed.values(), text])

    def _gather(self, text: str, needed: dict[str, str]) -> None:
        for name in dict.fromkeys(_CALL.findall(text)):
            if name not in needed and (definition := self._definition(name)):
                needed[name] = ""  # It may call itself.
                self._gather(definition, needed)
                del needed[name]
                needed[name] = definition

    def _definition(self, name: str) -> str | None:
        stem, _, suffix = name.rpartition("_")
        if name in self._definitions or suffix not in dtypes.BY_SHORT:
            return self._definitions.get(name)
        template = re.sub(r"_T\b", f"_{suffix}", self._definitions.get(f"{stem}_T", ""))
        return re.sub(r"\bT\b", self._type(dtypes.BY_SHORT[suffix].name), template)
