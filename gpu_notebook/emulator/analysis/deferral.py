"""Atomics that a core may note in a log, and carry out later with many others.

A GPU promises no time at which an atomic takes effect. So it may wait until the launch ends, if its
result is unused and nothing else can look at its array meanwhile. `runtime/logs.h` keeps the logs,
and tests for each launch that no other argument is the same array.

`atomicAdd(x + a[t], 1);` is deferred. `atomicAdd(a + a[t], 1);` is not, as the kernel reads `a`.
"""

from __future__ import annotations

from typing import NamedTuple

from gpu_notebook.cpu_runtime.abi import MAX_LOGS, Atomic, Wait
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Function, Instruction, Pause, Region, Space

_ORDERED = Atomic.XCHG, Atomic.CMPXCHG, Atomic.UINC_WRAP, Atomic.UDEC_WRAP
# By these a kernel may touch any array, or keep in step with the host or another kernel.
_OBSERVERS = ops.Call, ops.Service, ops.Print, ops.GridArrival, ops.Lock, ops.Clock


class Log(NamedTuple):
    """All that a kernel does to an array."""

    region: Region
    operation: Atomic
    bytes: int


def find_logs(function: Function, pointers: Pointers) -> list[Log]:
    values = list(function.instructions())
    if not function.is_kernel or any(map(_may_observe, values)):
        return []
    used = {operand for value in values for operand in value.operands}
    uses: dict[Region, set[Log | None]] = {}
    for value in values:
        if not isinstance(value, ops.Access):
            continue
        if (region := pointers.region(value)) is None:
            return []
        uses.setdefault(region, set()).add(None if value in used else _log_for(value, region))
    return [log for found in uses.values() if len(found) == 1 for log in found if log][:MAX_LOGS]


def _may_observe(value: Instruction) -> bool:
    match value:
        case ops.Fence(is_global=True) | Pause(Wait.POLL):
            return True
    return isinstance(value, _OBSERVERS)


def _log_for(access: ops.Access, region: Region) -> Log | None:
    if not isinstance(access, ops.Atomic) or access.operation in _ORDERED:
        return None
    is_global = region.space in (Space.BUFFER, Space.VARIABLE)
    size = access.type.size
    return Log(region, access.operation, size) if is_global and size in (4, 8) else None
