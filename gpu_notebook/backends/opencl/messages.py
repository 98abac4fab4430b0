"""A driver's build log as diagnostics. Every current driver's compiler is a clang."""

from __future__ import annotations

import re

from gpu_notebook.errors import CompileError
from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.source import APPENDED_FILE, USER_FILE, Source

_SEVERITY = r"(?:fatal )?(error|warning): "
_PLACE = r"(.+?):(\d+):(\d+)(?: <Spelling=[^>]*>)?: "
_USUAL = re.compile(f"{_PLACE}{_SEVERITY}(.*)")
_POCL = re.compile(f"{_SEVERITY}{_PLACE}(.*)")
_UNDEFINED = re.compile(r"Cannot find symbol (\w+)")
_MAX_LOG = 2000
_FROM_CUDA = {
    "threadIdx": "get_local_id(0)",
    "blockIdx": "get_group_id(0)",
    "blockDim": "get_local_size(0)",
    "gridDim": "get_num_groups(0)",
    "__global__": "__kernel",
    "__shared__": "__local",
    "__syncthreads": "barrier(CLK_LOCAL_MEM_FENCE)",
}


def failure(log: str, source: Source) -> CompileError:
    if errors := _diagnostics(log, source, "error"):
        return compile_error(errors, source)
    if found := _UNDEFINED.search(log):
        uses = [use.start() for use in re.finditer(rf"\b{found[1]}\b", source.text)]
        line = source.text.count("\n", 0, uses[-1]) + 1 if uses else None
        return compile_error([Diagnostic(f"`{found[1]}` is used but never defined", line)], source)
    return CompileError(f"the OpenCL driver could not build this:\n{log.strip()[:_MAX_LOG]}")


def bad_options(log: str, source: Source) -> CompileError:
    said = log.strip()[:_MAX_LOG] or " ".join(source.options)
    return CompileError(f"the OpenCL driver does not accept the options: {said}")


def warnings(log: str, source: Source) -> list[Diagnostic]:
    return _diagnostics(log, source, "warning")


def _diagnostics(log: str, source: Source, wanted: str) -> list[Diagnostic]:
    found = []
    for text in log.splitlines():
        if match := _POCL.match(text):
            severity, file, line, column, message = match.groups()
        elif match := _USUAL.match(text):
            file, line, column, severity, message = match.groups()
        else:
            continue
        if severity != wanted:
            continue
        for name, ours in _FROM_CUDA.items():
            if f"'{name}'" in message:
                message += f". That is CUDA; OpenCL C has `{ours}`"
        if file == USER_FILE and 1 <= int(line) <= source.text.count("\n") + 1:
            found.append(Diagnostic(message, int(line), source.column(int(line), int(column))))
        elif file == APPENDED_FILE and not source.after:
            last = source.text.rstrip().count("\n") + 1
            found.append(Diagnostic(f"{message}, at the end of the source", last))
        else:
            found.append(Diagnostic(message))
    return list(dict.fromkeys(found))
