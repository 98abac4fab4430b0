"""What a row of host code's IR reads and writes, if that may be pinned or managed memory."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import IntFlag
from typing import NamedTuple

from gpu_notebook.programs import host_ir
from gpu_notebook.programs.host_ir import ALLOCA, NAME, Call, Function


class How(IntFlag):
    """As `native/watch.h` passes it on."""

    READ = 0
    WRITE = 1
    FLAG = 2  # It is volatile or atomic.


class Access(NamedTuple):
    pointer: str
    how: How
    size: str = "1"  # In bytes. It is a number or an i64.
    pieces: str = "1"  # Of that size.


_MOVE = re.compile(
    rf"  (?:%{NAME} = )?(load|store|atomicrmw|cmpxchg) ((?:atomic |weak |volatile )*)(.*)"
)
_ARRAY = re.compile(rf"(?:  )?([%@]{NAME}) = (?:\w+ )*?(?:alloca|global) \[")
_OFFSET = re.compile(rf"  (%{NAME}) = getelementptr (.*)")
_POINTER = re.compile(rf"ptr (?:\w+(?:\(\d+\))? )*?([%@]{NAME}|getelementptr .*)")
_NUMBER_TYPE = re.compile(r"(?:<(\d+) x )?(?:i(\d+)|(half|bfloat|float|double|ptr))\b")
_BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8, "ptr": 8}
_INTRINSIC = re.compile(r"@llvm\.(memcpy|memmove|memset)\.")
_CONVERSION = re.compile(r"%[-+ #\d.*hlLjzt]*(.)")
_R, _W = How.READ, How.WRITE
# For each pointer that a function follows: its position, how, and the positions of a size and a
# count. With no size it is a string, of which only the first byte is sure to be touched.
_LIBRARY: dict[str, list[tuple[int, ...]]] = {
    **dict.fromkeys(("memcpy", "memmove"), [(0, _W, 2), (1, _R, 2)]),  # noqa: RUF024
    **dict.fromkeys(("strcpy", "strcat"), [(0, _W), (1, _R)]),  # noqa: RUF024
    **dict.fromkeys(("strlen", "puts", "fputs", "strchr", "atoi", "atof"), [(0, _R)]),  # noqa: RUF024
    **dict.fromkeys(("sprintf", "fgets"), [(0, _W)]),  # noqa: RUF024
    "memset": [(0, _W, 2)],
    "memcmp": [(0, _R, 2), (1, _R, 2)],
    "strcmp": [(0, _R), (1, _R)],
    "strncpy": [(0, _W, 2)],
    "qsort": [(0, _W, 2, 1)],
    "fread": [(0, _W, 1, 2)],
    "fwrite": [(0, _R, 1, 2)],
    "read": [(1, _W)],
    "write": [(1, _R, 2)],
}
# Parts of the names of functions in libc++ whose own loads and stores are not watched.
_LIBCXX: dict[str, list[tuple[int, ...]]] = {
    "basic_ostreamIcNS_11char_traitsIcEEE5writeEPKc": [(1, _R, 2)],
    "basic_istreamIcNS_11char_traitsIcEEE4readEPc": [(1, _W, 2)],
    "3__1lsB": [(1, _R)],  # `<<` for a string.
    "3__16__sortIRNS_6__less": [(0, _W)],
}
_FORMAT_POSITIONS = {"@printf": 0, "@fprintf": 1, "@sprintf": 1, "@snprintf": 2}


def arrays_among(rows: Iterable[str]) -> set[str]:
    """The global or local variables that they define as arrays."""
    return {found[1] for row in rows if (found := _ARRAY.match(row))}


def accesses_in(
    function: Function, strings: dict[str, str], pinnable: set[str]
) -> dict[int, list[Access]]:
    """By the number of the row. `strings` has the text of constants, for printf's formats.

    Of variables, only those in `pinnable` count, which cudaHostRegister may be given.
    """
    found: dict[int, list[Access]] = {}
    own: set[str] = set()  # Pointers into the other variables.

    def may_be_shared(pointer: str) -> bool:
        if pointer.startswith("%"):
            return pointer not in own
        return not pinnable.isdisjoint(host_ir.mentions(pointer))

    for number, row in enumerate(function.rows):
        if made := ALLOCA.match(row):
            if made[1] not in pinnable:
                own.add(made[1])
        elif made := _OFFSET.match(row):
            if not may_be_shared(_pointer(host_ir.items(made[2])[1])):
                own.add(made[1])
        elif others := [each for each in _of_row(row, strings) if may_be_shared(each.pointer)]:
            found[number] = others
    return found


def _of_row(row: str, strings: dict[str, str]) -> list[Access]:
    if move := _MOVE.match(row):
        opcode, qualifiers, rest = move.groups()
        first, second = host_ir.items(rest)[:2]
        how = How.READ if opcode == "load" else How.WRITE
        if opcode in ("load", "store"):
            return [Access(_pointer(second), how | How.FLAG if qualifiers else how, _size(first))]
        pointer = _pointer(first[first.index("ptr ") :])
        return [Access(pointer, each | How.FLAG, _size(second)) for each in (_R, _W)]
    call = host_ir.call_in(row)
    return [*_of_call(call), *_printed_strings(call, strings)] if call else []


def _of_call(call: Call) -> list[Access]:
    intrinsic = _INTRINSIC.match(call.callee)
    rules = _LIBRARY.get(intrinsic[1] if intrinsic else call.callee[1:]) or next(
        (rules for part, rules in _LIBCXX.items() if part in call.callee), []
    )
    found = []
    for position, how, *factors in rules:
        # A program may have a function of its own with such a name.
        sizes = [call.arguments[at] for at in factors if at < len(call.arguments)]
        is_sized = len(sizes) == len(factors) and all(size.startswith("i64 ") for size in sizes)
        if position < len(call.arguments) and is_sized:
            numbers = (size.rpartition(" ")[2] for size in sizes)
            found.append(Access(_pointer(call.arguments[position]), How(how), *numbers))
    return found


def _printed_strings(call: Call, strings: dict[str, str]) -> list[Access]:
    position = _FORMAT_POSITIONS.get(call.callee, len(call.arguments))
    if position >= len(call.arguments):
        return []
    format, *rest = call.arguments[position:]
    found, arguments = [], iter(rest)
    for conversion in _CONVERSION.finditer(strings.get(format.rpartition(" ")[2], "")):
        taken = [next(arguments, "") for _ in range(conversion[0].count("*"))]
        argument = "" if conversion[1] == "%" else next(arguments, "")
        if conversion[1] == "s" and not taken:
            found.append(Access(_pointer(argument), How.READ))
    return found


def _pointer(operand: str) -> str:
    """What follows its attributes. It is empty for a null pointer, or for no pointer."""
    found = _POINTER.match(operand)
    return found[1] if found else ""


def _size(operand: str) -> str:
    """Of what starts with a type. For an odd type, its first byte stands for it."""
    found = _NUMBER_TYPE.match(operand)
    if not found:
        return "1"
    count, bits, name = found.groups()
    return str(int(count or 1) * (_BYTES[name] if name else max(int(bits) // 8, 1)))
