"""Joins the LLVM modules of a kernel and its device functions, in the form that clang gives."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba.cuda import libdevicefuncs
from numba.cuda.cudadrv.driver import LinkerError

from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.lowering import python_hooks
from gpu_notebook.standins.for_numba.kernels import lines, private
from gpu_notebook.support import gpus
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.toolchain.source import Part

BODY = "__numba.function.0"  # The symbol of the kernel's own function.
_INTRINSICS, _HEADER = Path(__file__).with_name("intrinsics.ll"), "numba/library.h"
_LACKING = re.compile(r"llvm\.nvvm\.(?=shfl\.sync\.i32|vote\.sync|match\.(all|any\.sync\.i64))")
_BARRIERS = re.compile(r"llvm\.nvvm\.barrier0\.(?=and|or)")
_FUSABLE = re.compile(r"(= f(?:add|sub|mul)) ")  # NVVM fuses these, as nvcc does.
_BYTE_CAST = re.compile(r'asm +"cvt\.(rni?)\.(\w+)\.(\w+) \$0, \$1;", "=(?:c,h|h,c)"\s*')
_CONSTANT_ARRAY = re.compile(r"^@_cudapy_cmem\S* = .*? constant \[(\d+) x i8\] (.*)", re.MULTILINE)
_TARGET = re.compile(r"^(target |source_filename|; ModuleID).*\n", re.MULTILINE)
_SHARED = re.compile(r'^@"([^"]*)\.(\d+)" = \w+ addrspace\(3\)', re.MULTILINE)
_C_TYPES = {"none": "void", "int16": "short", "int32": "int", "int64": "long long"}
_C_TYPES |= {"float32": "float", "float64": "double"}
_CLASSIFIERS = {"isfinited": "__finite", "isinfd": "__isinf", "isnand": "__isnan"}
_CLASSIFIERS |= {"signbitd": "__signbit"}
# The names that CUDA spells with two underscores.
_INTRINSIC = re.compile(
    r".*_.*|.*2(hi|lo)int|hiloint2double|(brev|clz|ffs|popc)(ll)?|u?(r?hadd|sad|mul(24|hi|64hi))"
    r"|(finite|isinf|isnan|signbit|saturate)f"
)


class Raised(NamedTuple):
    type: type[BaseException]
    arguments: tuple[Any, ...] | None
    place: tuple[str, str, int] | None  # A function, a file and a line.


class Linked(NamedTuple):
    code: str
    parameter_types: list[str]  # LLVM's, for each word of the arguments.
    text: str  # The Python that its lines refer to.
    parts: tuple[Part, ...]
    exceptions: list[Raised]  # By the numbers in their hooks.
    local_bytes: int


def link(result: Any, raises: bool) -> Linked:
    """For one of Numba's compile results. Unless it `raises`, an exception only ends its thread."""
    modules = list(_modules(result.library, {}))
    whole = joined([str(module) for module in modules])
    exceptions, names = [], [result.fndesc.llvm_func_name]
    for function in whole.functions:
        if function.name.startswith(python_hooks.RAISE):
            owner, _, key = function.name.removeprefix(python_hooks.RAISE).rpartition(".")
            module = next(module for module in modules if _defines(module, owner))
            exceptions.append(Raised(*module.exceptions[int(key)]))
            function.name = f"{python_hooks.RAISE}{len(exceptions) - 1}"
        elif not function.is_declaration:
            # Numba's symbols count its compilations, which the build cache would notice.
            names += [] if function.name in names else [function.name]
            function.name = f"__numba.function.{names.index(function.name)}"
            function.linkage = "internal"
    code = without_target(str(whole))
    _check_constants(code)
    if not raises:
        code = re.sub(rf"^  call void @{python_hooks.RAISE}.*\n", "", code, flags=re.MULTILINE)
    code, text, parts = lines.renumbered(code, modules[0].first_line)
    words = modules[0].get_global(names[0]).args[1:]
    types = ["ptr" if str(word.type).endswith("*") else str(word.type) for word in words]
    local_bytes = sum(getattr(each, "local_bytes", 0) for each in modules)  # Numba makes some too.
    return Linked(code, types, text, parts, exceptions, local_bytes)


def _check_constants(code: str) -> None:
    total = sum(int(size) for size, _ in set(_CONSTANT_ARRAY.findall(code)))
    if total > gpus.CONSTANT_BYTES:
        message = (
            f"File uses too much global constant data ({total:,} bytes, {gpus.CONSTANT_BYTES:,} "
            "max): a global array that a kernel names goes there, so pass it as an argument"
        )
        raise user_error(LinkerError(message))


def joined(modules: Sequence[str]) -> Any:
    whole = llvm.parse_assembly(_adjusted(modules[0], 0))
    for number, module in enumerate(list(dict.fromkeys(modules))[1:], 1):
        whole.link_in(llvm.parse_assembly(_adjusted(module, number)))
    if any(function.name.startswith("__numba.") for function in whole.functions):
        intrinsics = _INTRINSICS.read_text("utf-8").replace("define ", "define weak_odr ")
        whole.link_in(llvm.parse_assembly(intrinsics))
    return whole


def without_target(code: str) -> str:
    """Clang has its own words for the same."""
    return _TARGET.sub("", code)


def _defines(module: Any, symbol: str) -> bool:
    return symbol in module.globals and not module.globals[symbol].is_declaration


def _modules(library: Any, seen: dict[Any, None]) -> Iterator[Any]:
    """Each once, in the order of their first calls."""
    module = private.module_of(library)
    seen[library] = None
    yield module
    for function in module.functions:
        for callee in library.linking_libraries if function.is_declaration else ():
            if callee not in seen and _defines(private.module_of(callee), function.name):
                yield from _modules(callee, seen)


def _adjusted(module: str, number: int) -> str:
    text = _BARRIERS.sub("__numba_barrier_", _LACKING.sub("__numba.", module))
    for rounding, target, source in dict.fromkeys(_BYTE_CAST.findall(text)):
        result, operand = ("i8", "i16") if source == "f16" else ("i16", "i8")
        text += f"\ndeclare {result} @__numba_cvt_{rounding}_{target}_{source}({operand})\n"
    text = _BYTE_CAST.sub(r"@__numba_cvt_\1_\2_\3", text)  # PTX has no registers of one byte.
    for name, count in _SHARED.findall(text):  # Two functions may use one name.
        text = text.replace(f'@"{name}.{count}"', f'@"{name}.{number}{count:0>6}"')
    # LLVM would drop a function that is not yet called when its module joins.
    return _FUSABLE.sub(r"\1 contract ", text.replace("define linkonce_odr ", "define weak_odr "))


@functools.cache
def library() -> str:
    """C++ for all that Numba's IR may call."""
    rows, header = [f"#include <{_HEADER}>"], (frontend.INCLUDE / _HEADER).read_text("utf-8")
    for symbol, (result, arguments) in libdevicefuncs.functions.items():
        if f" {symbol}(" not in header:
            name = symbol.removeprefix("__nv_")
            name = f"__{name.removeprefix('fast_')}" if _INTRINSIC.fullmatch(name) else name
            types = [_C_TYPES[str(each.ty)] + ("*" if each.is_ptr else "") for each in arguments]
            parameters = ", ".join(f"{type} x{index}" for index, type in enumerate(types))
            values = ", ".join(f"x{index}" for index in range(len(types)))
            call = f"{_CLASSIFIERS.get(name, name)}({values})"
            rows.append(
                f"EXPORT {_C_TYPES[str(result)]} {symbol}({parameters}) {{ return {call}; }}"
            )
    return "\n".join(rows)
