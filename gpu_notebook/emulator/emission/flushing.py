"""Running a kernel with the CPU set to flush subnormal numbers, which costs nothing.

The setting belongs to the core's thread, which runs other code too. So `gn_kernel` becomes a
function that sets it, calls the kernel, and puts it back.
"""

from __future__ import annotations

import re

from gpu_notebook.toolchain.clang import Target

_DEFINITION = re.compile(r"^(define .*) \{$", re.MULTILINE)
_KERNEL = re.compile(r"^define (dllexport )?(\w+) @gn_kernel\(", re.MULTILINE)
# LLVM must flush too where it computes with constants.
_ATTRIBUTE = '"denormal-fp-math"="preserve-sign,preserve-sign"'

# The instructions before and after the call. x86 has a bit for operands and one for results.
_X86 = (
    f"""%saved = alloca i32
%changed = alloca i32
call void @llvm.x86.sse.stmxcsr(ptr %saved)
%old = load i32, ptr %saved
%new = or i32 %old, {1 << 6 | 1 << 15}
store i32 %new, ptr %changed
call void @llvm.x86.sse.ldmxcsr(ptr %changed)""",
    "call void @llvm.x86.sse.ldmxcsr(ptr %saved)",
)
_ARM = (
    f"""%old = call i64 @llvm.aarch64.get.fpcr()
%new = or i64 %old, {1 << 24}
call void @llvm.aarch64.set.fpcr(i64 %new)""",
    "call void @llvm.aarch64.set.fpcr(i64 %old)",
)


def with_flushing(library: str, target: Target) -> str:
    """For the LLVM IR that `emit_library` gives."""
    ((export, type),) = _KERNEL.findall(library)
    library = _KERNEL.sub(f"define internal {type} @flushing_kernel(", library)
    before, after = _X86 if target.architecture == "x86_64" else _ARM
    assigned, result = ("", "void") if type == "void" else ("%result = ", f"{type} %result")
    lines = [
        _DEFINITION.sub(rf"\1 {_ATTRIBUTE} {{", library),
        f"define {export}{type} @gn_kernel(ptr %context) nounwind {{",
        before,
        f"{assigned}call {type} @flushing_kernel(ptr %context) noinline",
        after,
        f"ret {result}",
        "}",
    ]
    return "\n".join(lines)
