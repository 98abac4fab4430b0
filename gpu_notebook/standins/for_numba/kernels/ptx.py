"""PTX to read, from `compile_ptx` and `inspect_asm`. Clang makes it, and nothing here runs it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NoReturn

from numba.cuda.cudadrv.error import NvvmSupportError

from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.lowering import python_hooks
from gpu_notebook.standins.for_numba.kernels import linking
from gpu_notebook.support import emulated
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.toolchain.source import Source

_HOOK = re.compile(rf'^declare \w+ @("?({python_hooks.PREFIX}(?:index|raise)\.[^"(]*)"?)\(.*', re.M)
_DEBUG_INFO = re.compile(r",? !dbg !\d+|^!llvm\.dbg\.cu .*|^ *#dbg_.*", re.MULTILINE)
_HEADER = re.compile(r"^(define .*\))", re.MULTILINE)
_NOTE = "// Written by gpu_notebook with clang. NVIDIA's compiler gives other code.\n"


def refuse(what: str) -> NoReturn:
    raise user_error(NvvmSupportError(f"the emulated GPU has no {what}: that needs NVIDIA's tools"))


def compile_ir(modules: str | Sequence[str], **options: Any) -> bytes:
    """It takes what Numba's function of that name takes."""
    if "gen-lto" in options:
        refuse("LTO-IR")
    code = linking.joined([modules] if isinstance(modules, str) else modules)
    for variable in code.global_variables:
        if not variable.name.startswith("llvm."):  # PTX takes no dots in a name.
            variable.name = re.sub(r"\W", "_", variable.name, flags=re.ASCII)
    text = linking.without_target(str(code))
    if re.search(r"emissionKind: (FullDebug|DebugDirectivesOnly)", text):
        refuse("PTX with `debug=True` or `lineinfo=True`")
    text = _HOOK.sub(_definition, _DEBUG_INFO.sub("", text))
    text = text.replace("define weak_odr ", "define internal ")
    flags = ["-O0" if options.get("opt") == 0 else "-O2"]
    if options.get("opt") == 0:
        text = text.replace(" contract ", " ")
    if options.get("fastmath"):
        text = _HEADER.sub(r'\1 "denormal-fp-math-f32"="preserve-sign"', text)
        flags += ["-mllvm", "-nvptx-prec-divf32=0", "-mllvm", "-nvptx-prec-sqrtf32=0"]
    architecture = options.get("arch", f"compute_{emulated.gpu().architecture}")
    flags += ["-target-cpu", architecture.replace("compute", "sm"), "-target-feature", "+ptx88"]
    source = Source("", "#include <numba/ptx.h>", python_ir=text)
    written = frontend.from_python(source, [*flags, "-S"])
    # The library's line tables make clang claim debug information, of which it writes none.
    return (_NOTE + written.replace(", debug\n", "\n", 1)).encode()


def _definition(hook: re.Match[str]) -> str:
    """An index is wrapped and not checked, and an exception needs no notice."""
    start = f"@{hook[1]}"
    if hook[2].startswith(python_hooks.RAISE):
        return f"define internal void {start}() alwaysinline {{\n  ret void\n}}"
    _, signed, axis, ndim, _ = hook[2].removeprefix(python_hooks.INDEX).split(".", 4)
    lengths = "".join(f", i64 %length{each}" for each in range(int(ndim)))
    return f"""define internal i64 {start}(i64 %index{lengths}) alwaysinline {{
  %is_negative = icmp {"slt" if signed == "1" else "ult"} i64 %index, 0
  %from_end = add i64 %index, %length{axis}
  %wrapped = select i1 %is_negative, i64 %from_end, i64 %index
  ret i64 %wrapped
}}"""
