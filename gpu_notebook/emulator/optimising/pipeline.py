"""The order of the passes for a tuned build."""

from __future__ import annotations

from gpu_notebook.emulator.analysis.alignment import fix_widths
from gpu_notebook.emulator.optimising.choices import split_choices
from gpu_notebook.emulator.optimising.divisors import version_by_divisors
from gpu_notebook.emulator.optimising.folding import fold_constants
from gpu_notebook.emulator.optimising.loads import share_loads
from gpu_notebook.emulator.optimising.members import members_as_parameters
from gpu_notebook.emulator.optimising.peeling import peel_loops
from gpu_notebook.emulator.optimising.registers import promote_locals
from gpu_notebook.emulator.optimising.signs import widen_as_signed
from gpu_notebook.emulator.optimising.unrolling import unroll_loops

PASSES = (
    fix_widths,
    members_as_parameters,
    fold_constants,
    promote_locals,
    unroll_loops,
    split_choices,
    peel_loops,
    share_loads,
    widen_as_signed,
    version_by_divisors,
    fold_constants,
)
