"""The ways in which a kernel can be built.

A new mode is one more `Mode` here, with its passes in a folder of its own. Whoever launches it asks
`backends/cpu/function.py` for that build.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from gpu_notebook.emulator.checker.accesses import assign_roles
from gpu_notebook.emulator.ir.nodes import Kernel
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.profiler.requests import add_probes, add_steps
from gpu_notebook.emulator.profiler.unit import ProfiledUnit
from gpu_notebook.toolchain.source import Source

Pass = Callable[[Kernel], None]


@dataclasses.dataclass(frozen=True)
class Mode:
    name: str
    read: Callable[[Source], Unit]  # Runs clang. All modes' units have the same variables.
    passes: tuple[Pass, ...] = ()
    one_lane_passes: tuple[Pass, ...] = ()  # Run after those, if threads go one at a time.
    is_checked: bool = False  # Threads go one at a time, and the checker sees each access.
    any_block: bool = False  # Else code that uses warps needs rows that are whole warps.

    def for_any_block(self) -> Mode:
        return dataclasses.replace(self, any_block=True)


def _read(source: Source) -> Unit:
    return Unit(frontend.emit_ir(source)[0])


def _read_with_index_checks(source: Source) -> Unit:
    return _read(dataclasses.replace(source, check=True))


RUN = Mode("run", _read)
CHECK = Mode(
    "check",
    _read_with_index_checks,
    one_lane_passes=(assign_roles,),
    is_checked=True,
    any_block=True,
)
PROFILE = Mode("profile", ProfiledUnit, passes=(add_probes,), one_lane_passes=(add_steps,))


def default_mode(source: Source) -> Mode:
    """That of an ordinary launch."""
    return CHECK if source.check else RUN
