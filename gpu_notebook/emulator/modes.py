"""The ways in which a kernel can be built.

A new mode is one more `Mode` here, with its passes in a folder of its own. Whoever launches it asks
`backends/cpu/function.py` for that build.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from gpu_notebook.emulator.analysis.gang import GridSize, Triple
from gpu_notebook.emulator.analysis.ranges import USUAL_THREADS
from gpu_notebook.emulator.checker.accesses import assign_roles
from gpu_notebook.emulator.checker.budget import spend_steps
from gpu_notebook.emulator.checker.origins import note_origins
from gpu_notebook.emulator.ir.nodes import Kernel
from gpu_notebook.emulator.llvm import frontend, unoptimised, unset_locals
from gpu_notebook.emulator.llvm.index_checks import without_index_checks
from gpu_notebook.emulator.llvm.slices import Slices
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.lowering.inlining import inline_calls, inline_without_recursion
from gpu_notebook.emulator.lowering.loop_structs import hold_structs
from gpu_notebook.emulator.optimising import pipeline
from gpu_notebook.emulator.profiler.requests import add_probes, add_steps
from gpu_notebook.emulator.profiler.unit import ProfiledUnit
from gpu_notebook.emulator.screen.locals import mark_locals
from gpu_notebook.emulator.screen.padding import excuse_padding
from gpu_notebook.emulator.screen.probes import add_screens, cut_spin_loops, require_known
from gpu_notebook.emulator.screen.unset import require_set
from gpu_notebook.emulator.threads.block_size import fix_block_size
from gpu_notebook.support.memo import Memo
from gpu_notebook.toolchain.source import Source

Pass = Callable[[Kernel], None]


@dataclasses.dataclass(frozen=True)
class Mode:
    name: str
    read: Callable[[Units], Unit]  # All modes' units have the same variables.
    passes: tuple[Pass, ...] = ()
    one_lane_passes: tuple[Pass, ...] = ()  # Run after those, if threads go one at a time.
    is_checked: bool = False  # Threads go one at a time, and the checker sees each access.
    is_screened: bool = False  # They go in lockstep, or else compiling raises CannotScreen.
    any_block: bool = False  # Else code that uses warps needs rows that are whole warps.
    is_optimised: bool = True  # Else LLVM takes a third of the time, and the code twice as long.
    block: Triple | None = None  # A tuned build serves only blocks of this shape.
    grid: GridSize = dataclasses.field(default_factory=GridSize)  # What it is quickest for.
    has_huge_grid: bool = True

    def tuned(self, grid: Triple, block: Triple) -> Mode:
        passes, is_huge = (*self.passes, *TUNING), grid[0] * block[0] > USUAL_THREADS
        return dataclasses.replace(
            self,
            passes=passes,
            is_optimised=True,
            block=block,
            grid=GridSize.of(grid, block),
            has_huge_grid=is_huge,
        )

    def for_any_block(self) -> Mode:
        return dataclasses.replace(self, any_block=True)


class Units:
    """What each mode reads in clang's `text`, so that one run serves a launch and its trial."""

    def __init__(
        self,
        source: Source,
        text: str,
        kind: Callable[[str], Unit] = Unit,
        profiled_kind: Callable[[Source], Unit] = ProfiledUnit,
    ) -> None:
        self.source, self.text, self.kind, self.profiled_kind = source, text, kind, profiled_kind
        self._memos = {mode.read: Memo() for mode in (RUN, CHECK, PROFILE)}  # Each has its lock.

    def of(self, mode: Mode) -> Unit:
        return self._memos[mode.read].get("unit", lambda: mode.read(self))

    def only(self, kernels: Sequence[str]) -> Units:
        """For checked builds of those. A slice would change the addresses of functions."""
        optimised, raw = unoptimised.detach(self.text)
        if self.of(RUN).address_taken():
            return self
        return Units(self.source, unoptimised.attach(optimised, Slices(raw).of(kernels)), self.kind)


def _for_running(units: Units) -> Unit:
    return units.kind(without_index_checks(units.text))


def _for_checking(units: Units) -> Unit:
    text, source = units.text, units.source
    if source.check is False and not source.is_program:  # The grader checks it all the same.
        text, _ = frontend.emit_ir(dataclasses.replace(source, check=True))
    return units.kind(unset_locals.marked(text))


def _for_profiling(units: Units) -> Unit:
    return units.profiled_kind(units.source)


TUNING: tuple[Pass, ...] = (
    inline_without_recursion,
    fix_block_size,
    *pipeline.PASSES,
)
RUN = Mode("run", _for_running, passes=(hold_structs,), is_optimised=False)
CHECK = Mode(
    "check",
    _for_checking,
    one_lane_passes=(assign_roles, note_origins),
    is_checked=True,
    any_block=True,
)
# It runs for a few milliseconds, which optimising would not win back.
TRIAL = dataclasses.replace(
    CHECK, name="trial", one_lane_passes=(*CHECK.one_lane_passes, spend_steps), is_optimised=False
)
SCREEN = Mode(
    "screen",
    _for_checking,
    passes=(
        *(assign_roles, inline_without_recursion, require_known, cut_spin_loops),
        *(excuse_padding, require_set, mark_locals, add_screens, spend_steps),
    ),
    is_screened=True,
    is_optimised=False,
)
LONG_SCREEN = dataclasses.replace(SCREEN, is_optimised=True)
PROFILE = Mode(
    "profile", _for_profiling, passes=(inline_calls, add_probes), one_lane_passes=(add_steps,)
)


def default_mode(source: Source) -> Mode:
    """That of an ordinary launch."""
    return CHECK if source.check else RUN
