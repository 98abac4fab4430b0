"""The default check. A trial runs the checked build on some blocks, just before the launch itself.

It changes no memory and prints nothing. `sampling.py` chooses the launches and the blocks, and
`emulator/checker/trial.h` shares the budget out.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

from gpu_notebook.backends.cpu import checking, findings, footprints, sampling
from gpu_notebook.backends.cpu.faults import FinishedLaunch
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.cpu.packing import Packed
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.backends.interface import Argument
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.processes import WorkerDied
from gpu_notebook.cpu_runtime.worker import Worker

_STEPS = 12_000_000  # Each takes about a nanosecond, and a small kernel compiles in 100 ms.
_FULL_STEPS = 1000 * _STEPS  # Still a limit, since a kernel may go on until the host stops it.
_MAX_BLOCKS = 1024
_BLOCK_BYTES = 16  # What it notes of each.
_ARENA_BYTES = 32 << 20  # For its writes and its history. It ends if they fill that.
_KILLED = (-9, -15, 1, 15)  # Exit statuses: by SIGKILL and SIGTERM, and their like on Windows.
_SAMPLED = "This was found in a sample of one launch; `--check` (`check=True`) checks everything."


class Outcome(NamedTuple):
    warnings: list[FaultReport]
    was_idle: bool  # Whether it wrote nothing, or only one of several threads touched memory.
    thread_steps: int  # About how many instructions the first thread runs, or at least.


def check(machine: Machine, packed: Packed, arguments: Sequence[Argument]) -> Outcome:
    """The caller holds the machine's lock, here and below. Raises WorkerDied if that is killed."""
    worker = machine.worker()
    launch = _run(machine, worker, packed, arguments, effort=1, wants_footprint=False)
    mailbox, may_write = worker.mailbox, any(use.writes for use in packed.tables.uses)
    found = mailbox.checks.findings[: mailbox.checks.count]
    reports = findings.by_default(launch, found, bool(mailbox.failed))
    is_alone = math.prod((*packed.shape.grid, *packed.shape.block)) == 1
    could_race = mailbox.trial.has_written and (mailbox.trial.has_second_thread or is_alone)
    return Outcome(
        [dataclasses.replace(report, advice=[*report.advice, _SAMPLED]) for report in reports],
        was_idle=may_write and not could_race,
        thread_steps=mailbox.trial.thread_steps,
    )


def footprint(
    machine: Machine, packed: Packed, arguments: Sequence[Argument], effort: int | None
) -> footprints.Footprint:
    """Such a trial looks for no races in global memory. With no `effort`, all blocks run."""
    worker = machine.worker()
    _run(machine, worker, packed, arguments, effort, wants_footprint=True)
    return footprints.take(worker.mailbox, packed.tables)


def _run(
    machine: Machine,
    worker: Worker,
    packed: Packed,
    arguments: Sequence[Argument],
    effort: int | None,
    wants_footprint: bool,
) -> FinishedLaunch:
    """A fault or a crash is left for the launch itself to meet."""
    mailbox, plan = worker.mailbox, worker.mailbox.trial
    fields = packed.write(worker, arguments)
    plan.has_meetings, plan.wants_footprint = packed.tables.has_meetings, wants_footprint
    plan.touch_bytes = plan.is_complete = plan.has_written = plan.has_second_thread = 0
    sparse = checking.Sparse(_plan(mailbox, packed, effort), machine.unwritten)
    values = [*arguments, *(field.buffer for field in fields)]
    checking.prepare(worker, packed.tables, packed.shape, values, sparse)
    try:
        worker.launch()
        worker.shadow(1)  # This frees the history.
    except WorkerDied:
        if worker.process.returncode in _KILLED:
            raise  # Somebody wants the launch to stop.
    return packed.finished(arguments, fields)


def _plan(mailbox: abi.Mailbox, packed: Packed, effort: int | None) -> int:
    """Choose the blocks and the budget. Gives the bytes that the trial needs for itself."""
    plan, blocks = mailbox.trial, math.prod(packed.shape.grid)
    essential, others = sampling.sample(packed.shape.grid) if effort else ([], [])
    chosen = [*essential, *others][: abi.MAX_SAMPLE]
    plan.sample[: len(chosen)] = chosen
    plan.sample_count, plan.essential_count = len(chosen), len(essential)
    if effort:
        plan.budget, plan.max_blocks = effort * _STEPS, min(blocks, effort * _MAX_BLOCKS)
        return _ARENA_BYTES
    plan.budget, plan.max_blocks = _FULL_STEPS, blocks
    arrays = sum(extent.size for extent in mailbox.regions[: mailbox.launch.region_count])
    return int(_ARENA_BYTES + 2 * arrays + _BLOCK_BYTES * blocks)
