"""Makes the host's clocks read as they would beside a GPU.

Processor time includes the waits for the device, since CUDA spins in them. No clock includes a wait
while a kernel is compiled or tried under the checker. `native/clocks.h` has the functions:

    call i64 @clock()        becomes        call i64 @gn_clock()
"""

from __future__ import annotations

import re

from gpu_notebook.programs.host_ir import HostModule
from gpu_notebook.toolchain import clang

# These wait until the system's own clock has some reading, which the program's would not match.
_DEADLINES = re.compile(r"timed_?(wait|lock)|cond_clockwait|clock_nanosleep")


def adjust_clocks(module: HostModule) -> None:
    has_deadlines = any(map(_DEADLINES.search, module.declared))
    names = ["clock"]
    if clang.host_target().system != "win32":
        names += ["getrusage"] if has_deadlines else ["getrusage", "clock_gettime", "gettimeofday"]
    for name in names:
        module.redirect(f"@{name}", f"@gn_{name}")
        module.redirect(f'@"\\01_{name}"', f"@gn_{name}")  # As macOS declares some.
    if not has_deadlines:
        _wrap_chrono(module, "steady_clock")
        _wrap_chrono(module, "system_clock")


def _wrap_chrono(module: HostModule, clock: str) -> None:
    """The wrapper is here, since the runtime is also linked without the C++ library."""
    now, wrapper = f"@_ZNSt3__16chrono{len(clock)}{clock}3nowEv", f"@gn.{clock}"
    if f" i64 {now}()" in module.declared.get(now, ""):
        module.declare(f"declare i64 @gn_{clock}(i64) nounwind")
        module.define(
            f"define internal i64 {wrapper}() {{\n  %reading = call i64 {now}()\n"
            f"  %time = call i64 @gn_{clock}(i64 %reading)\n  ret i64 %time\n}}"
        )
        module.redirect(now, wrapper)
