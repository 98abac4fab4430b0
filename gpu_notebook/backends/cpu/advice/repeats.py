"""Advice for threads that do just the same, since the kernel forgets one of their indices."""

from __future__ import annotations

from gpu_notebook.backends.cpu.advice.words import Advice, Cure, Fact, say
from gpu_notebook.backends.cpu.faults import FinishedLaunch
from gpu_notebook.cpu_runtime.abi import Finding
from gpu_notebook.emulator.checker.flow import BLOCK_INDICES, INDICES, Flow
from gpu_notebook.emulator.ir import ops


def differing(launch: FinishedLaunch, finding: Finding) -> list[str]:
    """The indices that tell a finding's two threads apart."""
    one = launch.thread(finding.thread, finding.block)
    other = launch.thread(finding.other_thread, finding.other_block)
    assert one.block
    assert other.block
    pairs = zip(INDICES, one.position + one.block, other.position + other.block, strict=True)
    return [index for index, mine, theirs in pairs if mine != theirs]


def forgotten(launch: FinishedLaunch, finding: Finding) -> list[Advice]:
    """Nothing for an element that all threads share, as in `*found = 1`."""
    flow, access = launch.tables.flows[0], launch.tables.sites[finding.site].access
    if access not in flow.homes or launch.tables.flows[1:]:
        return []
    indices = differing(launch, finding)
    if any(isinstance(value, (ops.Atomic, ops.Tally)) for value in flow.homes):
        return []  # Then it matters how many they are.
    used = flow.direct_indices(*(value for v in flow.accesses for value in v.operands))
    tests = flow.direct_indices(*(block.end for block in flow.decided))
    if not used and not tests and _walks(flow, access):
        cures = [say(Cure.SHARE_THE_LOOP)] if _rounds_are_independent(flow, access) else []
        return [say(Fact.ALL_THE_WORK, access.line), *cures]
    if not used.isdisjoint(indices) or used.isdisjoint(flow.indices(access.operands[0])):
        return []
    is_copy = any(isinstance(v, ops.Load) for v in flow.ingredients(*access.operands[1:]))
    if not tests.isdisjoint(indices) and not is_copy:
        return []  # As in `if (n % (t + 2) == 0) composite[blockIdx.x] = 1`.
    index = indices[-1]
    size = (*launch.shape.block, *launch.shape.grid)[INDICES.index(index)]
    name, axis = spelled(index), index[-1]
    noun = "blocks" if index in BLOCK_INDICES else "threads in a block"
    return [
        say(Fact.REPEATED, other=size, name=name, axis=axis, noun=noun),
        say(Cure.USE_INDEX, name=name, axis=axis),
        *([] if axis == "x" else [say(Fact.LAUNCH_FEWER, axis=axis)]),
    ]


def _walks(flow: Flow, access: ops.Access) -> bool:
    """Whether its address changes from one round of a loop to the next."""
    counters = {phi for loop in flow.loops.all for phi in loop.header.phis}
    return not counters.isdisjoint(flow.ingredients(access.operands[0]))


def _rounds_are_independent(flow: Flow, access: ops.Access) -> bool:
    """Not so for a running sum, or where the kernel goes on to use what it has written."""
    around = [loop for loop in flow.loops.all if flow.homes[access] in loop.blocks]
    carried = {phi for loop in around for phi in loop.header.phis}
    others = [v for v in flow.accesses if v is not access]
    return (
        len(carried) == len(around)
        and carried <= flow.ingredients(access.operands[0])
        and all(
            isinstance(v, ops.Load) and flow.region(v) is not flow.region(access) for v in others
        )
    )


def spelled(index: str) -> str:
    return index.replace("ctaid", "blockIdx").replace("tid", "threadIdx")
