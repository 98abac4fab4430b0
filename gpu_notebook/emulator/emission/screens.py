"""The calls by which a screened build shows what it does. It stops at the first doubt."""

from __future__ import annotations

import ctypes

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.emission.writer import ABORT
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import SHARED_SPACES, Space

_NO_REGION = -1


def emit_screen(
    vectors: Vectors, tables: Tables, value: ops.Screen, operands: list[Lanes], mask: str
) -> None:
    writer = vectors.writer
    after, doubt = writer.name("l"), writer.name("l")
    match value:
        case ops.ScreenAccess(None, size, role):
            function, numbers = "screen_access", [_NO_REGION, size, role]
        case ops.ScreenAccess(region, size, role) if region:
            number = 0 if region.space is Space.LOCAL else tables.regions.index(region)
            function, numbers = "screen_access", [number, size, role]
            if number and role is abi.Role.READ and region.space not in SHARED_SPACES:
                writer.go_on_if(_is_watched(vectors, number), after, likely=False)
        case ops.ScreenDeclare(size):
            function, numbers = "screen_declare", [size]
        case ops.ScreenBarrier(number):
            function, numbers = "screen_barrier", [number]
        case ops.ScreenFence():
            function, numbers, tables.has_fences = "screen_fence", [], True
        case ops.ScreenWarp(operation):
            function, numbers = "screen_warp", [operation]
    vectors.hand_over(("offsets", "values"), operands)
    arguments = *(f"i32 {int(number)}" for number in numbers), vectors.mask_argument(mask)
    writer.branch(writer.call("i1", function, *arguments), after, doubt, likely=True)
    writer.start(doubt)
    writer.store("i32", "1", writer.field("failed"))
    writer.jump(ABORT)
    writer.start(after)


def _is_watched(vectors: Vectors, region: int) -> str:
    """An array that is all set, and that the launch cannot write, may be read unseen."""
    writer = vectors.writer
    entry = abi.Mailbox.screen.offset + abi.ScreenPlan.arrays.offset
    entry += ctypes.sizeof(abi.Watched) * region
    end = writer.given_in("i64", "mailbox", entry + abi.Watched.end.offset)
    return writer.once(f"icmp ne i64 {end}, 0")
