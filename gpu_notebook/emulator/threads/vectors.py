"""How many vectors a gang has.

In a loop such as `sum += a[k] * b[k]`, each round waits for the one before, and one vector leaves
most of a core idle. Several have independent sums, share what their threads have in common, and in
a grid-stride loop read several cache lines in a row. Other code gains nothing: a CPU overlaps one
gang's end with the next one's start by itself.
"""

from __future__ import annotations

import dataclasses

from gpu_notebook.cpu_runtime.abi import MAX_VECTORS
from gpu_notebook.emulator.analysis.gang import Gang
from gpu_notebook.emulator.analysis.loops import Loop, Loops
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.analysis.ranges import Ranges
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Function, Kernel
from gpu_notebook.emulator.threads.slopes import Slopes, is_far
from gpu_notebook.support.integers import ceil_divide, round_up
from gpu_notebook.toolchain.clang import Target

_MAX_INSTRUCTIONS = 800  # Of all the vectors together, for the time of a build.
_FEW_ROUNDS = 16
_MAX_WASTE = 1.2  # Lanes, for each thread of a block that the gangs do not divide.


def long_loops(kernel: Kernel, loops: Loops) -> list[Loop]:
    """The innermost of those that a gang may spend long in."""
    rounds = Ranges.of_kernel(kernel, loops).rounds if loops.all else {}
    short = {loop for loop, found in rounds.items() if found.limit <= _FEW_ROUNDS}
    long = [loop for loop in loops.all if loop not in short and not _pauses(loop)]
    outer = {other for loop in long for other in loops.around(loop.header)[1:]}
    return [loop for loop in long if loop not in outer]


def wanted(function: Function, inner: list[Loop], lanes: int, target: Target) -> int:
    """As many as leave the values that those loops carry in registers."""
    slopes = Slopes(function, "tid.x")
    if not inner or any(_is_lane_by_lane(loop, slopes) for loop in inner):
        return 1

    def registers(loop: Loop) -> int:
        carried = (phi for phi in loop.header.phis if slopes.of(phi) is None)
        return sum(ceil_divide(phi.type.size * lanes, target.vector_bytes) for phi in carried)

    room = 8 if target.architecture == "x86_64" and not target.has("avx512f") else 16
    size = sum(len(block.body) + 1 for block in function.blocks)
    return min(room // max(*map(registers, inner), 1), _MAX_INSTRUCTIONS // size, MAX_VECTORS)


def widened(gang: Gang, function: Function, count: int) -> Gang:
    """With up to so many vectors. Rows have more in common than neighbours in a row."""
    width, height, _ = gang.bounds
    if Pointers(function).lost:  # The runtime knows the local arrays of one vector only.
        return gang
    for vectors in range(count, 1, -1):
        if round_up(height, vectors) <= _MAX_WASTE * height:
            return dataclasses.replace(gang, down=vectors)
        if round_up(width, vectors * gang.lanes) <= _MAX_WASTE * width:
            return dataclasses.replace(gang, across=vectors)
    return gang


def _pauses(loop: Loop) -> bool:
    return any(block.pauses for block in loop.blocks)


def _is_lane_by_lane(loop: Loop, slopes: Slopes) -> bool:
    """Scattered accesses keep a core busy as it is."""
    accesses = (x for block in loop.blocks for x in block.body if isinstance(x, ops.Access))
    return any(isinstance(x, ops.Atomic) or is_far(slopes.of(x.operands[0])) for x in accesses)
