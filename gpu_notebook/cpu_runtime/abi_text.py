"""The shared structures, constants and enums as C++."""

from __future__ import annotations

import ctypes
from enum import IntEnum
from typing import Any

from gpu_notebook.cpu_runtime import abi

# Each comes after those that it holds.
_STRUCTURES = """
    Deferred Place Chunk Ring Heap ChildOrder Issued Queue Extent Thread Element Site LocalArray
    Delay Context Launch Fault Stall Log Finding Shadow Checks Watched ScreenPlan TrialPlan Line
    Mailbox
"""


def declarations(*more_enums: type[IntEnum]) -> str:
    """All of `abi.py` in C++."""
    lines = [structures(*(getattr(abi, name) for name in _STRUCTURES.split()))]
    lines += [f"constexpr u32 WARP = {abi.WARP};", f"constexpr u64 SEARCH = {abi.SEARCH}u;"]
    numbers: tuple[str, ...] = (
        "CELL_BYTES",
        "CHECKER_BYTES",
        "MAX_FINDINGS",
        "POISON",
        "PRINTF_BYTES",
    )
    numbers += ("MAX_REGIONS", "PARKED_BYTES", "GRANULE_BYTES", "CHUNK_COST_BYTES")
    numbers += ("ASIDE_HEADER_BYTES", "MAX_COOPERATIVE_BLOCKS", "MARK_BYTES")
    numbers += ("UNWRITTEN_BYTES", "ONLY_COPIED", "WHOLE_WORD", "STILL_OWN")
    numbers += ("ORIGIN_PLACE", "ORIGIN_THREAD", "ORIGIN_SITE")
    numbers += ("MAX_LOGS", "LOG_ENTRIES", "COPY_BYTES")
    numbers += ("PACKED_CELL_BYTES", "PATTERNS")
    numbers += ("MAX_ELEMENTS", "TOUCH_BYTES", "TOUCH_BITS")
    lines += [f"[[maybe_unused]] constexpr u32 {name} = {getattr(abi, name)};" for name in numbers]
    enums: list[type[IntEnum]] = [
        abi.Atomic,
        abi.Warp,
        abi.Wait,
        abi.Activity,
        abi.Role,
        abi.Use,
        abi.Trouble,
        *more_enums,
    ]
    enums += [abi.Copies, abi.Service, abi.ChildWork, abi.DeviceStream, abi.ChildError]
    for enum in enums:
        members = ", ".join(f"{member.name} = {member.value}" for member in enum)
        lines.append(f"namespace {enum.__name__} {{ enum : u32 {{ {members} }}; }}")
    return "\n".join(lines)


def structures(*kinds: type[ctypes.Structure]) -> str:
    """Some structures in C++, after the integer types."""
    lines = [f"using u{bits} = __UINT{bits}_TYPE__;" for bits in (8, 16, 32, 64)]
    lines.append("using i64 = __INT64_TYPE__;")
    for structure in kinds:
        fields = " ".join(_field(*field) for field in structure._fields_)
        lines.append(f"struct {structure.__name__} {{ {fields} }};")
        lines.append(f"static_assert(sizeof({structure.__name__}) == {ctypes.sizeof(structure)});")
    return "\n".join(lines)


def _field(name: str, kind: Any) -> str:
    if issubclass(kind, ctypes.Array):
        return _field(f"{name}[{kind._length_}]", kind._type_)
    if issubclass(kind, ctypes.Structure):
        return f"{kind.__name__} {name};"
    return f"{'i' if kind is ctypes.c_int64 else 'u'}{8 * ctypes.sizeof(kind)} {name};"
