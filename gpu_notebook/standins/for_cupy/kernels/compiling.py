"""Compiling as CuPy does: its options, its headers and its exception."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.cuda.declarations import parse, without_comments
from gpu_notebook.frontends.cuda.module import CudaModule
from gpu_notebook.kernels.inputs import source_text
from gpu_notebook.standins.for_cupy.kernels import nvrtc
from gpu_notebook.standins.for_cupy.kernels.errors import CompileException
from gpu_notebook.standins.runtime import building
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.source import Part, Source

# What the kernels that CuPy writes have with no #include.
HEADERS = "".join(
    f"#include <cupy/{name}>\n"
    for name in ("complex.cuh", "carray.cuh", "atomics.cuh", "math_constants.h")
)
ON_DEVICE = "--device-as-default-execution-space"  # CuPy always gives NVRTC this.
_RELOCATABLE = ("-dc", "--device-c")
# NVRTC's, which nvcc lacks.
_IGNORED = re.compile(
    r"--?(default-device|device-as-default-execution-space|minimal|device-int128)"
)
_NO_HEADER = (
    'cannot open source file "{}": NVRTC has no standard headers. Remove the #include, or give '
    "a raw kernel backend='nvcc'"
)
_DECLARING = ("function_definition", "declaration", "field_declaration")
_AROUND_A_FUNCTION = ("pointer_declarator", "reference_declarator")


def build(
    text: str,
    options: Sequence[str],
    before: str = "",
    parts: tuple[Part, ...] = (),
    is_nvrtc: bool = True,
) -> CudaModule:
    """`before` shifts none of the text's lines. Raises CompileError."""
    given = ["-rdc=true" if x in _RELOCATABLE else x for x in options if not _IGNORED.fullmatch(x)]
    text = compiled = source_text(text)
    may_find_headers = any(re.match(r"-I|--?(pre-)?include", x) for x in options)
    if is_nvrtc and not may_find_headers and "__CUDACC_RTC__" not in without_comments(text):
        compiled = nvrtc.STANDARD_HEADER.sub(r"#error no header \1", text)  # An `#if` may skip it.
        before = nvrtc.without_extras(before, text, options)
    if {ON_DEVICE, "-default-device"} & set(options):
        compiled = _on_device_by_default(compiled)
    try:
        return building.build(compiled, given, before, parts)
    except CompileError as error:
        if not (missing := re.match(r"line [^:]*: no header (\S+)", str(error))):
            raise
        found = next(x for x in nvrtc.STANDARD_HEADER.finditer(text) if x[1] == missing[1])
        line = text.count("\n", 0, found.start()) + 1
        problem = Diagnostic(_NO_HEADER.format(missing[1]), line)
        raise compile_error([problem], Source(text, parts=parts)) from None


def _on_device_by_default(text: str) -> str:
    """A function is the device's unless it says otherwise. Clang has no option for that."""
    macros = re.findall(r"#\s*define\s+(\w+).*__(?:global|device|host)__", text)
    said = re.compile(rf"\b({'|'.join(['__global__', '__device__', '__host__', *macros])})\b")
    data, starts, stack = bytearray(text.encode()), [], [parse(text)]
    while stack:
        node = stack.pop()
        declarator = node.child_by_field_name("declarator") if node.type in _DECLARING else None
        while declarator is not None and declarator.type in _AROUND_A_FUNCTION:
            declarator = declarator.named_children[-1]
        if declarator is None or declarator.type != "function_declarator":
            stack += node.named_children if node.type != "compound_statement" else []
        elif not declarator.named_children[0].type.startswith("parenthesized"):  # A pointer to one.
            # An annotation may be left outside the node, when the parser stumbles over it.
            first = max(data.rfind(end, 0, node.start_byte) for end in (b";", b"}", b"{")) + 1
            head = data[first : declarator.start_byte].decode(errors="replace")
            if not said.search(re.sub(r"#.*", "", without_comments(head))):
                starts.append(node.start_byte)
    for start in sorted(starts, reverse=True):
        data[start:start] = b"__device__ "
    return data.decode()


def failure(error: Any, text: str, name: str, options: Sequence[str], backend: str) -> Exception:
    """What CuPy raises for a CompileError or a message."""
    return user_error(CompileException(nvrtc.explained(str(error)), text, name, options, backend))
