"""Clang's IR from before its passes, which travels at the end of the IR from after them.

There each local variable is still an `alloca` with its name, and clang clears it where it is
declared, by an instruction with an annotation. Only `unset_locals.py` wants those instructions.
"""

from __future__ import annotations

import re

FLAGS = ("-ftrivial-auto-var-init=zero", "-mllvm", "-print-before=forceattrs")
_DUMP = re.compile(r"^; \*\*\* IR Dump Before .*\n", re.MULTILINE)
_METADATA = re.compile(r"^!.*\n", re.MULTILINE)
_SEPARATOR = "\n; Before any pass:\n"
_ANNOTATION = re.compile(r'^(!\d+) = !\{!"auto-init"\}$', re.MULTILINE)


def from_log(log: str) -> tuple[str, str]:
    """The IR that clang has dumped after its messages, if any, and those messages."""
    title = _DUMP.search(log)
    if title is None:
        return "", log
    last = _METADATA.match(log, log.rfind("\n!") + 1)  # A module ends with its metadata.
    end = last.end() if last else len(log)
    return log[title.end() : end], log[: title.start()] + log[end:]


def attach(optimised: str, unoptimised: str) -> str:
    return optimised + _SEPARATOR + unoptimised if unoptimised else optimised


def detach(text: str) -> tuple[str, str]:
    """What `attach` was given."""
    optimised, _, unoptimised = text.partition(_SEPARATOR)
    return optimised, unoptimised


def clearings(text: str) -> list[str]:
    """The rows that clear a variable where it is declared."""
    found = _ANNOTATION.search(text) if '!"auto-init"' in text else None
    if found is None:
        return []
    annotation = re.compile(rf", !annotation {found[1]}\b")
    return [row for row in text.split("\n") if "!annotation" in row and annotation.search(row)]


def without_clearings(text: str) -> str:
    """A GPU clears nothing, and a large array would take time."""
    dropped = set(clearings(text))
    return "\n".join(row for row in text.split("\n") if row not in dropped) if dropped else text
